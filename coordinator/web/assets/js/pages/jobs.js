// The list of jobs. The server filters and pages it.

/** @import {Address} from "../address.js" */
/** @import {Child} from "../ui.js" */
import { select } from "../actions.js";
import { chosen, go, href } from "../address.js";
import { words } from "../format.js";
import { jobTable } from "../job_table.js";
import { usePagedList } from "../paged.js";
import { empty, heading, note } from "../parts.js";
import { repoOptions, useRepos } from "../repo_choice.js";
import { html, place } from "../ui.js";
import { NewTaskLink } from "./new_task.js";

/** @type {(names: string) => [value: string, text: string][]} */
const options = (names) => names.split(" ").map((name) => [name, words(name)]);

const known = {
  state: options("queued running succeeded failed cancelled"),
  outcome: options("verified unverified approved done no_work changes_requested needs_input tests_failed no_change failed"),
  kind: options("role script index record trial"),
};
const names = /** @type {(keyof typeof known)[]} */ (Object.keys(known));

/** @type {(address: Address) => Child} */
export function JobsPage({ query }) {
  const { repo = "", before } = query;
  /** @type {Record<string, string>} */
  const filters = { repo, ...Object.fromEntries(names.map((name) => [name, chosen(query[name], known[name])])) };
  const repos = repoOptions(useRepos().data ?? []);
  const list = usePagedList({
    noun: "job", filters, before, options: { results: "omit" }, rows: jobTable,
    none: before || Object.values(filters).some(Boolean)
      ? empty("No job matches", "Try other filters.")
      : empty("No jobs yet", "Submit one, and it appears here.", "mars jobs submit index --repo ."),
  });
  /** @type {(name: string, choices: [string, string][]) => Child} */
  const filter = (name, choices) => select(name[0].toUpperCase() + name.slice(1), {
    name, value: filters[name], onInput: (event) => go(href("jobs", "", { ...filters, [name]: event.currentTarget.value })),
  }, [["", "any"], ...choices]);
  return [
    heading("Jobs", null, place(NewTaskLink, { repo })),
    html`<div class="filters">
      ${filter("repo", !repo || repos.some(([id]) => id === repo) ? repos : [[repo, repo], ...repos])}
      ${names.map((name) => filter(name, known[name]))}
    </div>`,
    names.map((name) => query[name] && !filters[name] && note(`No ${name} is called “${query[name]}”, so that filter is off.`, "wait")),
    list,
  ];
}
