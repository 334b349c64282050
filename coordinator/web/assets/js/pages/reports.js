// Benchmark and smoke reports: the list, and one report.

/** @import {Address} from "../address.js" */
/** @import {Report} from "../types.js" */
/** @import {Child} from "../ui.js" */
/** @import {Benchmark} from "./report_benchmark.js" */
/** @import {Smoke} from "./report_smoke.js" */
import { href } from "../address.js";
import { get } from "../api.js";
import { useLive } from "../live.js";
import { card, empty, heading, link, table, waiting, waitingPage, when } from "../parts.js";
import { place, useMemo } from "../ui.js";
import { benchmarkReport } from "./report_benchmark.js";
import { smokeReport, SmokeRunPage } from "./report_smoke.js";

/** @returns {Child} */
export function ReportsPage() {
  const live = useLive("reports", () => /** @type {Promise<Report[]>} */ (get("/reports", { limit: 200 })), () => 5000);
  /** @type {(reports: Report[]) => Child} */
  const list = (reports) => (reports.length
    ? table(reports, [
      ["Report", (report) => link(href("reports", report.id), report.title), "wrap"],
      ["Kind", (report) => report.kind],
      ["Verdict", (report) => report.verdict, "wrap"],
      ["Made", (report) => when(report.created_at), "number"],
    ], (report) => report.id)
    : empty("No reports yet", "Each benchmark and each smoke run leaves one here.", "mars code-intel benchmark --repo . --history 20"));
  return [
    heading("Reports", "Whether the graph and the roles help, measured on your own repos."),
    live.data ? card(list(live.data)) : waiting(live),
  ];
}

/** @type {(address: Address) => Child} */
export function ReportPage({ id, query }) {
  // A report never changes.
  const live = useLive(`report ${id}`, async (/** @type {Report | undefined} */ last) => last ?? get(`/reports/${id}`), () => 60_000);
  /** @type {Report | undefined} */
  const report = live.data;
  const smoke = report?.kind === "smoke" ? /** @type {Smoke} */ (report.body) : undefined;
  const content = useMemo(
    () => report && (smoke ? smokeReport(smoke, id) : benchmarkReport(/** @type {Benchmark} */ (report.body))), [report]);
  if (!report) return waitingPage("Report", live);
  const run = smoke?.results[Number(query.run) - 1];
  return run ? place(SmokeRunPage, { run, report }) : [heading(report.title, [`${report.kind} · `, when(report.created_at)]), content];
}
