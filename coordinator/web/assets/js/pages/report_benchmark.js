// A benchmark report: text search (the control) beside the graph (the treatment).

/** @import {Measure} from "../comparison.js" */
/** @import {Child} from "../dom.js" */
/** @import {Column} from "../parts.js" */
import { href } from "../address.js";
import { benchmarkArms, comparison } from "../comparison.js";
import { h } from "../dom.js";
import { baseName, bytes, count, duration, number, percent } from "../format.js";
import { badge, inside, panel, soft, table } from "../parts.js";

/** @typedef {"files" | "tests" | "docs"} PathKind */
/** @typedef {{hit_rate: number | null, discovered_hit_rate: number | null, precision: number | null, first_hit_rate: number | null, list_size: number}} Rates */
/** @typedef {{q1: number, median: number, q3: number}} Spread */
/** @typedef {Record<PathKind, Rates> & {duration_ms: Spread, context_bytes: Spread}} Arm */
/** @typedef {{cases: number, failed: number, control: Arm, treatment: Arm, index_ms: Spread, verdict: string, findings: string[]}} Summary */
/** @typedef {{case: string, repo_path: string, error?: string, missing_expected: string[], notes: string[], treatment: {job_id: string}[], summary: Summary}} Case */
/** @typedef {{cases: Case[], summary: Summary, repos?: {repo_path: string, summary: Summary}[]}} Benchmark */

const mostCases = 500;

/** @type {(report: Benchmark) => Child} */
export function benchmarkReport({ cases, summary, repos }) {
  return [
    panel("Verdict", `${count(summary.cases, "case")}${summary.failed ? `, of which ${summary.failed} failed` : ""}`,
      inside(h("h3.verdict", null, summary.verdict), h("ul.soft", null, summary.findings.map((finding) => h("li", null, finding))))),
    summary.cases > summary.failed && h("div.columns.wide", null, armPanels(summary)),
    repos && panel("Repos", "control → treatment", table(repos, [
      ["Repo", (repo) => h("span.clip", { title: repo.repo_path }, baseName(repo.repo_path))],
      ...pairColumns,
      ["Verdict", (repo) => repo.summary.verdict, "wrap"],
    ])),
    panel("Cases", "control → treatment",
      table(cases.slice(0, mostCases), [
        ["Case", (c) => h("span.clip", { title: c.case }, c.treatment.length ? h("a", { href: href("jobs", c.treatment[0].job_id) }, c.case) : c.case)],
        ["Repo", (c) => h("span.clip", { title: c.repo_path }, baseName(c.repo_path))],
        ...pairColumns,
        ["Notes", (c) => (c.error ? [badge("failed"), ` ${c.error}`] : soft(notesOf(c))), "wrap"],
      ]),
      cases.length > mostCases && h("footer", null, `${number(cases.length - mostCases)} more cases are in the API's answer.`)),
  ];
}

/** @type {(c: Case) => string} */
const notesOf = (c) => [...c.missing_expected.map((path) => `${path} does not exist.`), ...c.notes].join(" ");

/** @type {(summary: Summary) => Child} */
function armPanels({ control, treatment, index_ms: index }) {
  /** @type {(label: string, value: (arm: Arm) => number | null, format: (n: number) => string) => Measure} */
  const measure = (label, value, format) => [label, value(control), value(treatment), format];
  /** @type {(arm: Arm) => string} */
  const middleHalf = (arm) => `${duration(arm.duration_ms.q1)} to ${duration(arm.duration_ms.q3)}`;
  /** @type {(kind: PathKind, title: string) => Child} */
  const rates = (kind, title) => panel(title, control[kind].hit_rate === null && "none were expected", comparison(benchmarkArms, [
    measure("Hit rate", (arm) => arm[kind].hit_rate, percent),
    measure("Discovered, not given", (arm) => arm[kind].discovered_hit_rate, percent),
    measure("Precision", (arm) => arm[kind].precision, percent),
    measure("First is a hit", (arm) => arm[kind].first_hit_rate, percent),
    measure("List size", (arm) => arm[kind].list_size, number),
  ].filter(([, a, b]) => a !== null || b !== null)));
  return [
    rates("tests", "Tests"),
    panel("Cost", "medians",
      comparison(benchmarkArms, [measure("Time", (arm) => arm.duration_ms.median, duration), measure("Context", (arm) => arm.context_bytes.median, bytes)]),
      h("footer", null, `The middle half of the times: ${middleHalf(control)}, against ${middleHalf(treatment)}. `,
        `Bringing the graph up to date took ${duration(index.median)}, and is in neither.`)),
    rates("docs", "Docs"),
    rates("files", "Source files"),
  ];
}

/** @type {(title: string, value: (arm: Arm) => number | null, format: (n: number) => string) => Column<{summary: Summary}>} */
const pairColumn = (title, value, format) => [title, ({ summary }) => {
  const [control, treatment] = [value(summary.control), value(summary.treatment)];
  if (summary.failed === summary.cases || (control === null && treatment === null)) return soft("–");
  return [soft(`${control === null ? "–" : format(control)} → `), treatment === null ? "–" : format(treatment)];
}, "number"];

const pairColumns = [
  pairColumn("Tests found", (arm) => arm.tests.hit_rate, percent),
  pairColumn("Tests listed", (arm) => arm.tests.list_size, number),
  pairColumn("Docs found", (arm) => arm.docs.hit_rate, percent),
  pairColumn("Time", (arm) => arm.duration_ms.median, duration),
];
