// The list of repos. The server searches and pages it.

/** @import {Child} from "../dom.js" */
/** @import {RepoActivity, RepoPage} from "../types.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { graphBadge, GraphStates, languagesOf } from "../graph_state.js";
import { jobName, repoLink } from "../job_table.js";
import { badge, card, empty, heading, pager, soft, table, when } from "../parts.js";

const pageSize = 25;

/** @type {(visit: Visit) => Page} */
export function reposPage(visit) {
  const search = visit.query.search ?? "";
  const offset = Number(visit.query.offset) || 0;
  const graphs = new GraphStates(visit);
  /** @type {RepoPage} */
  let page;

  /** @type {(repo: RepoActivity) => string} */
  function languages(repo) {
    const { graph } = graphs.of(repo.id);
    return graph ? languagesOf(graph).slice(0, 3).map(([name]) => name).join(", ") : "";
  }

  function list() {
    if (!page.repos.length) {
      return search || offset
        ? empty("No repo matches", "The search looks at paths, remotes and ids.")
        : empty("No repos yet", "Register one, and the fleet keeps its graph fresh.", "mars register --repo .");
    }
    return [
      table(page.repos, [
        ["Repo", (repo) => repoLink(repo.id, repo.path)],
        ["Path", (repo) => repo.remote || repo.path, "long"],
        ["Graph", (repo) => graphBadge(graphs.of(repo.id))],
        ["Languages", languages],
        ["Queued", (repo) => (repo.queued ? number(repo.queued) : soft(0)), "number"],
        ["Running", (repo) => (repo.running ? number(repo.running) : soft(0)), "number"],
        ["Last job", lastJob],
      ], (repo) => repo.id),
      pager(`${number(offset + 1)} to ${number(offset + page.repos.length)} of ${number(page.total)}`, [
        ["Previous", offset > 0 && href("repos", "", { search, offset: Math.max(0, offset - pageSize) })],
        ["Next", offset + pageSize < page.total && href("repos", "", { search, offset: offset + pageSize })],
      ]),
    ];
  }

  return {
    async load() {
      page = await get("/repos", { search: search.trim(), offset, limit: pageSize });
      graphs.update(page.repos);
    },
    view: () => [
      heading("Repos", null, h("input", {
        type: "search", placeholder: "Find a repo", "aria-label": "Find a repo", size: 30, value: search,
        oninput: (/** @type {{currentTarget: HTMLInputElement}} */ event) => location.replace(href("repos", "", { search: event.currentTarget.value })),
      })),
      card(list()),
    ],
  };
}

/** @type {(repo: RepoActivity) => Child} */
const lastJob = ({ last_job: job }) =>
  job ? [badge(job.state), " ", h("a", { href: href("jobs", job.id) }, jobName(job)), " ", soft(when(job.created_at))] : soft("none");
