// The list of workflows: lifecycles, issues, pull requests, reviews and campaigns.

/** @import {Address} from "../address.js" */
/** @import {Workflow} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { chosen, href } from "../address.js";
import { words } from "../format.js";
import { usePagedList } from "../paged.js";
import { badge, choices, empty, heading, link, table, when } from "../parts.js";
import { place } from "../ui.js";
import { NewTaskLink } from "./new_task.js";

/** @type {[string, string][]} */
const states = [["", "All"], ["running", "Running"], ["paused", "Paused"], ["succeeded", "Succeeded"], ["failed", "Failed"]];

/** @type {(workflow: Workflow) => Child} A paused or cancelled workflow keeps the status that it had, so its state is shown. */
export const workflowBadge = ({ state, status }) => badge(state === "paused" || state === "cancelled" ? state : status || state);

/** @type {(workflow: Workflow) => string} */
export const workflowAddress = ({ kind, key, id }) => (kind === "campaign" ? href("campaigns", key) : href("workflows", id));

/** @type {(workflow: Workflow) => string} */
export const workflowTitle = ({ title }) => title.split("\n")[0].replace(/^(.{120}).+/u, "$1…");

/** @type {(workflows: Workflow[]) => Child} */
export const workflowTable = (workflows) =>
  table(workflows, [
    ["Workflow", (workflow) => link(workflowAddress(workflow), workflowTitle(workflow)), "wrap"],
    ["Kind", (workflow) => words(workflow.kind)],
    ["State", workflowBadge],
    ["Detail", (workflow) => workflow.error || workflow.reason, "long"],
    ["By", (workflow) => workflow.submitted_by],
    ["Started", (workflow) => when(workflow.created_at), "number"],
  ], (workflow) => workflow.id);

/** @type {(address: Address) => Child} */
export function WorkflowsPage({ query }) {
  const state = chosen(query.state, states);
  return [
    heading("Workflows", "Work that takes several jobs, such as a goal that goes from role to role.",
      choices("State", states, state, (value) => href("workflows", "", { state: value })), place(NewTaskLink, {})),
    usePagedList({
      noun: "workflow", filters: { state }, before: query.before, rows: workflowTable,
      none: state ? empty("No workflow matches") : empty("No workflows yet", "A task that is given to a lifecycle appears here."),
    }),
  ];
}
