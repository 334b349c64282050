// The first page: what waits for a person, and what the day has cost.

/** @import {Answer} from "../api.js" */
/** @import {Attention, Budget, Job, OpenPulls, Workflow} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { href } from "../address.js";
import { get, orProblem } from "../api.js";
import { count, dollars, number } from "../format.js";
import { jobTable } from "../job_table.js";
import { useLive } from "../live.js";
import { card, empty, figures, footer, heading, link, note, outsideLink, panel, prose, share, table, waiting, when } from "../parts.js";
import { html, place } from "../ui.js";
import { NewTaskLink } from "./new_task.js";
import { workflowTable } from "./workflows.js";

/** The server lists at most so many jobs of each sort. */
const mostJobs = 100;

async function load() {
  /** @type {[Attention, Workflow[], Workflow[], Job[]]} */
  const [attention, unfinished, campaigns, latest] = await Promise.all([
    get("/attention"),
    get("/workflows", { unfinished: "true", limit: 200 }),
    get("/workflows", { kind: "campaign", limit: 200 }),
    get("/jobs", { limit: 5, results: "omit" }),
  ]);
  const ready = campaigns.filter((campaign) => campaign.status === "ready" && campaign.state !== "paused");
  return { attention, latest, stopped: [...unfinished.filter((workflow) => workflow.state === "paused"), ...ready] };
}

/** @returns {Child} */
export function OverviewPage() {
  const live = useLive("overview", load);
  const pulls = useLive("pulls", () => orProblem(/** @type {Promise<OpenPulls>} */ (get("/pull-requests"))), () => 5000).data;
  const top = heading("What needs you", null, place(NewTaskLink, {}));
  if (!live.data) return [top, waiting(live)];
  const { attention: { needs_input: asking, failed_verification: failed, budget }, stopped, latest } = live.data;
  /** @type {(jobs: Job[]) => string} */
  const many = (jobs) => (jobs.length < mostJobs ? number(jobs.length) : `${mostJobs}+`);
  /** @type {(title: string, advice: string, jobs: Job[]) => Child} */
  const jobPanel = (title, advice, jobs) => jobs.length > 0 && panel(title, advice, jobTable(jobs, "Took"));
  return [
    top,
    !!budget?.limit_usd && budget.spent_usd >= budget.limit_usd &&
      note("The day's budget is spent. Jobs that call a model wait until midnight UTC.", "wait"),
    figures([
      ["Need input", many(asking)],
      ["Failed verification", many(failed)],
      ["Open pull requests", pulls?.value ? number(pulls.value.pulls.length) : "–"],
      ...spending(budget),
    ]),
    asking.length + failed.length + stopped.length === 0 && pulls?.value?.pulls.length === 0 &&
      card(empty("Nothing needs you", "Questions, failed verifications and open pull requests appear here.")),
    jobPanel("Need input", "Open a job to answer it", asking),
    jobPanel("Failed verification", "Open a job to send it back", failed),
    stopped.length > 0 && panel("Waiting to go on", "Paused workflows, and campaigns to publish", workflowTable(stopped)),
    pulls && pullsPanel(pulls),
    panel("Latest jobs", latest.length > 0 && link(href("jobs"), "All jobs"), latest.length
      ? jobTable(latest)
      : empty("No jobs yet", "Register a repo, and the fleet indexes it.", "mars register --repo .")),
  ];
}

/** @type {(budget: Budget | null) => [label: string, value: Child, unit: Child][]} */
function spending(budget) {
  if (!budget) return [];
  const { spent_usd: spent, limit_usd: limit } = budget;
  const against = limit ? share(spent / limit, spent < limit ? "busy" : "bad", `of ${dollars(limit)}`) : "no budget is set";
  return [["Spent today (UTC)", dollars(spent), against]];
}

/** @type {(answer: Answer<OpenPulls>) => Child} */
function pullsPanel({ value, problem }) {
  if (!value) return note(prose(`The pull requests cannot be listed. ${problem}`), "wait");
  return value.pulls.length > 0 && panel("Open pull requests", "As the forge said within 5 minutes",
    table(value.pulls, [
      ["Pull request", (pull) => html`
        ${outsideLink(pull.url, `${pull.title} #${pull.url.split("/").at(-1)}`)}
        ${pull.problem && html`<small class="below">It may be closed. The forge could not be asked: ${pull.problem}</small>`}`, "wrap"],
      ["Repo", (pull) => link(href("repos", pull.repo_id), pull.repo), "wrap"],
      ["Made by", (pull) => link(href("workflows", pull.workflow), "its workflow")],
      ["Started", (pull) => when(pull.started_at), "number"],
    ], (pull) => pull.url),
    value.unchecked > 0 && footer(`${count(value.unchecked, "older pull request")} may be open too.`));
}
