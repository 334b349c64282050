// A smoke report: how each case came out, and with --compare, the graph against none.

/** @import {Measure} from "../comparison.js" */
/** @import {Child} from "../dom.js" */
import { href } from "../address.js";
import { comparison } from "../comparison.js";
import { h } from "../dom.js";
import { count, dollars, duration, number, percent, words } from "../format.js";
import { badge, figures, inside, note, panel, soft, table } from "../parts.js";

/**
 * @typedef {object} Run
 * @property {string} case
 * @property {string} role
 * @property {string} project_type
 * @property {string} [arm]
 * @property {string} status
 * @property {string} failure_class
 * @property {string} detail
 * @property {string} job_id
 * @property {string} run_path
 * @property {number} duration in nanoseconds
 * @property {number} tokens
 * @property {number} broad_searches
 */
/**
 * @typedef {object} Side
 * @property {string} arm
 * @property {number} runs
 * @property {number} pass_rate
 * @property {number} tokens
 * @property {number | null} [cost_usd]
 * @property {number} broad_searches
 * @property {number} graph_calls
 */
/** @typedef {{evidence: string, model: string, selected: number, passed: number, failed: number, results: Run[], comparison?: Side[], notes: string[]}} Smoke */

/** @type {(report: Smoke) => Child} */
export function smokeReport(report) {
  const failures = report.results.filter((run) => run.status !== "passed");
  return [
    figures([["Passed", number(report.passed), `of ${count(report.selected, "run")}`], ["Failed", number(report.failed)], ["Evidence", report.evidence, report.model]]),
    note(report.notes.join("\n"), "plain"),
    report.comparison && armsPanel(report.comparison),
    panel("Runs", null, table(report.results, [
      ["Case", nameOf],
      ["Role", (run) => run.role],
      ["Project", (run) => run.project_type],
      ["Outcome", (run) => [badge(run.status), " ", soft(words(run.failure_class))]],
      ["Tokens", (run) => number(run.tokens), "number"],
      ["Broad searches", (run) => number(run.broad_searches), "number"],
      ["Took", (run) => duration(run.duration / 1e6), "number"],
    ])),
    failures.length > 0 && panel("Failures", null, inside(failures.map((run) =>
      h("div", null, h("h3", null, nameOf(run)), h("pre.soft", null, run.detail, run.run_path && `\nkept in ${run.run_path}`))))),
  ];
}

/** @type {(run: Run) => Child} A run's job is removed with its folder. */
const nameOf = (run) => [
  run.job_id && run.run_path ? h("a", { href: href("jobs", run.job_id) }, run.case) : run.case,
  run.arm && soft(` ${run.arm}`),
];

/** @type {(sides: Side[]) => Child} */
function armsPanel(sides) {
  const [control, treatment] = ["without-graph", "with-graph"].map((arm) => sides.find((side) => side.arm === arm));
  /** @type {(label: string, name: Exclude<keyof Side, "arm">, format: (n: number) => string) => Measure} */
  const measure = (label, name, format) => [label, control?.[name], treatment?.[name], format];
  return panel("Graph on against off", "means per run", comparison(["Control: no graph", "Treatment: the graph"], [
    measure("Pass rate", "pass_rate", percent),
    measure("Tokens", "tokens", number),
    measure("Cost", "cost_usd", dollars),
    measure("Broad searches", "broad_searches", number),
    measure("Graph tool calls", "graph_calls", number),
  ]));
}
