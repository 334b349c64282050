// The parts that pages are made of.

/** @import {Child, View} from "./dom.js" */
import { h } from "./dom.js";
import { ago, percent, words } from "./format.js";

/** @typedef {"good" | "bad" | "busy" | "wait" | "plain"} Tone */

/** @type {Map<string, Tone>} The tones of the states of jobs, graphs, checks and workers, and of dispositions and outcomes. */
const tones = new Map([
  ["succeeded", "good"], ["fresh", "good"], ["passed", "good"], ["completed", "good"], ["approved", "good"],
  ["failed", "bad"], ["running", "busy"],
  ["queued", "wait"], ["stale", "wait"], ["partial", "wait"], ["draining", "wait"], ["blocked", "wait"], ["ambiguous", "wait"],
  ["verified", "good"], ["done", "good"], ["tests_failed", "bad"], ["no_change", "bad"],
  ["unverified", "wait"], ["changes_requested", "wait"], ["needs_input", "wait"], ["unavailable", "wait"],
]);

/** @type {(text: string, tone?: Tone) => View} */
export const badge = (text, tone = tones.get(text) ?? "plain") => h("span.badge", { class: tone }, words(text));

/** @type {(title: Child, subtitle?: Child, ...actions: Child[]) => View} */
export const heading = (title, subtitle, ...actions) =>
  h("div.heading.row.spread", { key: "heading" },
    h("div", null, h("h1", null, title), subtitle && h("p", null, subtitle)),
    h("div.row", null, actions));

/** @type {(...content: Child[]) => View} */
export const card = (...content) => h("section.card", null, content);

/** @type {(title: string, aside: Child, ...content: Child[]) => View} A card with a title. */
export const panel = (title, aside, ...content) =>
  h("section.card", { key: title, "aria-label": title },
    h("header.row.spread", null, h("h2", null, title), aside && h("div.row", null, aside)), content);

/** @type {(...content: Child[]) => View} */
export const inside = (...content) => h("div.inside", null, content);

/** @type {(text: Child) => View} */
export const soft = (text) => h("span.soft", null, text);

/** @type {(text: string) => Child} Sets what stands between backticks as code. */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", null, part) : part));

/** @type {(text: Child, tone: Tone, key?: string) => View} */
export const note = (text, tone, key = tone) => h("p.note", { key, class: tone, role: tone === "bad" ? "alert" : "status" }, text);

/** @type {(title: string, advice?: string, command?: string) => View} */
export const empty = (title, advice, command) =>
  h("div.empty", null, h("h3", null, title), advice && h("p", null, prose(advice)), command && h("code.command", null, command));

/** @type {(items: [label: string, value: Child, unit?: Child][]) => View} A row of large figures. */
export const figures = (items) =>
  h("dl.card.figures", null, items.map(([label, value, unit]) =>
    h("div", null, h("dt", null, label), h("dd", null, value, unit && h("small", null, unit)))));

/** @type {(items: [label: string, value: Child][]) => View} Leaves out the facts with no value. */
export const facts = (items) =>
  h("dl.facts", null, items.map(([label, value]) => !!value && [h("dt", { key: label }, label), h("dd", { key: label }, value)]));

/** @type {(time: string) => View} */
export const when = (time) => h("time", { datetime: time, title: new Date(time).toString() }, ago(time));

/** @type {(part: number, tone: Tone, text?: string) => Child} A small bar, filled to part. */
export const share = (part, tone, text = percent(part)) => [
  h("span.share", { class: tone, "aria-hidden": "true" }, h("span", { style: { width: `${part * 100}%` } })),
  text,
];

/** @type {(label: string, options: [value: string, text: string][], chosen: string, link: (value: string) => string) => View} */
export const choices = (label, options, chosen, link) =>
  h("nav.choices", { "aria-label": label },
    options.map(([value, text]) => h("a", { href: link(value), "aria-current": value === chosen && "true" }, text)));

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => Child, style?: "number" | "long" | "wrap"]} Column
 */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {(row: Row) => string | number} [key] needed where rows come and go
 */
export const table = (rows, columns, key) =>
  h("div.scroll", null, h("table", null,
    h("thead", null, h("tr", null, columns.map(([title, , style]) => h("th", { scope: "col", class: style }, title)))),
    h("tbody", null, rows.map((row) =>
      h("tr", { key: key?.(row) }, columns.map(([, cell, style]) => {
        const content = cell(row);
        return h("td", { class: style, title: style === "long" && typeof content === "string" && content }, content);
      }))))));

/** @type {(summary: string, links: [text: string, target: string | false][]) => View} */
export const pager = (summary, links) =>
  h("footer.row.spread", null, summary,
    h("div.row", null, links.map(([text, target]) => target && h("a.button", { key: text, href: target }, text))));

/** @type {(text: string) => View} Long text in a box that the keyboard can scroll. */
export const textBox = (text) => h("pre.body", { tabindex: 0 }, text);
