// The list of jobs. The server filters and pages it.

/** @import {Query} from "../address.js" */
/** @import {Job} from "../types.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { jobTable } from "../job_table.js";
import { card, choices, empty, heading, pager } from "../parts.js";

const pageSize = 50;

/** @type {[string, string][]} */
const states = [["", "Any state"], ["queued", "Queued"], ["running", "Running"], ["succeeded", "Succeeded"], ["failed", "Failed"], ["cancelled", "Cancelled"]];
/** @type {[string, string][]} */
const kinds = [["", "Any kind"], ["index", "Index"], ["role", "Role"], ["trial", "Trial"]];

/** @type {(visit: Visit) => Page} */
export function jobsPage(visit) {
  const { state = "", kind = "", repo, before } = visit.query;
  /** @type {(change: Query) => string} */
  const link = (change) => href("jobs", "", { state, kind, repo, ...change });
  /** @type {Job[]} One more than a page, to tell whether another follows. */
  let jobs;

  function list() {
    if (!jobs.length) {
      return state || kind || repo || before
        ? empty("No job matches", "Try another state or kind.")
        : empty("No jobs yet", "Submit one, and it appears here.", "mars jobs submit index --repo .");
    }
    const page = jobs.slice(0, pageSize);
    return [
      jobTable(page),
      pager(`${count(page.length, "job")}, newest first`, [
        ["Newest", !!before && link({})],
        ["Older", jobs.length > pageSize && link({ before: page[pageSize - 1].id })],
      ]),
    ];
  }

  return {
    async load() {
      jobs = await get("/jobs", { state, kind, repo, before, limit: pageSize + 1, results: "omit" });
    },
    view: () => [
      heading("Jobs",
        repo && ["Of ", h("a", { href: href("repos", repo) }, jobs[0]?.repo ?? repo), " · ", h("a", { href: link({ repo: "" }) }, "show every repo")],
        choices("State", states, state, (value) => link({ state: value })),
        choices("Kind", kinds, kind, (value) => link({ kind: value }))),
      card(list()),
    ],
  };
}
