// Jobs in a list, and the words for one job.

/** @import {View} from "./dom.js" */
/** @import {Column} from "./parts.js" */
/** @import {Job} from "./types.js" */
import { href } from "./address.js";
import { h } from "./dom.js";
import { baseName, duration, number } from "./format.js";
import { badge, table, when } from "./parts.js";

/** @type {(job: Job) => string} */
export const jobName = (job) => job.role || job.kind;

/** @type {(job: Job) => boolean} */
export const isUnfinished = (job) => job.state === "queued" || job.state === "running";

/** @type {(job: Job) => string} How long the latest attempt took, or has taken so far. */
export const timeTaken = (job) =>
  job.started_at ? duration((job.finished_at ? Date.parse(job.finished_at) : Date.now()) - Date.parse(job.started_at)) : "";

/** @type {(job: Job) => string} */
export const progressOf = ({ progress, role }) =>
  progress ? `${progress.stage === role ? "turn" : progress.stage}${progress.total ? ` ${number(progress.done)} of ${number(progress.total)}` : ""}` : "";

/** @type {(id: string, path: string) => View} */
export const repoLink = (id, path) => h("a", { href: href("repos", id), title: path }, h("span.clip", null, baseName(path)));

/** @type {Column<Job>[]} */
const columns = [
  ["Job", (job) => h("a", { href: href("jobs", job.id) }, h("span.clip", null, jobName(job), " ", h("code.soft", null, job.id)))],
  ["Repo", (job) => repoLink(job.repo_id, job.repo)],
  ["State", (job) => badge(job.outcome || job.state)],
  ["Detail", (job) => job.waiting || progressOf(job) || job.outcome_reason || job.error || job.branch, "long"],
  ["Took", timeTaken, "number"],
  ["Submitted", (job) => when(job.created_at), "number"],
];

/** @type {(jobs: Job[], without?: string) => View} */
export const jobTable = (jobs, without) => table(jobs, columns.filter(([title]) => title !== without), (job) => job.id);
