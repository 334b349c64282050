// The fleet: the queue now and over time, and the workers.

/** @import {Address} from "../address.js" */
/** @import {Tone} from "../parts.js" */
/** @import {Job, Metrics, Status, Step, Worker} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { href } from "../address.js";
import { get } from "../api.js";
import { chart } from "../chart.js";
import { count, number, repoName, sum } from "../format.js";
import { jobName, progressOf, timeTaken } from "../job_table.js";
import { useLive } from "../live.js";
import { badge, choices, empty, figures, heading, link, note, panel, share, soft, table, waiting } from "../parts.js";
import { html, useState } from "../ui.js";

/** The step is in seconds. */
const spans = [
  { id: "15m", label: "15 min", step: 15, steps: 60, per: "15 s" },
  { id: "", label: "1 hour", step: 60, steps: 60, per: "minute" },
  { id: "24h", label: "24 hours", step: 1800, steps: 48, per: "30 min" },
  { id: "7d", label: "7 days", step: 10800, steps: 56, per: "3 hours" },
];

const mostRunning = 500;

/** @type {(address: Address) => Child} */
export function FleetPage({ query }) {
  const span = spans.find(({ id }) => id === query.span) ?? spans[1];
  const live = useLive(`fleet ${span.id}`, () => /** @type {Promise<[Status, Job[], Step[]]>} */ (Promise.all([
    get("/status"),
    get("/jobs", { state: "running", limit: mostRunning, results: "omit" }),
    get("/metrics/timeline", { step: span.step, steps: span.steps }),
  ])));
  // The metrics may open every repo's database, so they load at their own pace.
  const metrics = useLive("metrics", () => /** @type {Promise<Metrics>} */ (get("/metrics")), () => 3000).data;
  const [cursor, move] = useState(/** @type {number | undefined} */ (undefined));
  const top = heading("Fleet", null,
    choices("Time span", spans.map((s) => [s.id, s.label]), span.id, (id) => href("fleet", "", { span: id })));
  if (!live.data) return [top, waiting(live)];
  const [status, running, steps] = live.data;
  const clock = new Intl.DateTimeFormat(undefined, {
    weekday: span.step > 60 ? "short" : undefined, second: span.step < 60 ? "2-digit" : undefined,
    hour: "2-digit", minute: "2-digit", hourCycle: "h23",
  });
  const times = steps.map((step) => clock.format(new Date(step.start)));
  /** @type {(title: string, aside: string, kind: "levels" | "counts", series: [Exclude<keyof Step, "start">, Tone][]) => Child} */
  const plot = (title, aside, kind, series) => panel(title, aside, chart({
    label: title, kind, cursor, move, times,
    series: series.map(([label, tone]) => ({ label, tone, values: steps.map((step) => step[label]) })),
  }));
  /** @type {(label: string, state: keyof Metrics["jobs"]) => [string, Child, Child]} */
  const total = (label, state) => [label, metrics ? number(metrics.jobs[state]) : "–", metrics && `in ${metrics.window_days} days`];
  const slots = sum(status.workers.map((worker) => worker.slots));
  return [
    top,
    status.rejected > 0 &&
      note(`${count(status.rejected, "message")} could not be read and went aside. The server's log says why.`, "wait"),
    metrics?.warning && note(metrics.warning, "wait"),
    figures([
      ["Queued", number(status.queued)],
      ["Running", number(sum(status.workers.map((worker) => worker.jobs.length))), `of ${count(slots, "slot")}`],
      total("Succeeded", "succeeded"), total("Failed", "failed"), total("Cancelled", "cancelled"),
    ]),
    html`<div class="columns">
      ${plot("Queue depth", `peak per ${span.per}`, "levels", [["queued", "wait"], ["running", "busy"]])}
      ${plot("Throughput", `jobs per ${span.per}`, "counts", [["succeeded", "good"]])}
      ${plot("Failures", `jobs per ${span.per}`, "counts", [["failed", "bad"], ["cancelled", "plain"]])}
    </div>`,
    panel("Workers", null, status.workers.length
      ? workerTable(status.workers, new Map(running.map((job) => [job.id, job])))
      : empty("No worker is connected", "Jobs wait until one joins. Start `mars worker`, or give the server a `--concurrency` above 0.")),
  ];
}

/** @type {(workers: Worker[], running: Map<string, Job>) => Child} */
function workerTable(workers, running) {
  /** @type {(id: string) => Child} */
  const doing = (id) => {
    const job = running.get(id);
    return html`<div key=${id}>
      ${link(href("jobs", id), job ? `${jobName(job)} on ${repoName(job.repo)}` : id)}
      ${job && soft([progressOf(job), timeTaken(job)].map((text) => text && ` · ${text}`))}
    </div>`;
  };
  return table(workers, [
    ["Worker", (worker) => [html`<span title=${worker.hostname}>${worker.id}</span>`, worker.draining && [" ", badge("draining")]], "wrap"],
    ["Profile", (worker) => worker.execution_profile],
    ["Takes", (worker) => soft(worker.kinds.join(", ")), "wrap"],
    ["Slots", (worker) => share(worker.jobs.length / worker.slots, "busy", `${worker.jobs.length} of ${worker.slots}`)],
    ["Doing", (worker) => (worker.jobs.length ? worker.jobs.map(doing) : soft("idle")), "wrap"],
  ], (worker) => worker.id);
}
