// One job: its task, what came of it and how to get the change, and then its trace.

/** @import {Address} from "../address.js" */
/** @import {Answer} from "../api.js" */
/** @import {Diff, Job, RoleResult, Spec, TraceEvent} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { ActionButton, form, submitButton, textArea, useAction, useForm, useMaySubmit } from "../actions.js";
import { go, href } from "../address.js";
import { get, orProblem, post } from "../api.js";
import { bytes, count, dollars, duration, number, repoName, words } from "../format.js";
import { isUnfinished, jobName, progressOf, timeTaken } from "../job_table.js";
import { useLive } from "../live.js";
import { badge, code, empty, facts, footer, heading, inside, link, note, panel, soft, split, waitingPage, when } from "../parts.js";
import { changePanel, patchView, splitPatch } from "../patch.js";
import { html, place, useMemo } from "../ui.js";
import { resultPanels } from "./job_result.js";
import { loadTrace, Trace } from "./job_trace.js";

/** @typedef {{job: Job, spec: Spec, events: TraceEvent[], diff?: Answer<Diff>}} Loaded */

/** @type {(path: string, last?: Loaded) => Promise<Loaded>} Fetches again only what can have changed. */
async function load(path, last) {
  /** @type {Job} */
  const job = await get(path);
  if (last && !isUnfinished(job) && job.finished_at === last.job.finished_at) return { ...last, job };
  // The trace is read after the job, so a job that shows as finished has all of its trace.
  const [spec, events, diff] = await Promise.all([
    last && isUnfinished(job) ? last.spec : get(`${path}/spec`),
    loadTrace(path, last?.events ?? []),
    job.head ? orProblem(get(`${path}/diff`)) : undefined,
  ]);
  return { job, spec, events, diff };
}

const cancelQuestion = { text: "Cancel this job? It stops at once, and can be retried later.", yes: "Yes, cancel it", no: "Keep the job" };

/** @type {(address: Address) => Child} */
export function JobPage({ id }) {
  const path = `/jobs/${id}`;
  const live = useLive(path, (/** @type {Loaded | undefined} */ last) => load(path, last));
  const action = useAction(`${live.data?.job.run} ${live.data?.job.finished_at}`, live.reload);
  const maySubmit = useMaySubmit();
  const diffView = useMemo(() => live.data?.diff && diffPanel(live.data.diff), [live.data?.diff]);
  if (!live.data) return waitingPage("Job", live);
  const { job, spec, events } = live.data;
  const unfinished = isUnfinished(job);
  const verb = unfinished ? "cancel" : "retry";
  const base = /** @type {Partial<RoleResult> | null} */ (job.result)?.verification?.base ?? job.commit ?? "";
  const continuation = maySubmit && !unfinished && job.kind === "role" && place(ContinueForm, { job });
  const asks = job.outcome === "needs_input";
  return [
    heading(`${jobName(job)} on ${repoName(job.repo)}`,
      html`<span id="state" role="status">${badge(job.outcome || job.state)}</span>${code(job.id)}
        ${job.progress && ` · ${progressOf(job)}`}`,
      maySubmit && job.state !== "succeeded" && place(ActionButton, {
        label: unfinished ? "Cancel job" : "Retry", question: unfinished ? cancelQuestion : undefined, busy: action.pending,
        act: () => action.run(`${verb} the job`, () => post(`${path}/${verb}`)),
      })),
    action.failure,
    job.waiting && note(`Waiting: ${job.waiting}`, "wait"),
    job.error && job.error !== job.outcome_reason && note(job.error, unfinished ? "wait" : "bad"),
    split([
      taskPanel(job, spec),
      resultPanels(job),
      asks && continuation,
      diffView,
      job.branch && changePanel({ root: job.repo, base, branch: job.branch, pullRequest: job.pull_request }),
      !asks && continuation,
      (job.kind === "role" || events.length > 0 || !job.result) && place(Trace, { events, unfinished }),
    ], [about(job), counters(job)]),
  ];
}

/** @type {(job: Job, spec: Spec) => Child} */
function taskPanel(job, { role, script }) {
  const task = role?.task || job.title || (role && "None was given, so the role takes the next ticket, or does its standing duty.");
  /** @type {(text: Child) => Child} */
  const box = (text) => html`<p class="said task" tabindex="0">${text}</p>`;
  return task && panel("Task", null, inside(
    box(script ? code(script.command) : task),
    role?.message && box([soft("Then it was told: "), role.message])));
}

