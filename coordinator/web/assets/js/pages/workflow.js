// One workflow, role by role.

/** @import {Address} from "../address.js" */
/** @import {Job, Lifecycle, Repo, Workflow} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { ActionButton, button, useAction, useMaySubmit } from "../actions.js";
import { href, redirect } from "../address.js";
import { get, orProblem, post } from "../api.js";
import { dollars, sum, words } from "../format.js";
import { isUnfinished, jobName, reasonOf, timeTaken } from "../job_table.js";
import { useLive } from "../live.js";
import {
  badge, code, empty, facts, heading, inside, link, note, outsideLink, panel, said, soft, split, waitingPage, when,
} from "../parts.js";
import { changePanel } from "../patch.js";
import { html, place, useLayoutEffect } from "../ui.js";
import { workflowAddress, workflowBadge, workflowTitle } from "./workflows.js";

/**
 * @typedef {object} Loaded
 * @property {Workflow} workflow
 * @property {Job[]} jobs those that are still on record
 * @property {Repo} [repo]
 * @property {Workflow} [publisher] the workflow that opens a lifecycle's pull request
 */

/** @type {(id: string, last?: Loaded) => Promise<Loaded>} */
async function load(id, last) {
  /** @type {Workflow} */
  const workflow = await get(`/workflows/${id}`);
  if (workflow.kind === "campaign") return { workflow, jobs: [] };
  /** @type {(id: string) => Promise<Job | undefined>} Only a job that has succeeded can no longer change. */
  const job = async (id) => last?.jobs.find((j) => j.id === id && j.state === "succeeded") ?? (await orProblem(get(`/jobs/${id}`))).value;
  const [repo, [publisher], ...jobs] = await Promise.all([
    last?.repo ?? orProblem(get(`/repos/${workflow.repos[0]}/info`)).then(({ value }) => value),
    get("/workflows", { kind: "pull-request", key: workflow.id }),
    ...[workflow.detail?.job, ...workflow.jobs].flatMap((id) => (id ? [job(id)] : [])),
  ]);
  return { workflow, repo, publisher, jobs: jobs.filter((job) => !!job) };
}

const cancelQuestion = { text: "Cancel this workflow and its unfinished jobs? Its branch stays.", yes: "Yes, cancel it", no: "Keep it" };

/** @type {(address: Address) => Child} */
export function WorkflowPage({ id }) {
  const live = useLive(`workflow ${id}`, (/** @type {Loaded | undefined} */ last) => load(id, last));
  const action = useAction(live.data?.workflow.state, live.reload);
  const maySubmit = useMaySubmit();
  const campaign = live.data?.workflow.kind === "campaign" && workflowAddress(live.data.workflow);
  useLayoutEffect(() => void (campaign && redirect(campaign)), [campaign]);
  if (!live.data || campaign) return waitingPage("Workflow", live);
  const { workflow, jobs, repo, publisher } = live.data;
  const unfinished = workflow.state === "running" || workflow.state === "paused";
  const own = workflow.kind === "lifecycle" ? /** @type {Lifecycle} */ (workflow.detail) : undefined;
  const queue = (unfinished && (own ?? workflow.detail?.round)?.queue) || [];
  const pullRequest = workflow.url || publisher?.url;
  const awaited = workflow.detail?.lifecycle;
  const costs = jobs.flatMap((job) => job.cost_usd ?? []);
  const resume = () => post("/lifecycles", {
    repo: workflow.repos[0], goal: workflow.title, execution_profile: own?.settings?.execution_profile, limits: own?.settings?.limits,
  });
  return [
    heading(workflowTitle(workflow),
      html`<span id="state" role="status">${workflowBadge(workflow)}</span>${words(workflow.kind)} ${code(workflow.id)}`,
      maySubmit && own && workflow.state === "paused" && button("Resume", () => action.run("resume the workflow", resume), action.pending),
      maySubmit && unfinished && place(ActionButton, {
        label: "Cancel workflow", question: cancelQuestion, busy: action.pending,
        act: () => action.run("cancel the workflow", () => post(`/workflows/${id}/cancel`)),
      })),
    action.failure,
    workflow.error && note(`Its last step failed, and is being tried again: ${workflow.error}`, "wait"),
    split([
      workflow.title !== workflowTitle(workflow) && panel("Goal", null, inside(said(workflow.title))),
      workflow.reason && panel("Where it stands", null, inside(said(workflow.reason))),
      panel("Roles", null, jobs.length + queue.length ? steps(jobs, queue) : empty("No job of its own is on record")),
      own && repo && own.head !== own.base && changePanel({ root: repo.path, base: own.base, branch: own.branch, pullRequest }),
    ], [
      panel("About", null, inside(facts([
        ["Repo", repo && link(href("repos", repo.id), repo.name)],
        ["Pull request", pullRequest ? outsideLink(pullRequest) : publisher && link(workflowAddress(publisher), workflowBadge(publisher))],
        ["Publishes", awaited && link(href("workflows", awaited), "a lifecycle")],
        ["Started", when(workflow.created_at)],
        ["By", workflow.submitted_by],
        ["Cancelled by", workflow.cancelled_by],
        ["Known cost", costs.length > 0 && dollars(sum(costs))],
      ]))),
    ]),
  ];
}

/** @type {(jobs: Job[], queue: string[]) => Child} The queue starts with the role that is at work. */
function steps(jobs, queue) {
  const coming = queue.slice(jobs.some(isUnfinished) ? 1 : 0);
  return html`
    <ol class="steps">
      ${jobs.map((job) => html`
        <li key=${job.id}>
          <div class="row">${link(href("jobs", job.id), jobName(job))}${badge(job.outcome || job.state)}${soft(timeTaken(job))}</div>
          <p class="said soft">${reasonOf(job)}</p>
        </li>`)}
      ${coming.map((role) => html`<li><div class="row">${role}${badge("to come")}</div></li>`)}
    </ol>`;
}
