// Numbers and times as people read them.

// Ties go to the even digit, as they do in the tables that the commands print.
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0, roundingMode: "halfEven" });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1, roundingMode: "halfEven" });

/** @type {(n: number) => string} */
export const number = (n) => (Math.abs(n) < 100 ? tenths : whole).format(n);

/** @type {(n: number, noun: string) => string} */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(share: number) => string} Never rounds to none or to all. */
export const percent = (share) =>
  `${share > 0 && share < 1 ? Math.min(99, Math.max(1, Math.round(share * 100))) : Math.round(share * 100)}%`;

/** @type {(n: number) => string} */
export function bytes(n) {
  if (n < 1024) return `${whole.format(n)} B`;
  return n < 1024 ** 2 ? `${number(n / 1024)} KiB` : `${number(n / 1024 ** 2)} MiB`;
}

/** @type {(ms: number) => string} */
export function duration(ms) {
  if (ms < 1000) return `${number(Math.max(ms, 0))} ms`;
  if (ms < 60_000) return `${number(ms / 1000)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60 ? `${minutes} min ${Math.floor(ms / 1000) % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @type {(time: string) => string} */
export function ago(time) {
  const seconds = Math.floor((Date.now() - Date.parse(time)) / 1000);
  if (seconds < 5) return "just now";
  if (seconds < 60) return `${seconds} s ago`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)} h ago` : `${count(Math.floor(seconds / 86400), "day")} ago`;
}

/** @type {(path: string) => string} */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1) || path;

/** @type {(name: string) => string} Turns a name such as max_turns into words. */
export const words = (name) => name.replaceAll("_", " ");

/** @type {(amount: number) => string} */
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;

/** @type {(path: string) => string} A folder that is just called repo, as in each smoke run, is named with the one above it. */
export const repoName = (path) => (baseName(path) === "repo" ? path.split("/").slice(-2).join("/") : baseName(path));

/** @type {(word: string) => string} */
export const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @type {(path: string, line?: number) => string} Line 0 stands for a whole file. */
export const placeIn = (path, line) => (line ? `${path}:${line}` : path);

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);
