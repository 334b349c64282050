// A benchmark report: text search (the control) beside the graph (the treatment).

/** @import {Measure} from "../comparison.js" */
/** @import {Column} from "../parts.js" */
/** @import {Child} from "../ui.js" */
import { href } from "../address.js";
import { benchmarkArms, comparison } from "../comparison.js";
import { bytes, count, duration, number, percent, repoName } from "../format.js";
import { badge, footer, inside, link, nameList, note, panel, soft, table } from "../parts.js";
import { html } from "../ui.js";

/** @typedef {"files" | "tests" | "docs"} PathKind */
/** @typedef {Record<"hit_rate" | "discovered_hit_rate" | "precision" | "first_hit_rate", number | null> & {list_size: number}} Rates */
/** @typedef {{q1: number, median: number, q3: number}} Spread */
/** @typedef {Record<PathKind, Rates> & {duration_ms: Spread, context_bytes: Spread}} Arm */
/**
 * @typedef {{cases: number, failed: number, control: Arm, treatment: Arm, index_ms: Spread, verdict: string,
 *   findings: string[]}} Summary
 */
/** @typedef {Record<PathKind, {missed: string[] | null}> & {job_id: string, listed: Record<PathKind, string[] | null>}} Trial */
/**
 * @typedef {object} Case
 * @property {string} case
 * @property {string} repo_path
 * @property {string} [error]
 * @property {Record<PathKind, string[] | null>} expected
 * @property {string[]} missing_expected
 * @property {string[]} notes
 * @property {Trial[]} treatment
 * @property {Summary} summary
 */
/** @typedef {{cases: Case[], summary: Summary, repos?: {repo_path: string, summary: Summary}[]}} Benchmark */

const mostCases = 500;

/** With fewer cases, the verdict's sign test cannot reach p < 0.05 even if one arm wins them all. */
const leastCases = 6;

/** @type {PathKind[]} */
const pathKinds = ["tests", "docs", "files"];

/** @type {(report: Benchmark) => Child} */
export function benchmarkReport({ cases, summary, repos }) {
  const ran = summary.cases - summary.failed;
  return [
    ran < leastCases && note(`Only ${count(ran, "case")} ran, which is too few to judge by. ` +
      `It takes at least ${leastCases} to tell a difference from chance.`, "wait"),
    panel("Verdict", `${count(summary.cases, "case")}${summary.failed ? `, of which ${summary.failed} failed` : ""}`, inside(html`
      <h3 class="verdict">${summary.verdict}</h3>
      <ul class="soft">${summary.findings.map((finding) => html`<li>${finding}</li>`)}</ul>`)),
    ran > 0 && html`<div class="columns wide">${armPanels(summary)}</div>`,
    missesPanel(cases),
    repos && panel("Repos", "control → treatment", table(repos, [
      ["Repo", (repo) => repoName(repo.repo_path), "wrap"],
      ...pairColumns,
      ["Verdict", (repo) => repo.summary.verdict, "wrap"],
    ])),
    panel("Cases", "control → treatment",
      table(cases.slice(0, mostCases), [
        ["Case", caseLink, "wrap"],
        ["Repo", (c) => repoName(c.repo_path), "wrap"],
        ...pairColumns,
        ["Notes", (c) => (c.error ? [badge("failed"), ` ${c.error}`] : soft(notesOf(c))), "wrap"],
      ]),
      cases.length > mostCases && footer(`${number(cases.length - mostCases)} more cases are in the API's answer.`)),
  ];
}

/** @type {(c: Case) => Child} */
const caseLink = (c) => (c.treatment[0]?.job_id ? link(href("jobs", c.treatment[0].job_id), c.case) : c.case);

/** @type {(cases: Case[]) => Child} */
function missesPanel(cases) {
  const misses = cases.flatMap((c) => pathKinds.flatMap((kind) => {
    const trial = c.treatment.find((trial) => trial[kind].missed?.length);
    return trial ? [{ c, kind, trial }] : [];
  }));
  return misses.length > 0 && panel("What the graph missed", null,
    table(misses.slice(0, mostCases), [
      ["Case", ({ c }) => caseLink(c), "wrap"],
      ["Kind", ({ kind }) => kind],
      ["Missed", ({ kind, trial }) => nameList(trial[kind].missed), "wrap"],
      ["Expected", ({ c, kind }) => nameList(c.expected[kind]), "wrap"],
      ["Found", ({ kind, trial }) => nameList(trial.listed[kind]), "wrap"],
    ]),
    misses.length > mostCases && footer(`${number(misses.length - mostCases)} more misses are in the API's answer.`));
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
      comparison(benchmarkArms, [
        measure("Time", (arm) => arm.duration_ms.median, duration),
        measure("Context", (arm) => arm.context_bytes.median, bytes),
      ]),
      footer(`The middle half of the times: ${middleHalf(control)}, against ${middleHalf(treatment)}. `,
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
