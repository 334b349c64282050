// A smoke report: how each case came out, and with --compare, the graph against none.

/** @import {Interval, Measure} from "../comparison.js" */
/** @import {Job, Report} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { href } from "../address.js";
import { get, orProblem } from "../api.js";
import { brackets, comparison } from "../comparison.js";
import { count, dollars, duration, number, percent, words } from "../format.js";
import { useLive } from "../live.js";
import { badge, code, facts, figures, heading, inside, link, note, panel, said, soft, split, table } from "../parts.js";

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
 * @typedef {object} Figures A report that an earlier release stored has no intervals.
 * @property {number} pass_rate
 * @property {Interval} [pass_rate_interval]
 * @property {number} tokens
 * @property {Interval} [tokens_interval]
 * @property {number | null} [cost_usd]
 * @property {Interval} [cost_usd_interval]
 */
/** @typedef {Figures & {arm: string, runs: number, broad_searches: number, graph_calls: number}} Side */
/**
 * @typedef {{evidence: string, model: string, selected: number, passed: number, failed: number, results: Run[],
 *   comparison?: Side[], difference?: Figures, notes: string[]}} Smoke
 */

/** @type {(run: Run) => string} */
const nameOf = (run) => (run.arm ? `${run.case}, ${run.arm.replace("-", " the ")}` : run.case);

/** @type {(report: Smoke, id: string) => Child} */
export function smokeReport(report, id) {
  const runs = report.results.map((run, i) => ({ ...run, page: href("reports", id, { run: i + 1 }) }));
  return [
    figures([
      ["Passed", number(report.passed), `of ${count(report.selected, "run")}`],
      ["Failed", number(report.failed)],
      ["Evidence", report.evidence, report.model],
    ]),
    note(report.notes.join("\n"), "plain"),
    report.comparison && armsPanel(report.comparison),
    report.difference && differencePanel(report.difference),
    panel("Runs", null, table(runs, [
      ["Case", (run) => link(run.page, nameOf(run)), "wrap"],
      ["Role", (run) => run.role],
      ["Outcome", (run) => [badge(run.status), " ", soft(words(run.failure_class))]],
      ["Why", (run) => run.detail, "long"],
      ["Tokens", (run) => number(run.tokens), "number"],
      ["Took", (run) => duration(run.duration / 1e6), "number"],
    ])),
  ];
}

/** @type {(props: {run: Run, report: Report}) => Child} A run's job is removed with its folder, which the report cannot know. */
export function SmokeRunPage({ run, report }) {
  const job = useLive(`smoke job ${run.job_id}`,
    async () => (run.job_id ? orProblem(/** @type {Promise<Job>} */ (get(`/jobs/${run.job_id}`))) : { value: undefined }), () => 5000).data;
  const failed = run.status !== "passed";
  const gone = run.job_id ? "This run was cleaned up, and its job and trace went with it." : "The case ended before it had a job.";
  return [
    heading(nameOf(run), [badge(run.status), " a smoke case of ", link(href("reports", report.id), report.title)]),
    split([
      failed && panel("Why it failed", words(run.failure_class), inside(said(run.detail))),
      job && panel("Its job", null, inside(job.value
        ? [
          said(link(href("jobs", run.job_id), "Read the job's trace and diff")),
          failed && job.value.state === "succeeded" && said("The job ran to its end. The case failed it on what it did."),
          run.run_path && said("The run is kept in ", code(run.run_path)),
        ]
        : said(gone))),
    ], [
      panel("About", null, inside(facts([
        ["Role", run.role],
        ["Project", run.project_type],
        ["Tokens", number(run.tokens)],
        ["Broad searches", number(run.broad_searches)],
        ["Took", duration(run.duration / 1e6)],
      ]))),
    ]),
  ];
}

/** @type {[label: string, name: "pass_rate" | "tokens" | "cost_usd", format: (n: number) => string][]} The figures with intervals. */
const estimates = [["Pass rate", "pass_rate", percent], ["Tokens", "tokens", number], ["Cost", "cost_usd", dollars]];

/** @type {(sides: Side[]) => Child} */
function armsPanel(sides) {
  const [control, treatment] = ["without-graph", "with-graph"].map((arm) => sides.find((side) => side.arm === arm));
  /** @type {Measure[]} */
  const measures = estimates.map(([label, name, format]) =>
    [label, control?.[name], treatment?.[name], format, [control?.[`${name}_interval`], treatment?.[`${name}_interval`]]]);
  return panel("Graph on against off", "means per run", comparison(["Control: no graph", "Treatment: the graph"], [
    ...measures,
    ["Broad searches", control?.broad_searches, treatment?.broad_searches, number],
    ["Graph tool calls", control?.graph_calls, treatment?.graph_calls, number],
  ]));
}

/** @type {(format: (n: number) => string) => (n: number) => string} */
const signed = (format) => (n) => (n < 0 ? "−" : n > 0 ? "+" : "") + format(Math.abs(n));

/** @type {(interval: Interval) => string} */
function reading(interval) {
  if (!interval) return "too few cases to tell";
  if (interval.low <= 0 && interval.high >= 0) return "no clear difference";
  return interval.low > 0 ? "higher with the graph" : "lower with the graph";
}

/** @type {(difference: Figures) => Child} */
function differencePanel(difference) {
  const known = estimates.filter(([, name]) => typeof difference[name] === "number");
  return panel("Difference", "with the graph, less without", table(known, [
    ["Measure", ([label]) => label],
    ["Difference", ([, name, format]) => [signed(format)(difference[name] ?? 0), brackets(difference[`${name}_interval`], signed(format))]],
    ["It shows", ([, name]) => reading(difference[`${name}_interval`])],
  ]));
}