/** @type {(diff: Answer<Diff>) => Child} */
function diffPanel({ value: diff, problem }) {
  if (!diff) return panel("Diff", null, empty("No diff to show", problem));
  if (!diff.files.length) return panel("Diff", null, empty("No file changed"));
  const patches = splitPatch(diff.patch);
  return panel("Diff", count(diff.files.length, "file"),
    patchView(diff.files.map((file, i) => ({ ...file, lines: patches[i]?.lines ?? ["Past the limit of 1 MiB."] }))),
    diff.truncated && footer("The diff is cut. For all of it: ", code(`git diff ${diff.base.slice(0, 12)} ${diff.head.slice(0, 12)}`)));
}

/** @type {(props: {job: Job}) => Child} */
function ContinueForm({ job }) {
  const [{ message }, field] = useForm({ message: "" });
  const action = useAction(message);
  const asks = job.outcome === "needs_input";
  async function send() {
    const next = await post("/jobs", { kind: "role", repo: job.repo_id, continues: job.id, role: { name: job.role, message } });
    go(href("jobs", next.id));
  }
  return panel(asks ? "Answer" : "Continue", "A new job goes on from this one's conversation and branch", inside(
    form(() => action.run(asks ? "send the answer" : "continue the job", send),
      textArea(asks ? `Your answer to the ${job.role}` : `What the ${job.role} should do next`, field("message"), 3),
      submitButton(asks ? "Send the answer" : "Continue the job", action.pending)),
    action.failure));
}

/** @type {(job: Job) => Child} */
function about(job) {
  const role = job.kind === "role" ? /** @type {RoleResult | null} */ (job.result) : null;
  const workflow = job.key?.match(/^(?:lifecycle|campaign|issue|pull-request|review)\/(\w+)\//)?.[1];
  return panel("About", null, inside(facts([
    ["Repo", link(href("repos", job.repo_id), job.repo)],
    ["Part of", workflow && link(href("workflows", workflow), "a workflow")],
    ["Continues", job.continues && link(href("jobs", job.continues), job.continues)],
    ["Submitted", when(job.created_at)],
    ["By", job.submitted_by],
    ["Cancelled by", job.cancelled_by],
    ["Took", timeTaken(job)],
    ["Cost", typeof job.cost_usd === "number" && dollars(job.cost_usd)],
    ["Worker", job.worker],
    ["Retried by hand", job.run > 1 && count(job.run - 1, "time")],
    ["Restarted after a fault", job.attempts > 1 && count(job.attempts - 1, "time")],
    ["Key", !workflow && job.key],
    ["From commit", job.commit && code(job.commit.slice(0, 12))],
    ["Branch", job.branch && code(job.branch)],
    ["Ticket", role?.ticket],
    ["Model", role?.model],
    ["Profile", role?.execution_profile],
    ["Trust", role?.trust],
    ["Code graph", role?.code_intel.mode],
    ["Ended by", role && (role.end_reason === "disposition" ? "the role itself" : words(role.end_reason))],
  ])));
}

/** The counters that have a name for users. The others are shown on request, under their own names. */
const counterNames = new Map([
  ["agent:llm_calls", "Model calls"], ["agent:tool_invocations", "Tool calls"], ["codeintel:tool_calls", "Of those, to the graph"],
  ["agent:prompt_tokens", "Tokens in"], ["agent:cached_tokens", "Of those, cached"], ["agent:completion_tokens", "Tokens out"],
]);

/** @type {(job: Job) => Child} */
function counters({ counters: all = {} }) {
  /** @type {(name: string) => string} */
  const format = (name) => (name.endsWith("_ms") ? duration : name.endsWith("_bytes") ? bytes : number)(all[name]);
  return Object.keys(all).length > 0 && panel("Counters", null, inside(
    facts([...counterNames].map(([name, label]) => [label, name in all && format(name)])),
    html`<details>
      <summary class="line">All, as ${code("mars metrics")} names them</summary>
      ${facts(Object.keys(all).map((name) => [name, format(name)]))}
    </details>`));
}
