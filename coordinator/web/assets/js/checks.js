// Recorded checks, of a repo or of one job.

/** @import {View} from "./dom.js" */
/** @import {Check} from "./types.js" */
import { href } from "./address.js";
import { h } from "./dom.js";
import { duration } from "./format.js";
import { badge, table, when } from "./parts.js";

/** @type {(word: string) => string} */
const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @type {(checks: Check[]) => View} */
export const checkTable = (checks) =>
  table(checks, [
    ["Check", (check) => h("span.clip", null, check.job_id ? h("a", { href: href("jobs", check.job_id) }, check.name) : check.name)],
    ["Outcome", (check) => (check.passed ? badge("passed") : badge(`exit ${check.exit_code}`, "bad"))],
    ["Role", (check) => check.role],
    ["Command", (check) => check.command.map(shellWord).join(" "), "long"],
    ["Took", (check) => duration(check.duration_ms), "number"],
    ["Ran", (check) => when(check.time), "number"],
  ]);
