// Recorded checks, of a repo or of one job.

/** @import {Check} from "./types.js" */
/** @import {Child} from "./ui.js" */
import { href } from "./address.js";
import { duration, shellWord } from "./format.js";
import { badge, link, table, when } from "./parts.js";

/** @type {(checks: Check[]) => Child} */
export const checkTable = (checks) =>
  table(checks, [
    ["Check", (check) => (check.job_id ? link(href("jobs", check.job_id), check.name) : check.name), "wrap"],
    ["Outcome", (check) => (check.passed ? badge("passed") : badge(`exit ${check.exit_code}`, "bad"))],
    ["Role", (check) => check.role, "wrap"],
    ["Command", (check) => check.command.map(shellWord).join(" "), "long"],
    ["Took", (check) => duration(check.duration_ms), "number"],
    ["Ran", (check) => when(check.time), "number"],
  ]);
