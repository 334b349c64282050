// The parts that pages are made of. They hold no state, so they are plain functions.

/** @import {Live} from "./live.js" */
/** @import {Child} from "./ui.js" */
import { Failure } from "./api.js";
import { ago, percent, words } from "./format.js";
import { html, place, useLayoutEffect } from "./ui.js";

/** @typedef {"good" | "bad" | "busy" | "wait" | "plain"} Tone */

/** @type {[Tone, string[]][]} The states of jobs, workflows, campaigns, graphs, checks and workers, and the outcomes. */
const tones = [
  ["good", ["succeeded", "fresh", "passed", "completed", "approved", "verified", "done", "merged", "published", "planned"]],
  ["bad", ["failed", "tests_failed", "no_change", "refused", "rework_limit"]],
  ["busy", ["running", "publishing", "open", "in_review"]],
  ["wait", ["queued", "stale", "draining", "blocked", "ambiguous", "unverified", "changes_requested", "needs_input", "unavailable"]],
  ["wait", ["paused", "ready"]],
];

/** @type {(text: string, tone?: Tone) => Child} */
export const badge = (text, tone = tones.find(([, names]) => names.includes(text))?.[0] ?? "plain") =>
  html`<span class="badge ${tone}">${words(text)}</span>`;

/** @type {(title: string, subtitle?: Child, ...actions: Child[]) => Child} Also names the browser's tab. */
export const heading = (title, subtitle, ...actions) => place(Heading, { title, subtitle, actions });

/** @type {(props: {title: string, subtitle: Child, actions: Child[]}) => Child} */
function Heading({ title, subtitle, actions }) {
  useLayoutEffect(() => void (document.title = `${title} · mars`), [title]);
  return html`
    <div class="heading row spread">
      <div><h1>${title}</h1>${subtitle && html`<p>${subtitle}</p>`}</div>
      <div class="row">${actions}</div>
    </div>`;
}

/** @type {(live: Live<unknown>) => Child} Stands in for data that has not come. The frame says why, if there is a problem. */
export const waiting = ({ problem }) => !problem && html`<p class="soft loading">Loading…</p>`;

/** @type {(noun: string, live: Live<unknown>) => Child} Stands in for a whole page. */
export const waitingPage = (noun, live) =>
  [heading(live.problem instanceof Failure && live.problem.status === 404 ? `${noun} not found` : noun), waiting(live)];

/** @type {(...content: Child[]) => Child} */
export const card = (...content) => html`<section class="card">${content}</section>`;

/** @type {(title: string, aside: Child, ...content: Child[]) => Child} A card with a title. */
export const panel = (title, aside, ...content) => html`
  <section class="card" key=${title} aria-label=${title}>
    <header class="row spread"><h2>${title}</h2>${aside && html`<div class="row">${aside}</div>`}</header>
    ${content}
  </section>`;

/** @type {(...content: Child[]) => Child} */
export const inside = (...content) => html`<div class="inside">${content}</div>`;

/** @type {(...content: Child[]) => Child} */
export const footer = (...content) => html`<footer>${content}</footer>`;

/** @type {(main: Child[], side: Child[]) => Child} */
export const split = (main, side) => html`<div class="split"><div class="stack">${main}</div><div class="stack">${side}</div></div>`;

/** @type {(text: Child) => Child} */
export const soft = (text) => html`<span class="soft">${text}</span>`;

/** @type {(text: Child) => Child} */
export const code = (text) => html`<code>${text}</code>`;

/** @type {(...text: Child[]) => Child} Text whose line breaks are kept. */
export const said = (...text) => html`<p class="said">${text}</p>`;

/** @type {(target: string, text: Child, style?: string) => Child} */
export const link = (target, text, style) => html`<a href=${target} class=${style}>${text}</a>`;

/** @type {(url: string, text?: string) => Child} A forge supplies the URL, so anything but a web address stays text. */
export const outsideLink = (url, text = url) =>
  /^https?:\/\//i.test(url) ? html`<a href=${url} target="_blank" rel="noreferrer">${text}</a>` : text;

/** @type {(text: string) => Child} Sets what stands between backticks as code. */
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? code(part) : part));

/** @type {(text: Child, tone: Tone) => Child} */
export const note = (text, tone) => html`<p class="note ${tone}" role=${tone === "bad" ? "alert" : "status"}>${text}</p>`;

/** @type {(title: string, advice?: string, command?: string) => Child} */
export const empty = (title, advice, command) => html`
  <div class="empty">
    <b>${title}</b>${advice && html`<p>${prose(advice)}</p>`}${command && html`<code class="command">${command}</code>`}
  </div>`;

export const noRepos = () => empty("No repos yet", "Register one, and the fleet keeps its graph fresh.", "mars register --repo .");

/** @type {(items: [label: string, value: Child, unit?: Child][]) => Child} A row of large figures. */
export const figures = (items) => html`
  <dl class="card figures">${items.map(([label, value, unit]) =>
    html`<div><dt>${label}</dt><dd>${value}${unit && html`<small>${unit}</small>`}</dd></div>`)}
  </dl>`;

/** @type {(items: [label: string, value: Child][]) => Child} Leaves out the facts with no value. */
export const facts = (items) =>
  html`<dl class="facts">${items.map(([label, value]) => !!value && html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;

const mostListed = 100;

/** @type {(names: string[] | null | undefined) => Child} */
export const nameList = (names) => (names?.length
  ? [
    names.slice(0, mostListed).map((name) => html`<div>${code(name)}</div>`),
    names.length > mostListed && soft(`and ${names.length - mostListed} more`),
  ]
  : soft("none"));

/** @type {(time: string) => Child} */
export const when = (time) => html`<time datetime=${time} title=${new Date(time).toString()}>${ago(time)}</time>`;

/** @type {(part: number, tone: Tone, text?: string) => Child} A small bar, filled to part. */
export const share = (part, tone, text = percent(part)) =>
  html`<span class="share ${tone}" aria-hidden="true"><span style=${{ width: `${Math.min(part, 1) * 100}%` }} /></span>${text}`;

/** @type {(label: string, options: [value: string, text: string][], chosen: string, target: (value: string) => string) => Child} */
export const choices = (label, options, chosen, target) => html`
  <nav class="choices" aria-label=${label}>
    ${options.map(([value, text]) => html`<a href=${target(value)} aria-current=${value === chosen}>${text}</a>`)}
  </nav>`;

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => Child, style?: "number" | "long" | "wrap"]} Column
 */

/**
 * On a narrow screen each row becomes a block, and each cell takes its column's title.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {(row: Row) => string | number} [key] needed where rows come and go
 * @returns {Child}
 */
export function table(rows, columns, key) {
  /** @type {(row: Row) => Child} */
  const cells = (row) => columns.map(([title, cell, style]) => html`<td class=${style} data-title=${title}><div>${cell(row)}</div></td>`);
  return html`
    <table>
      <thead><tr>${columns.map(([title, , style]) => html`<th scope="col" class=${style}>${title}</th>`)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr key=${key?.(row)}>${cells(row)}</tr>`)}</tbody>
    </table>`;
}

/** @type {(summary: string, links: [text: string, target: string | false][]) => Child} */
export const pager = (summary, links) => html`
  <footer class="row spread">${summary}
    <div class="row">${links.map(([text, target]) => target && html`<a class="button" key=${target} href=${target}>${text}</a>`)}</div>
  </footer>`;

/** @type {(text: string) => Child} Long text in a box that the keyboard can scroll. */
export const textBox = (text) => html`<pre class="body" tabindex="0">${text}</pre>`;
