// Benchmark and smoke reports: the list, and one report.

/** @import {Child} from "../dom.js" */
/** @import {Report} from "../types.js" */
/** @import {Benchmark} from "./report_benchmark.js" */
/** @import {Smoke} from "./report_smoke.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get, ping } from "../api.js";
import { h } from "../dom.js";
import { card, empty, heading, table, when } from "../parts.js";
import { benchmarkReport } from "./report_benchmark.js";
import { smokeReport } from "./report_smoke.js";

/** @type {(visit: Visit) => Page} */
export function reportsPage() {
  /** @type {Report[]} */
  let reports;
  return {
    async load() {
      reports = await get("/reports", { limit: 200 });
    },
    view: () => [
      heading("Reports", "Whether the graph and the roles help, measured on your own repos."),
      card(reports.length
        ? table(reports, [
          ["Report", (report) => h("a", { href: href("reports", report.id) }, report.title), "wrap"],
          ["Kind", (report) => report.kind],
          ["Made", (report) => when(report.created_at), "number"],
        ], (report) => report.id)
        : empty("No reports yet", "Each benchmark and each smoke run leaves one here.", "mars code-intel benchmark --repo . --history 20")),
    ],
  };
}

/** @type {(visit: Visit) => Page} */
export function reportPage(visit) {
  /** @type {Report} */ let report;
  /** @type {Child} A report never changes. */ let content;
  return {
    async load() {
      if (content) return ping();
      report = await get(`/reports/${visit.id}`);
      content = report.kind === "benchmark" ? benchmarkReport(/** @type {Benchmark} */ (report.body)) : smokeReport(/** @type {Smoke} */ (report.body));
    },
    view: () => [heading(report.title, [`${report.kind} · `, when(report.created_at)]), content],
  };
}
