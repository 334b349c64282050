// The result of a finished job, in the shape of its kind.

/** @import {Child} from "../dom.js" */
/** @import {IndexResult, Job, RoleResult, TrialArm, TrialResult, Verification} from "../types.js" */
import { checkTable } from "../checks.js";
import { benchmarkArms, comparison } from "../comparison.js";
import { h } from "../dom.js";
import { bytes, duration, number } from "../format.js";
import { skippedPanel } from "../graph_state.js";
import { badge, facts, figures, inside, note, panel, soft, table } from "../parts.js";

const mostListed = 100;

/** @type {(paths: string[] | null) => Child} */
const list = (paths) => (paths?.length
  ? [paths.slice(0, mostListed).map((path) => h("div", null, h("code", null, path))), paths.length > mostListed && soft(`and ${paths.length - mostListed} more`)]
  : soft("none"));

/** @type {(job: Job) => Child} */
export function resultPanels(job) {
  const { kind, result } = job;
  if (kind === "role") return rolePanels(job, /** @type {Partial<RoleResult>} */ (result ?? {}));
  if (!result) return null;
  return kind === "index" ? indexPanels(/** @type {IndexResult} */ (result)) : trialPanels(/** @type {TrialResult} */ (result));
}

/** @type {(job: Job, result: Partial<RoleResult>) => Child} A job from before outcomes existed shows its disposition. */
function rolePanels({ outcome, outcome_reason: reason }, { disposition, verification, checks }) {
  const label = outcome || disposition?.status;
  const account = disposition?.reason && !reason?.includes(disposition.reason) && disposition.reason;
  return [
    label && panel("Outcome", badge(label), inside(
      reason && h("p.said", null, reason),
      account && h("p.said", null, soft("The role said: "), account),
      disposition?.findings?.map(({ path, line, text }) => h("p.said", null, h("code", null, line ? `${path}:${line}` : path), " ", text)))),
    verification && verificationPanel(verification),
    !!checks?.length && panel("Checks", soft("run by the role"), checkTable(checks)),
  ];
}

/** @type {(verification: Verification) => Child} */
function verificationPanel(v) {
  /** @type {(names: string[]) => Child} */
  const some = (names) => names.length > 0 && list(names);
  return panel("Verification", badge(v.status), inside(facts([
    ["New failures", some(v.new_failures)],
    ["Removed or rewritten", some(v.removed_tests)],
    ["Fixed", some(v.fixed)],
    ["Already failing", some(v.already_failing)],
    ["Flaky", some(v.flaky)],
    ["Not run", some(v.not_run)],
    ["Tests that pass", number(v.passed)],
    ["Commands", some(v.commands)],
  ])));
}

/** @type {(result: IndexResult) => Child} */
const indexPanels = (index) => [
  figures([["Files indexed", number(index.files_indexed), `of ${number(index.files_seen)}`], ["Symbols", number(index.symbols)], ["Edges", number(index.edges)]]),
  index.message && note(index.message, "wait"),
  !!index.skipped?.length && skippedPanel(index.skipped.slice(0, mostListed), index.skipped.length - mostListed),
];

/** @type {(result: TrialResult) => Child} */
function trialPanels({ changed, note: caveat, control, treatment }) {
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
