// The result of a finished job, in the shape of its kind.

/** @import {IndexResult, Job, RecordResult, RoleResult, TrialArm, TrialResult, Verification} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { command } from "../actions.js";
import { checkTable } from "../checks.js";
import { benchmarkArms, comparison } from "../comparison.js";
import { bytes, duration, number, placeIn } from "../format.js";
import { skippedPanel } from "../graph_state.js";
import { badge, code, facts, figures, inside, nameList, note, panel, said, soft, table } from "../parts.js";
import { html } from "../ui.js";

const mostSkipped = 100;

/** @type {(job: Job) => Child} */
export function resultPanels(job) {
  const { kind, result } = job;
  if (kind === "role" || kind === "script") return outcomePanels(job, /** @type {Partial<RoleResult>} */ (result ?? {}));
  if (!result) return null;
  if (kind === "record") return recordPanel(/** @type {RecordResult} */ (result));
  return kind === "index" ? indexPanels(/** @type {IndexResult} */ (result)) : trialPanels(/** @type {TrialResult} */ (result));
}

/** @type {(job: Job, result: Partial<RoleResult>) => Child} A job from before outcomes existed shows its disposition. */
function outcomePanels({ outcome, outcome_reason: reason }, { disposition, verification, checks, left_out: leftOut }) {
  const label = outcome || disposition?.status;
  const account = disposition?.reason && !reason?.includes(disposition.reason) && disposition.reason;
  return [
    label && panel("Outcome", badge(label), inside(
      reason && said(reason),
      account && said(soft("The role said: "), account),
      disposition?.findings?.map(({ path, line, text }) => said(code(placeIn(path, line)), " ", text)),
      leftOut && facts([["Not committed", nameList(leftOut.map((item) => `${item.path} (${item.reason})`))]]))),
    verification && verificationPanel(verification),
    !!checks?.length && panel("Checks", "run by the role", checkTable(checks)),
  ];
}

/** @type {(verification: Verification) => Child} */
function verificationPanel(v) {
  /** @type {(names: string[]) => Child} */
  const some = (names) => names.length > 0 && nameList(names);
  return panel("Verification", badge(v.status), inside(facts([
    ["New failures", some(v.new_failures)],
    ["Removed or rewritten", some(v.removed_tests)],
    ["Fixed", some(v.fixed)],
    ["Already failing", some(v.already_failing)],
    ["Flaky", some(v.flaky)],
    ["Not run", some(v.not_run)],
    ["Tests that pass", number(v.passed)],
  ]), v.commands.map((text) => command(text))));
}

/** @type {(result: RecordResult) => Child} */
const recordPanel = ({ recorded, passed, failed }) =>
  figures([["Test files recorded", number(recorded)], ["Tests that pass", number(passed)], ["Tests that fail", number(failed)]]);

/** @type {(result: IndexResult) => Child} */
const indexPanels = (index) => [
  figures([
    ["Files read anew", number(index.files_indexed), `of ${number(index.files_seen)}`],
    ["Symbols", number(index.symbols)],
    ["References", number(index.edges)],
  ]),
  index.message && note(index.message, "wait"),
  !!index.skipped?.length && skippedPanel(index.skipped.slice(0, mostSkipped), index.skipped.length - mostSkipped),
];

/** @type {(result: TrialResult) => Child} */
function trialPanels({ changed, note: caveat, control, treatment }) {
  /** @type {(keyof TrialArm["listed"])[]} */
  const kinds = ["tests", "docs", "files"];
  return [
    caveat && note(caveat, "wait"),
    panel("Changed", null, inside(html`<div>${nameList(changed)}</div>`)),
    panel("Cost", null, comparison(benchmarkArms, [
      ["Time", control.duration_ms, treatment.duration_ms, duration],
      ["Context", control.context_bytes, treatment.context_bytes, bytes],
    ])),
    panel("Found", "the likeliest first", table(kinds, [
      ["Kind", (kind) => kind],
      [benchmarkArms[0], (kind) => nameList(control.listed[kind]), "wrap"],
      [benchmarkArms[1], (kind) => nameList(treatment.listed[kind]), "wrap"],
    ])),
  ];
}
