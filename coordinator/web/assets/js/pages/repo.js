// One repo: its graph, its roles, its checks, and its jobs with the graph against those without.

/** @import {Child} from "../dom.js" */
/** @import {Graph, Job, RepoDetail, Role, Usage, UsageGroup} from "../types.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get, post } from "../api.js";
import { sum } from "../chart.js";
import { checkTable } from "../checks.js";
import { comparison } from "../comparison.js";
import { h } from "../dom.js";
import { baseName, bytes, count, duration, number, percent } from "../format.js";
import { graphBadge, GraphStates, languagesOf, skippedPanel } from "../graph_state.js";
import { jobTable } from "../job_table.js";
import { empty, figures, heading, note, panel, prose, share, soft, table } from "../parts.js";

/** @type {(visit: Visit) => Page} */
export function repoPage(visit) {
  const path = `/repos/${visit.id}`;
  const graphs = new GraphStates(visit);
  /** @type {RepoDetail} */ let repo;
  /** @type {Job[]} */ let jobs;

  function view() {
    const { graph, problem } = graphs.of(repo.id);
    const registration = repo.registered ? (repo.schedules ? "registered, with schedules" : "registered") : "not registered";
    return [
      heading(baseName(repo.path), `${repo.remote || repo.path} · ${registration}`,
        graph && graph.status !== "fresh" && h("button", { onclick: () => visit.act(() => post(`${path}/index`)) }, "Refresh the graph"),
        h("a.button", { href: href("impact", "", { repo: repo.id }) }, "See a change's impact")),
      problem && note(prose(problem), "bad"),
      repo.roles_problem && note(prose(repo.roles_problem), "wait"),
      figures([
        ["Graph", graphBadge({ graph, problem }), graph?.status === "stale" && graph.stale_files > 0 && `${count(graph.stale_files, "file")} behind`],
        ["Files", graph ? number(graph.files) : "–"],
        ["Symbols", graph ? number(graph.symbols) : "–"],
        ["Edges", graph ? number(graph.edges) : "–"],
      ]),
      h("div.split", null,
        h("div.stack", null, rolesPanel(repo.roles), usagePanel(repo.usage)),
        h("div.stack", null, languagesPanel(graph), unreadPanel(graph))),
      panel("Checks", null, repo.checks.length
        ? checkTable(repo.checks)
        : empty("No checks recorded", "A check is a command whose outcome counts in a role's score.", "mars checks run --name tests -- go test ./...")),
      panel("Latest jobs", jobs.length > 0 && h("a", { href: href("jobs", "", { repo: repo.id }) }, "All jobs"),
        jobs.length ? jobTable(jobs, "Repo") : empty("No jobs yet")),
      !!graph?.skipped.length && skippedPanel(graph.skipped, graph.skipped_omitted),
    ];
  }

  return {
    async load() {
      [repo, jobs] = await Promise.all([get(path), get("/jobs", { repo: visit.id, limit: 8, results: "omit" })]);
      graphs.update([{ id: repo.id, last_job: jobs[0] }]);
    },
    view,
  };
}

/** @type {(graph: Graph | undefined) => Child} */
function languagesPanel(graph) {
  const languages = graph ? languagesOf(graph) : [];
  const total = sum(languages.map(([, files]) => files));
  return panel("Languages", null, languages.length
    ? table(languages, [["Language", ([name]) => name], ["Share", ([, files]) => share(files / total, "busy")], ["Files", ([, files]) => number(files), "number"]])
    : empty("No files indexed"));
}

/** @type {(graph: Graph | undefined) => Child} */
function unreadPanel(graph) {
  const unread = Object.entries(graph?.unread ?? {}).sort(([, a], [, b]) => b - a);
  return unread.length > 0 && panel("Not read", "A change here runs its whole project's tests",
    table(unread, [["Language", ([name]) => name], ["Files", ([, files]) => number(files), "number"]]));
}

/** @type {(roles: Role[]) => Child} */
const rolesPanel = (roles) =>
  panel("Roles", "scores cover 30 days", table(roles, [
    ["Role", (role) => h("span.clip", null, role.name)],
    ["Trust", (role) => [role.trust, " ", soft(`(${role.trust_source})`)]],
    ["Reason", (role) => role.trust_reason, "long"],
    ["Score", ({ good, bad }) => (good + bad ? share(good / (good + bad), "good") : soft("none yet"))],
    ["Good", (role) => number(role.good), "number"],
    ["Bad", (role) => number(role.bad), "number"],
  ], (role) => role.name));

/** @type {(usage: Usage) => Child} */
function usagePanel({ window_days: days, with_graph: on, without_graph: off, unused_graph_jobs: unused }) {
  const title = "Graph on against off";
  if (!on.jobs && !off.jobs) {
    return panel(title, null, empty("No role jobs yet", "Run some with the graph and some with `--code-intel false` to compare them here."));
  }
  /** @type {(label: string, value: (group: UsageGroup) => number, format: (n: number) => string) => import("../comparison.js").Measure} */
  const measure = (label, value, format) => [label, off.jobs ? value(off) : null, on.jobs ? value(on) : null, format];
  return panel(title, `means per role job, over ${days} days`,
    comparison([`Off (${count(off.jobs, "job")})`, `On (${count(on.jobs, "job")})`], [
      measure("Succeeded", (group) => group.succeeded / group.jobs, percent),
      measure("Tokens", (group) => group.token_estimate, number),
      measure("Model calls", (group) => group.llm_calls, number),
      measure("Graph tool calls", (group) => group.codeintel_tool_calls, number),
      measure("Broad searches and reads", (group) => group.broad_exploration_calls, number),
      measure("Their output", (group) => group.broad_exploration_bytes, bytes),
      measure("Time", (group) => group.wall_ms, duration),
    ]),
    h("footer", null, "The two groups ran different tasks, so a gap is a lead and no proof.",
      unused > 0 && ` ${count(unused, "job")} had the context and called no graph tool.`));
}
