// A page's address is the fragment #/section/id?query, so every view can be bookmarked.

/** @typedef {Record<string, string | number | undefined>} Query */
/** @typedef {{section: string, id: string, query: Record<string, string | undefined>}} Address */

/** @type {(query: Query) => string} Empty values are left out. */
export function queryString(query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** @type {(section: string, id?: string | number, query?: Query) => string} */
export const href = (section, id = "", query = {}) => `#/${section}${id ? `/${encodeURIComponent(id)}` : ""}${queryString(query)}`;

/** @returns {Address} Its id is still encoded, and so fit for a path of the API. */
export function currentAddress() {
  const url = new URL(`mars://page/${location.hash.slice(2)}`);
  const [, section, id = ""] = url.pathname.split("/");
  return { section, id, query: Object.fromEntries(url.searchParams) };
}

/** @type {(target: string) => void} */
export function go(target) {
  location.hash = target;
}

/** @type {(target: string) => void} Leaves no entry in the history. */
export const redirect = (target) => location.replace(target);

/**
 * Returns the choice that a value in the address names, however it is capitalised, or "".
 * @type {(value: string | undefined, options: [value: string, text: string][]) => string}
 */
export const chosen = (value, options) => options.find(([option]) => option === value?.trim().toLowerCase())?.[0] ?? "";
