// The fleet: the queue now and over time, the workers, and the latest jobs.

/** @import {Child} from "../dom.js" */
/** @import {Tone} from "../parts.js" */
/** @import {Job, Status, Step, Worker} from "../types.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get } from "../api.js";
import { chart, sum } from "../chart.js";
import { h } from "../dom.js";
import { baseName, count, number } from "../format.js";
import { jobName, jobTable, progressOf, timeTaken } from "../job_table.js";
import { badge, choices, empty, figures, heading, note, panel, share, soft, table } from "../parts.js";

/** The step is in seconds. */
const spans = [
  { id: "15m", label: "15 min", step: 15, steps: 60, per: "15 s" },
  { id: "", label: "1 hour", step: 60, steps: 60, per: "minute" },
  { id: "24h", label: "24 hours", step: 1800, steps: 48, per: "30 min" },
  { id: "7d", label: "7 days", step: 10800, steps: 56, per: "3 hours" },
];

const mostRunning = 500;

/** @type {(visit: Visit) => Page} */
export function fleetPage(visit) {
  const span = spans.find(({ id }) => id === visit.query.span) ?? spans[1];
  const clock = new Intl.DateTimeFormat(undefined, {
    weekday: span.step > 60 ? "short" : undefined, hour: "2-digit", minute: "2-digit", second: span.step < 60 ? "2-digit" : undefined, hourCycle: "h23",
  });
  /** @type {Status} */ let status;
  /** @type {Job[]} */ let running;
  /** @type {Job[]} */ let latest;
  /** @type {Step[]} */ let steps;
  /** @type {number | undefined} */ let cursor;

  /** @type {(title: string, aside: string, kind: "levels" | "counts", series: [Exclude<keyof Step, "start">, Tone][]) => Child} */
  const plot = (title, aside, kind, series) => panel(title, aside, chart({
    label: title, kind, cursor,
    times: steps.map((step) => clock.format(new Date(step.start))),
    series: series.map(([label, tone]) => ({ label, tone, values: steps.map((step) => step[label]) })),
    move: (to) => { cursor = to; visit.render(); },
  }));

  return {
    async load() {
      [status, running, latest, steps] = await Promise.all([
        get("/status"),
        get("/jobs", { state: "running", limit: mostRunning, results: "omit" }),
        get("/jobs", { limit: 8, results: "omit" }),
        get("/metrics/timeline", { step: span.step, steps: span.steps }),
      ]);
    },
    view: () => [
      heading("Fleet", null, choices("Time span", spans.map((s) => [s.id, s.label]), span.id, (id) => href("", "", { span: id }))),
      status.rejected > 0 && note(`${count(status.rejected, "message")} could not be read and went aside. The server's log says why.`, "wait"),
      figures([
        ["Queued", number(status.queued)],
        ["Running", number(status.running), `of ${count(sum(status.workers.map((worker) => worker.slots)), "slot")}`],
        ["Workers", number(status.workers.length)],
        ["Succeeded", number(sum(steps.map((step) => step.succeeded))), `in ${span.label}`],
        ["Failed", number(sum(steps.map((step) => step.failed))), `in ${span.label}`],
      ]),
      h("div.columns", null,
        plot("Queue depth", `peak per ${span.per}`, "levels", [["queued", "wait"], ["running", "busy"]]),
        plot("Throughput", `jobs per ${span.per}`, "counts", [["succeeded", "good"]]),
        plot("Failures", `jobs per ${span.per}`, "counts", [["failed", "bad"], ["cancelled", "plain"]])),
      panel("Workers", null, status.workers.length
        ? workerTable(status.workers, new Map(running.map((job) => [job.id, job])))
        : empty("No worker is connected", "Jobs wait until one joins. Start `mars worker`, or give the server a `--concurrency` above 0.")),
      panel("Latest jobs", latest.length > 0 && h("a", { href: href("jobs") }, "All jobs"), latest.length
        ? jobTable(latest)
        : empty("No jobs yet", "Register a repo, and the fleet indexes it.", "mars register --repo .")),
    ],
  };
}

/** @type {(workers: Worker[], running: Map<string, Job>) => Child} */
function workerTable(workers, running) {
  /** @type {(id: string) => Child} */
  const doing = (id) => {
    const job = running.get(id);
    return h("div", { key: id },
      h("a", { href: href("jobs", id) }, job ? `${jobName(job)} on ${baseName(job.repo)}` : id),
      job && soft([progressOf(job), timeTaken(job)].map((text) => text && ` · ${text}`)));
  };
  return table(workers, [
    ["Worker", (worker) => [h("span", { title: worker.hostname }, worker.id), worker.draining && [" ", badge("draining")]]],
    ["Profile", (worker) => worker.execution_profile],
    ["Takes", (worker) => soft(worker.kinds.join(", "))],
    ["Slots", (worker) => share(worker.jobs.length / worker.slots, "busy", `${worker.jobs.length} of ${worker.slots}`)],
    ["Doing", (worker) => (worker.jobs.length ? worker.jobs.map(doing) : soft("idle")), "wrap"],
  ], (worker) => worker.id);
}
