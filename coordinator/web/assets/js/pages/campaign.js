// One campaign: where each repo stands, the change that publishing would push, and the button that publishes it.

/** @import {Address} from "../address.js" */
/** @import {Campaign, CampaignRepo} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { ActionButton, button, useAction, useMaySubmit } from "../actions.js";
import { href } from "../address.js";
import { get, orProblem, post } from "../api.js";
import { count, dollars } from "../format.js";
import { useLive } from "../live.js";
import {
  badge, empty, facts, footer, heading, inside, link, outsideLink, panel, said, table, textBox, waiting, waitingPage,
} from "../parts.js";
import { patchView, splitPatch } from "../patch.js";
import { html, place, useMemo, useState } from "../ui.js";

/** @type {(campaign: Campaign) => boolean} */
const isAtWork = ({ status }) => status === "running" || status === "publishing";

/** @type {(repo: CampaignRepo) => boolean} */
const isUnpublished = ({ state }) => state === "ready" || state === "refused";

/** Each load asks the forge about every open pull request, so an idle campaign waits this long for each. */
const pausePerPull = 5000;

/** The first few previews start open. */
const mostOpen = 3;

/** @type {(address: Address) => Child} */
export function CampaignPage({ id }) {
  const path = `/campaigns/${id}`;
  const live = useLive(path, () => /** @type {Promise<Campaign>} */ (get(path)),
    (campaign) => 1000 + (isAtWork(campaign) ? 0 : pausePerPull * campaign.repos.filter(({ state }) => state === "open").length));
  const action = useAction(live.data?.status, live.reload);
  const maySubmit = useMaySubmit();
  const campaign = live.data;
  if (!campaign) return waitingPage("Campaign", live);
  const unpublished = campaign.repos.filter(isUnpublished);
  const atWork = isAtWork(campaign);
  const pushes = `Push the branch mars/${campaign.name} to ${count(unpublished.length, "repo")}, and open a pull request in each?`;
  const controls = [
    !atWork && campaign.repos.some(({ state }) => state === "failed") && button("Retry the failed repos",
      () => action.run("retry the campaign", () => post("/campaigns", { name: campaign.name })), action.pending),
    !atWork && unpublished.length > 0 && place(ActionButton, {
      label: "Publish", style: "primary", busy: action.pending, question: { text: pushes, yes: "Yes, publish", no: "Not yet" },
      act: () => action.run("publish the campaign", () => post(`${path}/publish`)),
    }),
    atWork && place(ActionButton, {
      label: "Cancel campaign", busy: action.pending,
      question: { text: "End this campaign's jobs? Its branches and pull requests stay.", yes: "Yes, cancel it", no: "Keep it" },
      act: () => action.run("cancel the campaign", () => post(`${path}/cancel`)),
    }),
  ];
  return [
    heading(campaign.name, html`<span id="state" role="status">${badge(campaign.status)}</span>${campaign.reason}`, maySubmit && controls),
    action.failure,
    panel("Change", campaign.script ? "a script" : "a task", inside(
      campaign.message && said(campaign.message),
      textBox(campaign.script || campaign.task || ""),
      typeof campaign.cost_usd === "number" && facts([["Cost", dollars(campaign.cost_usd)]]))),
    panel("Repos", null, table(campaign.repos, [
      ["Repo", (repo) => link(href("repos", repo.repo_id), repo.repo), "wrap"],
      ["State", (repo) => badge(repo.state)],
      ["Outcome", (repo) => repo.outcome && badge(repo.outcome)],
      ["Detail", (repo) => repo.error || repo.reason, "long"],
      ["Job", (repo) => repo.job && link(href("jobs", repo.job), "its job")],
      ["Pull request", (repo) => repo.pull_request && outsideLink(repo.pull_request, `#${repo.pull_request.split("/").at(-1)}`)],
    ], (repo) => repo.repo_id)),
    unpublished.length > 0 && panel("Preview", "what publishing would push",
      unpublished.map((repo, i) => place(Preview, { key: repo.job, path, repo, startsOpen: i < mostOpen }))),
  ];
}

/** @type {(props: {path: string, repo: CampaignRepo, startsOpen: boolean}) => Child} Fetches a repo's patch once it is opened. */
function Preview({ path, repo, startsOpen }) {
  const [open, setOpen] = useState(startsOpen);
  return html`
    <details class="file" open=${open} onToggle=${(/** @type {ToggleEvent} */ event) => setOpen(event.newState === "open")}>
      <summary class="line"><b>${repo.repo}</b>${badge(repo.outcome)}</summary>
      ${open && html`<div class="preview">${place(RepoPatch, { path, repo })}</div>`}
    </details>`;
}

/** @type {(props: {path: string, repo: CampaignRepo}) => Child} */
function RepoPatch({ path, repo }) {
  const live = useLive(`${path} ${repo.job}`,
    () => orProblem(/** @type {Promise<{patch: string, cut?: boolean}>} */ (get(`${path}/diff`, { repo: repo.repo_id }))), () => 30_000);
  const { value, problem } = live.data ?? {};
  const files = useMemo(() => value && patchView(splitPatch(value.patch)), [value?.patch]);
  if (!live.data) return waiting(live);
  return value ? [files, value.cut && footer("The patch is cut at 1 MiB. Its branch has all of it.")] : empty("No preview", problem);
}
