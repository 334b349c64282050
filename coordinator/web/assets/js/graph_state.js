// The state of a repo's graph. Asking for it makes the server walk the repo's tree, so pages ask
// seldom, and never wait for the answer.

/** @import {Child, View} from "./dom.js" */
/** @import {Graph, Job, Skipped} from "./types.js" */
/** @import {Visit} from "./visit.js" */
import { get } from "./api.js";
import { h } from "./dom.js";
import { badge, panel, soft, table } from "./parts.js";

const askAgainAfter = 30_000;

/** @typedef {{graph?: Graph, problem?: string}} GraphState */

export class GraphStates {
  /** @type {Map<string, GraphState & {job: string, asked: number}>} */
  #known = new Map();
  #asking = false;

  /** @param {Visit} visit */
  constructor(visit) {
    this.visit = visit;
  }

  /** @type {(id: string) => GraphState} */
  of = (id) => this.#known.get(id) ?? {};

  /**
   * Asks, one repo at a time, about those whose last job has changed or whose answer is old.
   * @param {{id: string, last_job?: Job | null}[]} repos
   */
  async update(repos) {
    if (this.#asking) return;
    this.#asking = true;
    for (const { id, last_job: last } of repos) {
      const job = `${last?.id} ${last?.state}`;
      const known = this.#known.get(id);
      if (this.visit.ended || (known?.job === job && Date.now() - known.asked < askAgainAfter)) continue;
      const state = await get(`/repos/${encodeURIComponent(id)}/graph`).then((graph) => ({ graph }), (error) => ({ problem: error.message }));
      this.#known.set(id, { ...state, job, asked: Date.now() });
      if (this.visit.loaded) this.visit.render();
    }
    this.#asking = false;
  }
}

/** @type {(state: GraphState) => Child} */
export function graphBadge({ graph, problem }) {
  if (problem) return h("span", { title: problem }, badge("unreadable", "bad"));
  if (!graph) return soft("…");
  return badge(graph.status === "fresh" && graph.partial ? "partial" : graph.status);
}

/** @type {(graph: Graph) => [language: string, files: number][]} The commonest first. */
export const languagesOf = (graph) => Object.entries(graph.languages).sort(([, a], [, b]) => b - a);

/** @type {(skipped: Skipped[], omitted: number) => View} */
export const skippedPanel = (skipped, omitted) =>
  panel("Left out of the graph", omitted > 0 && `and ${omitted} more`,
    table(skipped, [["Path", (file) => file.path, "wrap"], ["Reason", (file) => file.reason, "wrap"]]));
