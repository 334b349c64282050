// One job: how it stands, what it did, and the buttons that cancel or retry it.

/** @import {Child} from "../dom.js" */
/** @import {Job, RoleResult} from "../types.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get, post } from "../api.js";
import { h } from "../dom.js";
import { baseName, bytes, dollars, duration, number, words } from "../format.js";
import { isUnfinished, jobName, progressOf, timeTaken } from "../job_table.js";
import { badge, facts, heading, inside, note, panel, when } from "../parts.js";
import { diffPanel } from "./job_diff.js";
import { resultPanels } from "./job_result.js";
import { Trace } from "./job_trace.js";

/** @type {(visit: Visit) => Page} */
export function jobPage(visit) {
  const path = `/jobs/${visit.id}`;
  const trace = new Trace(path);
  /** @type {Job} */ let job;
  /** @type {{head?: string, view?: Child}} */ let diff = {};
  let confirming = false;

  /** @type {(verb: string) => void} */
  function send(verb) {
    confirming = false;
    visit.act(() => post(`${path}/${verb}`));
  }

  /** @type {(value: boolean) => void} */
  function confirm(value) {
    confirming = value;
    visit.render();
  }

  function actions() {
    if (job.state === "succeeded") return null;
    if (!isUnfinished(job)) return h("button", { id: "retry", key: "retry", onclick: () => send("retry") }, "Retry");
    // The first button stays where it is, so a double click or a repeated key cancels nothing.
    return [
      confirming && h("button.danger", { id: "confirm", key: "confirm", onclick: () => send("cancel") }, "Yes, cancel it"),
      h("button", { id: "cancel", key: "cancel", onclick: () => confirm(!confirming) }, confirming ? "Keep the job" : "Cancel job"),
    ];
  }

  return {
    async load() {
      /** @type {Job} */
      const latest = await get(path);
      // The trace is read after the job, so a job that shows as finished has all of its trace.
      if (!job || isUnfinished(job) || job.finished_at !== latest.finished_at) await trace.load();
      if (latest.head !== diff.head) diff = { head: latest.head, view: latest.head && (await diffPanel(path)) };
      job = latest;
    },
    view: () => [
      heading(`${jobName(job)} on ${baseName(job.repo)}`,
        [h("span", { id: "state", role: "status" }, badge(job.state)), h("code", null, job.id), job.progress && ` · ${progressOf(job)}`],
        actions()),
      job.waiting && note(`Waiting: ${job.waiting}`, "wait"),
      job.error && job.error !== job.outcome_reason && note(job.error, isUnfinished(job) ? "wait" : "bad", "error"),
      h("div.split", null,
        h("div.stack", null, trace.task && panel("Task", null, inside(h("p.said.task", { tabindex: 0 }, trace.task))), resultPanels(job),
          (job.kind === "role" || !trace.isEmpty || !job.result) && trace.view(job), diff.view),
        h("div.stack", null, about(job), counters(job))),
    ],
  };
}

/** @type {(job: Job) => Child} */
function about(job) {
  const role = job.kind === "role" ? /** @type {RoleResult | null} */ (job.result) : null;
  return panel("About", null, inside(facts([
    ["Repo", h("a", { href: href("repos", job.repo_id) }, job.repo)],
    ["Submitted", when(job.created_at)],
    ["By", job.submitted_by],
    ["Continues", job.continues && h("a", { href: href("jobs", job.continues) }, job.continues)],
    ["Took", timeTaken(job)],
    ["Cost", typeof job.cost_usd === "number" && dollars(job.cost_usd)],
    ["Worker", job.worker],
    ["Attempts", job.attempts],
    ["Run", job.run > 1 && job.run],
    ["Key", job.key],
    ["From commit", job.commit && h("code", null, job.commit.slice(0, 12))],
    ["Branch", job.branch && h("code", null, job.branch)],
    ["Ticket", role?.ticket],
    ["Model", role?.model],
    ["Profile", role?.execution_profile],
    ["Trust", role?.trust],
    ["Graph", role && `${role.code_intel.mode} (${role.code_intel.source})`],
    ["Ended by", role && words(role.end_reason)],
  ])));
}

/** @type {(job: Job) => Child} */
function counters(job) {
  const all = Object.entries(job.counters ?? {});
  const groups = [...new Set(all.map(([name]) => name.split(":")[0]))];
  /** @type {(name: string, value: number) => string} */
  const format = (name, value) => (name.endsWith("_ms") ? duration : name.endsWith("_bytes") ? bytes : number)(value);
  return all.length > 0 && panel("Counters", null, inside(groups.map((group) => [
    h("code.soft", null, `${group}:`),
    facts(all.filter(([name]) => name.split(":")[0] === group).map(([name, value]) => [name.slice(group.length + 1) || name, format(name, value)])),
  ])));
}
