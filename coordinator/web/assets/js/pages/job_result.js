// The result of a finished job, in the shape of its kind.

/** @import {Child} from "../dom.js" */
/** @import {IndexResult, Job, RoleResult, TrialArm, TrialResult} from "../types.js" */
import { checkTable } from "../checks.js";
import { benchmarkArms, comparison } from "../comparison.js";
import { h } from "../dom.js";
import { bytes, duration, number } from "../format.js";
import { skippedPanel } from "../graph_state.js";
import { badge, figures, inside, note, panel, soft, table } from "../parts.js";

const mostListed = 100;

/** @type {(job: Job) => Child} */
export function resultPanels({ kind, result }) {
  if (!result) return null;
  if (kind === "role") return rolePanels(/** @type {RoleResult} */ (result));
  return kind === "index" ? indexPanels(/** @type {IndexResult} */ (result)) : trialPanels(/** @type {TrialResult} */ (result));
}

/** @type {(result: RoleResult) => Child} */
const rolePanels = ({ disposition, checks }) => [
  disposition && panel("Outcome", badge(disposition.status), inside(h("p.said", null, disposition.reason || "The role gave no reason."))),
  !!checks?.length && panel("Checks", null, checkTable(checks)),
];

/** @type {(result: IndexResult) => Child} */
const indexPanels = (index) => [
  figures([["Files indexed", number(index.files_indexed), `of ${number(index.files_seen)}`], ["Symbols", number(index.symbols)], ["Edges", number(index.edges)]]),
  index.message && note(index.message, "wait"),
  !!index.skipped?.length && skippedPanel(index.skipped.slice(0, mostListed), index.skipped.length - mostListed),
];

/** @type {(result: TrialResult) => Child} */
function trialPanels({ changed, note: caveat, control, treatment }) {
  /** @type {(paths: string[] | null) => Child} */
  const list = (paths) => (paths?.length
    ? [paths.slice(0, mostListed).map((path) => h("div", null, h("code", null, path))), paths.length > mostListed && soft(`and ${paths.length - mostListed} more`)]
    : soft("none"));
  /** @type {(keyof TrialArm["listed"])[]} */
  const kinds = ["tests", "docs", "files"];
  return [
    caveat && note(caveat, "wait"),
    panel("Changed", null, inside(h("div", null, list(changed)))),
    panel("Cost", null, comparison(benchmarkArms, [
      ["Time", control.duration_ms, treatment.duration_ms, duration],
      ["Context", control.context_bytes, treatment.context_bytes, bytes],
    ])),
    panel("Found", "the likeliest first", h("div.arms", null, table(kinds, [
      ["Kind", (kind) => kind],
      [benchmarkArms[0], (kind) => list(control.listed[kind]), "wrap"],
      [benchmarkArms[1], (kind) => list(treatment.listed[kind]), "wrap"],
    ]))),
  ];
}
