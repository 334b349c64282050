// The state of a repo's graph. Asking for it makes the server walk the repo's tree, so pages ask
// seldom, and never wait for the answer.

/** @import {Answer} from "./api.js" */
/** @import {Graph, Job, Skipped} from "./types.js" */
/** @import {Child} from "./ui.js" */
import { get, orProblem } from "./api.js";
import { useLive } from "./live.js";
import { badge, panel, soft, table } from "./parts.js";
import { useRef } from "./ui.js";

const askAgainAfter = 30_000;

/** Repos are asked about one at a time, which leaves the browser's other connections to the rest of the page. */
let turn = Promise.resolve();

/** @type {(id: string, lastJob?: Job | null) => Answer<Graph> | undefined} Asks again at once when the repo's last job changes. */
export function useGraph(id, lastJob) {
  const { data } = useLive(`graph ${id} ${lastJob?.id} ${lastJob?.state}`, () => {
    /** @type {Promise<Answer<Graph>>} */
    const asked = turn.then(() => orProblem(get(`/repos/${encodeURIComponent(id)}/graph`)));
    turn = asked.then(() => {}, () => {});
    return asked;
  }, () => askAgainAfter);
  const last = useRef(data);
  return (last.current = data ?? last.current);
}

/** @type {(answer: Answer<Graph> | undefined) => Child} */
export function graphBadge(answer) {
  if (!answer) return soft("…");
  const graph = answer.value;
  if (!graph) return badge("unreadable", "bad");
  if (graph.status === "missing") return badge("not indexed");
  return graph.status === "fresh" && graph.partial ? badge("some files unread", "wait") : badge(graph.status);
}

/** @type {(counts: Record<string, number> | null | undefined) => [language: string, files: number][]} */
export const commonestFirst = (counts) => Object.entries(counts ?? {}).sort(([, a], [, b]) => b - a);

/** @type {(skipped: Skipped[], omitted: number) => Child} */
export const skippedPanel = (skipped, omitted) =>
  panel("Left out of the graph", omitted > 0 && `and ${omitted} more`,
    table(skipped, [["Path", (file) => file.path, "wrap"], ["Reason", (file) => file.reason, "wrap"]]));
