// The list of campaigns, and the form that starts one.

/** @import {Repo} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { form, select, submitButton, textArea, useAction, useForm, useMaySubmit } from "../actions.js";
import { go, href } from "../address.js";
import { get, post } from "../api.js";
import { count } from "../format.js";
import { useLive } from "../live.js";
import { card, empty, heading, inside, link, waiting } from "../parts.js";
import { repoOptions } from "../repo_choice.js";
import { html, place } from "../ui.js";
import { useStartPage } from "./new_task.js";
import { workflowTable } from "./workflows.js";

const about = "One change in many repos. Nothing is pushed until you publish it.";

/** @returns {Child} */
export function CampaignsPage() {
  const live = useLive("campaigns", () => get("/workflows", { kind: "campaign", limit: 1000 }));
  return [
    heading("Campaigns", about, useMaySubmit() && link(href("new-campaign"), "New campaign", "button primary")),
    live.data ? card(live.data.length ? workflowTable(live.data) : empty("No campaigns yet")) : waiting(live),
  ];
}

/** @returns {Child} */
export const NewCampaignPage = () => useStartPage("New campaign", about, (repos) => place(CampaignForm, { repos }));

/** @type {(props: {repos: Repo[]}) => Child} */
function CampaignForm({ repos }) {
  const [values, field] = useForm({ name: "", where: `repo:${repos[0].id}`, way: "script", text: "", message: "" });
  const action = useAction(JSON.stringify(values));
  const registered = repos.filter((repo) => repo.registered);
  const groups = [...new Set(registered.flatMap((repo) => repo.groups ?? []))].sort();
  const places = /** @type {[string, string][]} */ ([
    ["all:", `All that are registered (${count(registered.length, "repo")})`],
    ...groups.map((group) => [`group:${group}`, `The group ${group}`]),
    ...repoOptions(repos).map(([id, text]) => [`repo:${id}`, text]),
  ]);

  async function start() {
    const name = values.name.trim();
    // For a name that is taken, the API would replace that campaign's change.
    if ((await get("/workflows", { kind: "campaign", key: name })).length) throw new Error(`A campaign named ${name} exists already.`);
    const [sort, value] = values.where.split(/:(.*)/s);
    const where = { all: { all: true }, group: { group: value }, repo: { repos: [value] } }[sort];
    await post("/campaigns", { name, ...where, [values.way]: values.text, message: values.message });
    go(href("campaigns", name));
  }

  const isScript = values.way === "script";
  return [
    card(inside(form(() => action.run("start the campaign", start),
      html`<label class="grow">Name<input ...${field("name")} required placeholder="bump-go" /></label>`,
      select("Repos", field("where"), places, "grow"),
      select("Change", field("way"), [["script", "A shell script"], ["task", "A task for the engineer"]]),
      textArea(isScript ? "Script, run in the root of each clone" : "Task", field("text"), 5, isScript ? "mono" : undefined),
      html`<label class="grow">Title of each commit and pull request<input ...${field("message")} required /></label>`,
      submitButton("Run it", action.pending)))),
    action.failure,
  ];
}
