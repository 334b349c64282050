// Submitting a task: to one role as a job, or to role after role as a lifecycle.

/** @import {Address} from "../address.js" */
/** @import {Repo, RepoDetail, Status} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { form, select, submitButton, textArea, useAction, useForm, useMaySubmit } from "../actions.js";
import { go, href } from "../address.js";
import { get, post } from "../api.js";
import { useConnection, useLive } from "../live.js";
import { card, empty, heading, inside, link, noRepos, note, prose, waiting } from "../parts.js";
import { repoOptions, useRepos } from "../repo_choice.js";
import { html, place, useState } from "../ui.js";

/** @type {(props: {repo?: string}) => Child} */
export const NewTaskLink = ({ repo }) => useMaySubmit() && link(href("new-task", "", { repo }), "New task", "button primary");

/** @type {(title: string, subtitle: string, view: (repos: Repo[]) => Child) => Child} A page that starts work in repos. */
export function useStartPage(title, subtitle, view) {
  const repos = useRepos();
  const { caller } = useConnection();
  function content() {
    if (!repos.data || !caller) return waiting(repos);
    if (caller.rights === "read") return card(empty("Your token can only read", "Ask an admin for one with the right `submit`."));
    return repos.data.length ? view(repos.data) : card(noRepos());
  }
  return [heading(title, subtitle), content()];
}

/** @type {(address: Address) => Child} */
export const NewTaskPage = ({ query }) =>
  useStartPage("New task", "The work is done in a private clone, and comes back as a branch.", (repos) =>
    place(TaskForm, { repos, first: repos.find(({ id }) => id === query.repo) ?? repos[0] }));

/** @type {(props: {repos: Repo[], first: Repo}) => Child} */
function TaskForm({ repos, first }) {
  const [values, field] = useForm({ repo: first.id, role: "", task: "", result: "branch", cost: "" });
  const { repo, task } = values;
  const roles = useLive(`roles ${repo}`, () => /** @type {Promise<RepoDetail>} */ (get(`/repos/${repo}`)), () => 30_000).data?.roles;
  const profile = useLive("status", () => /** @type {Promise<Status>} */ (get("/status")), () => 30_000).data?.execution_profile;
  const asked = JSON.stringify(values);
  const action = useAction(asked);
  const [warning, setWarning] = useState({ asked: "", notes: /** @type {string[]} */ ([]) });
  const warned = warning.asked === asked;

  async function start() {
    const shared = { repo, pull_request: values.result === "pull" };
    const limits = { name: values.role, max_cost_usd: Number(values.cost) };
    if (values.role) return go(href("jobs", (await post("/jobs", { ...shared, kind: "role", role: { ...limits, task } })).id));
    const request = { ...shared, goal: task, limits };
    if (!warned) {
      const { notes } = await post("/lifecycles", { ...request, dry_run: true });
      if (notes) return setWarning({ asked, notes });
    }
    go(href("workflows", (await post("/lifecycles", request)).workflow.id));
  }

  /** @type {[string, string][]} */
  const doers = (roles ?? []).map(({ name, trust }) => [name, `${name} alone${trust === "observer" ? " (cannot edit)" : ""}`]);
  return [
    profile === "observer" && note("This server runs under the observer profile, so roles read and plan, and change nothing.", "wait"),
    card(inside(form(() => action.run("start the task", start),
      select("Repo", field("repo"), repoOptions(repos), "grow"),
      select("Who does it", field("role"), [["", "A lifecycle: plan, build, check"], ...doers], "grow"),
      textArea("Task", field("task"), 6),
      select("Result", field("result"), [["branch", "A branch"], ["pull", "A pull request"]]),
      html`<label>Cost limit in dollars<input ...${field("cost")} type="number" min="0.01" step="any" placeholder="none" /></label>`,
      submitButton(warned ? "Start anyway" : "Start", action.pending)))),
    warned && note(prose(warning.notes.join("\n")), "wait"),
    action.failure,
  ];
}
