// One repo: its graph with what that leaves unread, its roles, its checks, and its jobs with the graph against those without.

/** @import {Address} from "../address.js" */
/** @import {Measure} from "../comparison.js" */
/** @import {Graph, Job, RepoDetail, Role, Usage, UsageGroup} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { button, useAction, useMaySubmit } from "../actions.js";
import { href } from "../address.js";
import { get, post } from "../api.js";
import { checkTable } from "../checks.js";
import { comparison } from "../comparison.js";
import { bytes, count, duration, number, percent, repoName, sum } from "../format.js";
import { commonestFirst, graphBadge, skippedPanel, useGraph } from "../graph_state.js";
import { isUnfinished, jobTable } from "../job_table.js";
import { useLive } from "../live.js";
import { empty, figures, footer, heading, link, note, panel, prose, share, soft, split, table, waitingPage } from "../parts.js";
import { place } from "../ui.js";
import { NewTaskLink } from "./new_task.js";

/** @type {(address: Address) => Child} */
export function RepoPage({ id }) {
  const live = useLive(`repo ${id}`, async () => {
    /** @type {RepoDetail} */
    const repo = await get(`/repos/${id}`);
    return { repo, jobs: /** @type {Job[]} */ (await get("/jobs", { repo: repo.id, limit: 8, results: "omit" })) };
  });
  return live.data ? place(Repo, { ...live.data, reload: live.reload }) : waitingPage("Repo", live);
}

/** @type {(props: {repo: RepoDetail, jobs: Job[], reload: () => void}) => Child} */
function Repo({ repo, jobs, reload }) {
  const answer = useGraph(repo.id, jobs[0]);
  const graph = answer?.value;
  const action = useAction(graph?.status, reload);
  const maySubmit = useMaySubmit();
  const indexing = action.pending || jobs.some((job) => job.kind === "index" && isUnfinished(job));
  const refresh = () => action.run("refresh the graph", () => post(`/repos/${repo.id}/index`));
  const registration = repo.registered ? (repo.schedules ? "registered, with schedules" : "registered") : "not registered";
  return [
    heading(repoName(repo.remote ? repo.name : repo.path), `${repo.remote || repo.path} · ${registration}`,
      maySubmit && graph && graph.status !== "fresh" && button(indexing ? "Refreshing…" : "Refresh the graph", refresh, indexing),
      link(href("impact", "", { repo: repo.id }), "See a change's impact", "button"),
      place(NewTaskLink, { repo: repo.id })),
    action.failure,
    answer?.problem && note(prose(answer.problem), "bad"),
    graph?.partial && note(prose(whatIsUnread(graph)), "wait"),
    repo.roles_problem && note(prose(repo.roles_problem), "wait"),
    figures([
      ["Graph", graphBadge(answer), graph?.status === "stale" && graph.stale_files > 0 && `${count(graph.stale_files, "file")} behind`],
      ["Files read", graph ? number(graph.files) : "–"],
      ["Symbols", graph ? number(graph.symbols) : "–"],
      ["References", graph ? number(graph.edges) : "–"],
    ]),
    split([rolesPanel(repo.roles), usagePanel(repo.usage)], [graph && languagesPanel(graph), graph && unreadPanel(graph)]),
    !!graph?.skipped.length && skippedPanel(graph.skipped, graph.skipped_omitted),
    panel("Checks", null, repo.checks.length
      ? checkTable(repo.checks)
      : empty("No checks recorded", "A check is a command whose outcome counts in a role's score.",
        "mars checks run --name tests -- go test ./...")),
    panel("Latest jobs", jobs.length > 0 && link(href("jobs", "", { repo: repo.id }), "All jobs"),
      jobs.length ? jobTable(jobs, "Repo") : empty("No jobs yet")),
  ];
}

/** @type {(graph: Graph) => string} */
function whatIsUnread(graph) {
  const [unread, skipped] = [sum(Object.values(graph.unread ?? {})), graph.skipped.length + graph.skipped_omitted];
  const gaps = [
    unread > 0 && `${count(unread, "source file")} in a language that mars does not read`,
    skipped > 0 && `${count(skipped, "file")} left out for the reasons below`,
  ].filter(Boolean);
  return gaps.length ? `The graph lacks ${gaps.join(", and ")}. Searches do not find what is in them.` : graph.message ?? "";
}

/** @type {(graph: Graph) => Child} The rows add up to the files that were read. */
function languagesPanel(graph) {
  const rows = commonestFirst(graph.languages);
  const config = graph.files - sum(rows.map(([, files]) => files));
  if (config > 0) rows.push(["configuration", config]);
  return panel("Languages", null, rows.length
    ? table(rows, [
      ["Language", ([name]) => name],
      ["Share", ([, files]) => share(files / graph.files, "busy")],
      ["Files", ([, files]) => number(files), "number"],
    ])
    : empty("No files indexed"));
}

/** @type {(graph: Graph) => Child} */
function unreadPanel(graph) {
  const unread = commonestFirst(graph.unread);
  return unread.length > 0 && panel("Not read", null,
    table(unread, [["Language", ([name]) => name], ["Files", ([, files]) => number(files), "number"]]),
    footer("A change to one of these files selects all the tests of its project."));
}

/** @type {Record<string, string>} */
const trustSources = { default: "by default", stored: "set by hand", manifest: "lowered by the repo" };

/** @type {(roles: Role[]) => Child} */
const rolesPanel = (roles) =>
  panel("Roles", "scores cover 30 days", table(roles, [
    ["Role", (role) => role.name, "wrap"],
    ["Trust", (role) => role.trust],
    ["Why", (role) => [trustSources[role.trust_source], role.trust_reason && `: ${role.trust_reason}`], "long"],
    ["Good outcomes", ({ good, bad }) => (good + bad ? share(good / (good + bad), "good", `${good} of ${good + bad}`) : soft("none yet"))],
  ], (role) => role.name));

/** @type {(usage: Usage) => Child} */
function usagePanel({ window_days: days, with_graph: on, without_graph: off, unused_graph_jobs: unused }) {
  const title = "Graph on against off";
  if (!on.jobs && !off.jobs) {
    return panel(title, null, empty("No role jobs yet", "Run some with the graph and some with `--code-intel false` to compare them here."));
  }
  /** @type {(label: string, value: (group: UsageGroup) => number, format: (n: number) => string) => Measure} */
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
    footer("The two groups ran different tasks, so a gap is a lead and no proof.",
      unused > 0 && ` ${count(unused, "job")} had the context and called no graph tool.`));
}
