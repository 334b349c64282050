// The impact of a change: a form that names it, then the tests with their reasons, the picture, the other repos and the other lists.
// The address holds the question, and both the form and the answer follow it.

/** @import {Address} from "../address.js" */
/** @import {Impact, Repo} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { command, form, select, submitButton, textArea, useForm } from "../actions.js";
import { go, href } from "../address.js";
import { orProblem, post } from "../api.js";
import { count, number, placeIn } from "../format.js";
import { useLive } from "../live.js";
import { card, code, empty, figures, footer, heading, inside, link, noRepos, note, panel, prose, soft, table, waiting } from "../parts.js";
import { repoOptions, useRepos } from "../repo_choice.js";
import { html, place, useMemo } from "../ui.js";
import { ImpactPicture } from "./impact_picture.js";
import { otherRepos } from "./impact_repos.js";

/** @type {Map<string, string>} A diff is too long for the address, which holds its key here instead. */
const pastedDiffs = new Map();

/** @type {(text: string) => string[]} */
const pathsIn = (text) => text.split(",").map((path) => path.trim()).filter(Boolean);

/**
 * @typedef {object} Way A way to name a change.
 * @property {string} id
 * @property {string} label
 * @property {string} [field]
 * @property {string} [example]
 * @property {(text: string) => object | false} request false if the text names nothing
 * @property {(text: string) => string} name
 */

/** @type {Way[]} */
const ways = [
  { id: "uncommitted", label: "Uncommitted changes", request: () => ({}), name: () => "the uncommitted changes" },
  {
    id: "base_ref", label: "Changes since a revision", field: "Revision", example: "main or HEAD~3",
    request: (text) => text.trim() !== "" && { base_ref: text.trim() }, name: (text) => `the changes since ${text.trim()}`,
  },
  {
    id: "paths", label: "Files or folders", field: "Paths, separated by commas", example: "src/app.py, lib",
    request: (text) => pathsIn(text).length > 0 && { paths: pathsIn(text) }, name: (text) => `a change to ${pathsIn(text).join(", ")}`,
  },
  {
    id: "diff", label: "A pasted diff", field: "Unified diff",
    request: (text) => text.trim() !== "" && { diff: text }, name: () => "the pasted diff",
  },
];

/** The longest that the server makes a list. */
const mostListed = 2000;

/** @type {(address: Address) => Child} */
export function ImpactPage({ query }) {
  const repos = useRepos();
  const top = heading("Impact", "The tests, docs and other repos that a change may affect, and why.");
  if (!repos.data) return [top, waiting(repos)];
  return [top, repos.data.length ? place(Question, { repos: repos.data, query }) : card(noRepos())];
}

/** @type {(props: {repos: Repo[], query: Address["query"]}) => Child} */
function Question({ repos, query }) {
  const options = repoOptions(repos);
  const repo = query.repo ?? repos[0].id;
  if (!options.some(([id]) => id === repo)) options.unshift([repo, repo]);
  const asked = ways.find(({ id }) => id === query.way);
  const text = (asked?.id === "diff" ? pastedDiffs.get(query.value ?? "") : query.value) ?? "";
  /** @type {Record<string, string>} Each way has a field of its own. */
  const first = { repo, way: (asked ?? ways[0]).id, ...Object.fromEntries(ways.map((way) => [way.id, way === asked ? text : ""])) };
  const [values, field] = useForm(first);
  const way = ways.find(({ id }) => id === values.way) ?? ways[0];

  function ask() {
    let value = values[way.id];
    if (way.id === "diff") pastedDiffs.set((value = Date.now().toString(36)), values.diff);
    go(href("impact", "", { repo: values.repo, way: way.id, value }));
  }

  function answer() {
    if (!asked) return card(empty("Pick a repo and a change", "You get the tests to run, each with the reason why it was selected."));
    const request = asked.request(text);
    if (!request) return card(empty("No change is named", `Fill in “${asked.field}”.`));
    const title = `Impact of ${asked.name(text)} in ${options.find(([id]) => id === repo)?.[1]}`;
    const showAll = query.all ? undefined : href("impact", "", { ...query, all: 1 });
    return place(Result, { repo, request: { ...request, all: repos.length > 1 }, title, showAll });
  }

  return [
    card(inside(form(ask,
      select("Repo", field("repo"), options, "grow"),
      select("Change", field("way"), ways.map(({ id, label }) => [id, label])),
      way.example && html`<label class="grow">${way.field}<input ...${field(way.id)} required placeholder=${way.example} /></label>`,
      way.id === "diff" && textArea(way.field ?? "", field("diff"), 8, "mono"),
      submitButton("Show the impact")))),
    answer(),
  ];
}

