// The picture of an impact: changed symbols on the left, tests and docs on the right.
//
// Routes that begin alike are merged into a tree, and every test or doc gets a row of its own, so no
// two lines cross. The middle of a long route is folded into one stop.

/** @import {Child} from "../dom.js" */
/** @import {Hop, Impact} from "../types.js" */
import { h } from "../dom.js";
import { baseName } from "../format.js";
import { empty, panel } from "../parts.js";

/**
 * @typedef {object} Stop
 * @property {string} title
 * @property {string} detail
 * @property {boolean} unsure whether the step that leads here is a guess
 * @property {string} [tone] set at both ends of a route
 * @property {Stop} [parent]
 * @property {Map<string, Stop>} children
 * @property {number} column
 * @property {number} row
 */

/** @type {[list: "tests" | "docs" | "features" | "tickets", tone: string, most: number][]} */
const drawn = [["tests", "good", 10], ["docs", "busy", 4], ["features", "busy", 2], ["tickets", "busy", 2]];

const rowHeight = 52;
const stopHeight = 44;
/** The share of a column that a stop takes; the lines get the rest. */
const stopWidth = 0.8;

/** @type {(impact: Impact, render: () => void) => () => Child} */
export function impactPicture(impact, render) {
  const title = "From the change to its tests and docs";
  const { stops, columns, rows } = layOut(impact);
  if (!rows) return () => panel(title, null, empty("No test or doc is known to reach this change", "That does not make it safe."));
  const listed = drawn.flatMap(([list]) => impact[list]).length;
  const width = columns - 1 + stopWidth;
  /** @type {Set<Stop>} The route to the stop that the user points at. */
  const lit = new Set();

  /** @type {(stop?: Stop) => void} */
  function light(stop) {
    lit.clear();
    for (let at = stop; at; at = at.parent) lit.add(at);
    render();
  }

  /** @type {(stop: Stop) => Child} */
  const box = (stop) => h("li.stop", {
    class: [stop.tone && `end ${stop.tone}`, lit.has(stop) && "lit"].filter(Boolean).join(" "),
    style: { left: `${(stop.column / width) * 100}%`, width: `${(stopWidth / width) * 100}%`, top: `${stop.row * rowHeight}px` },
    title: `${stop.title}\n${stop.detail}`, tabindex: stop.children.size ? undefined : 0,
    onpointerenter: () => light(stop), onpointerleave: () => light(), onfocus: () => light(stop),
  }, h("b", null, stop.title), h("span", null, stop.detail));

  /** @type {(stop: Stop) => Child} */
  function line(stop) {
    if (!stop.parent) return null;
    const x = stop.parent.column + stopWidth;
    const [bend, end] = [x + (1 - stopWidth) / 2, stop.parent.column + 1];
    const [from, to] = [stop.parent, stop].map(({ row }) => row * rowHeight + stopHeight / 2);
    return h("path", { class: `${stop.unsure ? "unsure" : ""} ${lit.has(stop) ? "lit" : ""}`, d: `M${x} ${from}C${bend} ${from} ${bend} ${to} ${end} ${to}H${stop.column}` });
  }

  const legend = [["changed", "changed"], ["good", "test"], ["busy", "doc"]].map(([tone, text]) => h("span.key", { class: tone }, text));
  return () => panel(title, [legend, h("span", null, "dashed: a guess")],
    h("div.scroll", null, h("div.picture", { style: { height: `${rows * rowHeight}px` } },
      h("svg", { viewBox: `0 0 ${width} ${rows * rowHeight}`, preserveAspectRatio: "none", "aria-hidden": "true" }, stops.map(line)),
      h("ol", null, stops.map(box)))),
    listed > rows && h("footer", null, `The picture has the likeliest ${rows}. The lists below have the rest.`));
}

/** @type {(impact: Impact) => {stops: Stop[], columns: number, rows: number}} */
function layOut(impact) {
  /** @type {Map<string, Stop>} */
  const roots = new Map();
  for (const [list, tone, most] of drawn) {
    for (const path of impact[list].slice(0, most)) {
      /** @type {Stop | undefined} */
      let parent;
      for (const [column, step] of stepsTo(path, impact.routes[path], tone).entries()) {
        const siblings = parent?.children ?? roots;
        /** @type {Stop} */
        const stop = siblings.get(step.id) ?? { ...step, parent, children: new Map(), column, row: 0 };
        siblings.set(step.id, stop);
        parent = stop;
      }
    }
  }
  /** @type {Stop[]} */
  const stops = [];
  let rows = 0;
  /** @type {(stop: Stop) => number} */
  const place = (stop) => {
    stops.push(stop);
    const below = [...stop.children.values()].map(place);
    return (stop.row = below.length ? (below[0] + below[below.length - 1]) / 2 : rows++);
  };
  roots.forEach(place);
  const columns = Math.max(3, ...stops.map((stop) => stop.column + 1));
  for (const stop of stops) if (!stop.children.size) stop.column = columns - 1;
  return { stops, columns, rows };
}

/**
 * Turns a route, which leads from a hit to the change, into at most four stops the other way round.
 * @type {(path: string, route: Hop[], tone: string) => (Pick<Stop, "title" | "detail" | "unsure" | "tone"> & {id: string})[]}
 */
function stepsTo(path, route, tone) {
  /** @type {(hop: Hop) => boolean} */
  const isGuess = (hop) => !!hop.via?.startsWith("may ");
  /** @type {(hop: Hop) => string} */
  const nameOf = (hop) => (hop.kind === "file" ? baseName(hop.path) : hop.name);
  const [hit, ...rest] = route;
  const source = rest.pop() ?? hit;
  const between = rest.reverse().map((hop) =>
    ({ id: `${hop.path} ${hop.name}`, title: nameOf(hop), detail: `${hop.via} · ${baseName(hop.path)}:${hop.line}`, unsure: isGuess(hop) }));
  if (between.length > 2) {
    const folded = between.splice(1);
    const names = folded.map((step) => step.title).join(" ← ");
    between.push({ id: names, title: `${folded.length} more steps`, detail: names, unsure: folded.some((step) => step.unsure) });
  }
  const where = hit.kind === "file" ? `line ${hit.line}` : hit.name;
  return [
    { id: `${source.path} ${source.name}`, title: nameOf(source), detail: source.kind === "file" ? source.path : `${source.path}:${source.line}`, unsure: false, tone: "changed" },
    ...between,
    { id: `\0${path}`, title: path, detail: hit.via ? `${hit.via} · ${where}` : "changed", unsure: isGuess(hit), tone },
  ];
}
