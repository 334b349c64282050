// A list that the server filters, and pages by the id of its last item.

/** @import {Query} from "./address.js" */
/** @import {Child} from "./ui.js" */
import { href, queryString } from "./address.js";
import { get } from "./api.js";
import { count } from "./format.js";
import { useLive } from "./live.js";
import { card, pager, waiting } from "./parts.js";

const pageSize = 50;

/**
 * @template {{id: string}} Item
 * @param {object} list
 * @param {"job" | "workflow"} list.noun its plural names the page, and the path of the API
 * @param {Query} list.filters
 * @param {string | undefined} list.before
 * @param {Query} [list.options] further parameters for the API
 * @param {(items: Item[]) => Child} list.rows
 * @param {Child} list.none
 * @returns {Child}
 */
export function usePagedList({ noun, filters, before, options, rows, none }) {
  // One more than a page tells whether another follows.
  const path = `/${noun}s${queryString({ ...filters, ...options, before, limit: pageSize + 1 })}`;
  const live = useLive(path, () => /** @type {Promise<Item[]>} */ (get(path)));
  if (!live.data) return waiting(live);
  const page = live.data.slice(0, pageSize);
  if (!page.length) return card(none);
  return card(rows(page), pager(`${count(page.length, noun)}, newest first`, [
    ["Newest", !!before && href(`${noun}s`, "", filters)],
    ["Older", live.data.length > pageSize && href(`${noun}s`, "", { ...filters, before: page[pageSize - 1].id })],
  ]));
}
