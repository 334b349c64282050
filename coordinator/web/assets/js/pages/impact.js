// The impact of a change: a form that names it, then the picture and the lists.

/** @import {Child} from "../dom.js" */
/** @import {Impact, Repo, RepoPage} from "../types.js" */
/** @import {Page, Visit} from "../visit.js" */
import { href } from "../address.js";
import { get, ping, post } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { card, empty, figures, heading, inside, note, panel, prose, soft, table } from "../parts.js";
import { impactPicture } from "./impact_picture.js";

/** The ways to name a change. */
const ways = [
  { id: "uncommitted", label: "Uncommitted changes" },
  { id: "base_ref", label: "Changes since a revision", field: "Revision", example: "main or HEAD~3" },
  { id: "paths", label: "Files or folders", field: "Paths, separated by commas", example: "src/app.py, lib" },
  { id: "diff", label: "A pasted diff", field: "Unified diff" },
];

/** A diff is too long for the address. */
let pastedDiff = "";

/** @type {(visit: Visit) => Page} */
export function impactPage(visit) {
  const { repo: repoID, way: askedWay, value = "" } = visit.query;
  let way = ways.find(({ id }) => id === askedWay) ?? ways[0];
  /** @type {Repo[] | undefined} */ let repos;
  /** @type {(() => Child) | undefined} */ let answer;

  async function ask() {
    const change = { base_ref: { base_ref: value.trim() }, paths: { paths: value.split(",") }, diff: { diff: pastedDiff } }[way.id] ?? {};
    answer = () => card(empty("Following the graph…"));
    answer = await post(`/repos/${encodeURIComponent(repoID ?? "")}/impact`, change).then(
      (impact) => results(impact, visit.render),
      (error) => () => note(prose(error.message), "bad"));
    visit.render();
  }

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function submit(event) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    pastedDiff = String(form.get("diff") ?? pastedDiff);
    const target = href("impact", "", { repo: String(form.get("repo")), way: way.id, value: String(form.get("value") ?? "") });
    if (target === location.hash) dispatchEvent(new Event("hashchange"));
    else location.hash = target;
  }

  /** @param {{currentTarget: HTMLSelectElement}} event */
  function chooseWay(event) {
    way = ways[event.currentTarget.selectedIndex];
    visit.render();
  }

  /** @type {Child} The options are described once: there may be thousands. */
  let options;
  const form = () => card(inside(h("form", { onsubmit: submit },
    h("label.grow", null, "Repo", h("select", { name: "repo", value: repoID ?? repos?.[0].id }, options)),
    h("label", null, "Change", h("select", { name: "way", value: way.id, onchange: chooseWay }, ways.map(({ id, label }) => h("option", { value: id }, label)))),
    way.example && h("label.grow", { key: way.id }, way.field,
      h("input", { name: "value", required: true, placeholder: way.example, spellcheck: "false", value: way.id === askedWay ? value : "" })),
    way.id === "diff" && h("label.whole", { key: way.id }, way.field, h("textarea", { name: "diff", rows: 8, required: true, spellcheck: "false", value: pastedDiff })),
    h("button.primary", null, "Show the impact"))));

  return {
    async load() {
      if (repos?.length) return ping();
      repos = await allRepos();
      options = repos.map((repo) => h("option", { value: repo.id }, repo.remote || repo.path));
      if (repoID && askedWay && (askedWay !== "diff" || pastedDiff)) ask();
    },
    view: () => [
      heading("Impact", "The tests and docs that a change may affect, and the way to each."),
      repos?.length
        ? [form(), answer ? answer() : card(empty("Pick a repo and a change", "The picture leads from the changed symbols to the tests and docs that depend on them."))]
        : card(empty("No repos yet", "Register one first.", "mars register --repo .")),
    ],
  };
}

/** @returns {Promise<Repo[]>} */
async function allRepos() {
  /** @type {Repo[]} */
  const repos = [];
  for (;;) {
    /** @type {RepoPage} */
    const page = await get("/repos", { offset: repos.length, limit: 1000 });
    repos.push(...page.repos);
    if (!page.repos.length || repos.length >= page.total) return repos;
  }
}

/** @type {(impact: Impact, render: () => void) => () => Child} */
function results(impact, render) {
  if (!impact.changed_paths.length) return () => card(empty("No change to follow", impact.message?.replace(/ Pass .*/, "")));
  /** @type {(list: "changed_paths" | "symbols" | "files" | "tests" | "docs") => string} */
  const total = (list) => number(impact[list].length + (impact.omitted?.[list] ?? 0));
  /** @type {(list: string) => Child} */
  const omitted = (list) => !!impact.omitted?.[list] && `${number(impact.omitted[list])} more are left out`;
  /** @type {(title: string, list: "tests" | "docs" | "features" | "scenarios" | "tickets" | "files") => Child} */
  const hits = (title, list) => impact[list].length > 0 && panel(title, omitted(list) || "the likeliest first",
    table(impact[list], [["Name", (path) => h("code", null, path)], ["Why", (path) => soft(impact.evidence[path]), "wrap"]]));
  const picture = impactPicture(impact, render);
  const above = [
    impact.message && note(impact.message, "wait"),
    figures([["Changed files", total("changed_paths")], ["Changed symbols", total("symbols")], ["Source files reached", total("files")], ["Test files", total("tests")], ["Docs", total("docs")]]),
  ];
  const below = [
    impact.commands.length > 0 && panel("Test commands", omitted("commands"), inside(impact.commands.map((command) => h("pre.command", { tabindex: 0 }, command)))),
    hits("Tests", "tests"), hits("Docs", "docs"), hits("Features", "features"), hits("Scenarios", "scenarios"), hits("Tickets", "tickets"), hits("Source files", "files"),
    panel("Changed files", omitted("changed_paths"), inside(h("ul", null, impact.changed_paths.map((path) => h("li", null, h("code", null, path)))))),
    impact.symbols.length > 0 && panel("Changed symbols", omitted("symbols"), table(impact.symbols, [
      ["Symbol", (symbol) => h("code", null, symbol.qualified_name), "wrap"],
      ["Kind", (symbol) => symbol.kind],
      ["Place", (symbol) => soft(`${symbol.path}:${symbol.start_line}${symbol.absent ? " (not in the tree)" : ""}`), "wrap"],
    ])),
  ];
  return () => [above, picture(), below];
}
