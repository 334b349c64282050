// Jobs in a list, and the words for one job.

/** @import {Column} from "./parts.js" */
/** @import {Job} from "./types.js" */
/** @import {Child} from "./ui.js" */
import { href } from "./address.js";
import { duration, number, repoName } from "./format.js";
import { badge, link, table, when } from "./parts.js";
import { html } from "./ui.js";

/** @type {(job: Job) => string} */
export const jobName = (job) => job.role || job.kind;

/** @type {(job: Job) => boolean} */
export const isUnfinished = (job) => job.state === "queued" || job.state === "running";

/** @type {(job: Job) => string} How long the latest attempt took, or has taken so far. */
export const timeTaken = (job) =>
  job.started_at ? duration((job.finished_at ? Date.parse(job.finished_at) : Date.now()) - Date.parse(job.started_at)) : "";

/** @type {(job: Job) => string} */
export function progressOf({ progress, role }) {
  if (!progress) return "";
  const stage = progress.stage === role ? "turn" : progress.stage;
  return progress.total ? `${stage} ${number(progress.done)} of ${number(progress.total)}` : stage;
}

/** @type {(job: Job) => string | undefined} Why a job stands where it does. */
export const reasonOf = (job) => job.waiting || progressOf(job) || job.outcome_reason || job.error || job.branch;

/** @type {Column<Job>[]} */
const columns = [
  ["Job", (job) => html`
    ${link(href("jobs", job.id), job.title || jobName(job))}
    <small class="below">${job.title && `${jobName(job)} · `}<code>${job.id}</code></small>`, "wrap"],
  ["Repo", (job) => link(href("repos", job.repo_id), repoName(job.repo)), "wrap"],
  ["State", (job) => badge(job.outcome || job.state)],
  ["Detail", reasonOf, "long"],
  ["Took", timeTaken, "number"],
  ["Submitted", (job) => when(job.created_at), "number"],
];

/** @type {(jobs: Job[], without?: string) => Child} */
export const jobTable = (jobs, without) => table(jobs, columns.filter(([title]) => title !== without), (job) => job.id);