/** @type {(message: string) => Child} Puts the form's words in place of the names of the API's fields. */
const inFormWords = (message) =>
  prose(message.replace(/ Pass .*/, "").replace(/^Base_ref\b/, "The revision").replace(/\bbase_ref\b/g, "the revision"));

/** @type {(props: {repo: string, request: object, title: string, showAll?: string}) => Child} Asks again as the tree may change. */
function Result({ repo, request, title, showAll }) {
  const body = { ...request, limit: showAll ? undefined : mostListed };
  const live = useLive(`impact ${repo} ${JSON.stringify(body)}`,
    () => orProblem(/** @type {Promise<Impact>} */ (post(`/repos/${encodeURIComponent(repo)}/impact`, body))), () => 2000);
  const { value, problem } = live.data ?? {};
  const panels = useMemo(() => value && results(value, showAll), [value, showAll]);
  return [html`<h2 class="result">${title}</h2>`, live.data ? panels ?? note(inFormWords(problem ?? ""), "bad") : waiting(live)];
}

/** @type {(impact: Impact, showAll?: string) => Child} */
function results(impact, showAll) {
  if (!impact.changed_paths.length) return card(empty("No change to follow", impact.message?.replace(/ Pass .*/, "")));
  /** @type {(list: "changed_paths" | "symbols" | "files" | "tests" | "docs" | "repos") => string} */
  const total = (list) => number((impact[list]?.length ?? 0) + (impact.omitted?.[list] ?? 0));
  /** @type {(omitted: number | undefined) => Child} */
  const more = (omitted) => !!omitted && footer(`${count(omitted, "more item")} not shown. `, showAll
    ? link(showAll, "Show the rest")
    : prose(`A list ends at ${number(mostListed)}. The commands cover every test, and \`mars test --list\` names them all.`));
  /** @type {(list: string) => Child} */
  const rest = (list) => more(impact.omitted?.[list]);
  /** @type {[label: string, value: string][]} */
  const reached = (impact.fleet?.repos ?? 0) > 1 ? [["Other repos", total("repos")]] : [];
  /** @type {(title: string, list: "tests" | "docs" | "features" | "scenarios" | "tickets" | "files") => Child} */
  const hits = (title, list) => impact[list].length > 0 && panel(title, "the likeliest first",
    table(impact[list], [["Name", code, "wrap"], ["Why", (path) => soft(impact.evidence[path]), "wrap"]]), rest(list));
  return [
    impact.message && note(inFormWords(impact.message), "wait"),
    figures([
      ["Changed files", total("changed_paths")], ["Changed symbols", total("symbols")], ["Source files reached", total("files")],
      ["Test files", total("tests")], ["Docs", total("docs")], ...reached,
    ]),
    impact.commands.length > 0 && panel("Test commands", null, inside(impact.commands.map((text) => command(text))), rest("commands")),
    place(ImpactPicture, { impact }),
    hits("Tests", "tests"), otherRepos(impact, more),
    hits("Docs", "docs"), hits("Features", "features"), hits("Scenarios", "scenarios"), hits("Tickets", "tickets"),
    hits("Source files", "files"),
    panel("Changed files", null, inside(html`<ul>${impact.changed_paths.map((path) => html`<li>${code(path)}</li>`)}</ul>`),
      rest("changed_paths")),
    impact.symbols.length > 0 && panel("Changed symbols", null, table(impact.symbols, [
      ["Symbol", (symbol) => code(symbol.qualified_name), "wrap"],
      ["Kind", (symbol) => symbol.kind],
      ["Place", (symbol) => soft(`${placeIn(symbol.path, symbol.start_line)}${symbol.absent ? " (not in the tree)" : ""}`), "wrap"],
    ]), rest("symbols")),
  ];
}
