// The picture of an impact: changed symbols on the left, tests and docs on the right.
//
// Routes that begin alike are merged into a tree, and every test or doc gets a row of its own, so no
// two lines cross. The middle of a long route is folded into one stop. On a narrow screen the
// style sheet shows the same stops as an indented list.

/** @import {Hop, Impact} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { baseName, placeIn } from "../format.js";
import { empty, footer, panel } from "../parts.js";
import { html, useMemo, useState } from "../ui.js";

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

/** @type {(props: {impact: Impact}) => Child} */
export function ImpactPicture({ impact }) {
  const title = "From the change to its tests and docs";
  const { stops, columns, rows } = useMemo(() => layOut(impact), [impact]);
  const [pointedAt, point] = useState(-1);
  const listed = drawn.flatMap(([list]) => impact[list]).length;
  if (!rows) return !listed && panel(title, null, empty("No test or doc is known to reach this change", "That does not make it safe."));
  const width = columns - 1 + stopWidth;
  const lit = routeTo(stops[pointedAt]);

  /** @type {(stop: Stop, index: number) => Child} */
  const box = (stop, index) => html`
    <li class="stop ${stop.tone ? `end ${stop.tone}` : ""} ${lit.includes(stop) ? "lit" : ""} ${stop.unsure ? "unsure" : ""}"
      style=${{
        "--left": `${(stop.column / width) * 100}%`, "--width": `${(stopWidth / width) * 100}%`,
        "--top": `${stop.row * rowHeight}px`, "--depth": String(routeTo(stop).length - 1),
      }}
      title=${`${stop.title}\n${stop.detail}`} tabindex=${stop.children.size ? undefined : 0}
      onPointerEnter=${() => point(index)} onPointerLeave=${() => point(-1)} onFocus=${() => point(index)}>
      <b>${stop.title}</b><span>${stop.detail}</span>
    </li>`;

  /** @type {(stop: Stop) => Child} */
  function line(stop) {
    if (!stop.parent) return null;
    const x = stop.parent.column + stopWidth;
    const [bend, end] = [x + (1 - stopWidth) / 2, stop.parent.column + 1];
    const [from, to] = [stop.parent, stop].map(({ row }) => row * rowHeight + stopHeight / 2);
    return html`<path class="${stop.unsure ? "unsure" : ""} ${lit.includes(stop) ? "lit" : ""}"
      d="M${x} ${from}C${bend} ${from} ${bend} ${to} ${end} ${to}H${stop.column}" />`;
  }

  const legend = [["changed", "changed"], ["good", "test"], ["busy", "doc"]];
  return panel(title, [legend.map(([tone, text]) => html`<span class="key ${tone}">${text}</span>`), html`<span>dashed: a guess</span>`],
    html`<div class="picture" style=${{ "--height": `${rows * rowHeight}px` }}>
      <svg viewBox="0 0 ${width} ${rows * rowHeight}" preserveAspectRatio="none" aria-hidden="true">${stops.map(line)}</svg>
      <ol>${stops.map(box)}</ol>
    </div>`,
    listed > rows && footer(`The picture has the likeliest ${rows}. The lists below go on from there.`));
}

/** @type {(impact: Impact, path: string) => boolean} A test that a rule, a recording or a whole suite selects has none. */
const hasRoute = ({ routes, changed_paths: changed }, path) => routes[path].length > 1 || !!routes[path][0].via || changed.includes(path);

/** @type {(stop: Stop | undefined) => Stop[]} */
const routeTo = (stop) => (stop ? [...routeTo(stop.parent), stop] : []);

/** @type {(impact: Impact) => {stops: Stop[], columns: number, rows: number}} */
function layOut(impact) {
  /** @type {Map<string, Stop>} */
  const roots = new Map();
  for (const [list, tone, most] of drawn) {
    for (const path of impact[list].filter((path) => hasRoute(impact, path)).slice(0, most)) {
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
  const between = rest.reverse().map((hop) => ({
    id: `${hop.path} ${hop.name}`, title: nameOf(hop), unsure: isGuess(hop),
    detail: [hop.via, placeIn(baseName(hop.path), hop.line)].filter(Boolean).join(" · "),
  }));
  if (between.length > 2) {
    const folded = between.splice(1);
    const names = folded.map((step) => step.title).join(" ← ");
    between.push({ id: names, title: `${folded.length} more steps`, detail: names, unsure: folded.some((step) => step.unsure) });
  }
  const where = hit.kind === "file" ? hit.line > 0 && `line ${hit.line}` : hit.name;
  const detail = hit.via ? [hit.via, where].filter(Boolean).join(" · ") : "changed";
  const origin = placeIn(source.path, source.kind === "file" ? 0 : source.line);
  return [
    { id: `${source.path} ${source.name}`, title: nameOf(source), detail: origin, unsure: false, tone: "changed" },
    ...between,
    { id: `\0${path}`, title: path, detail, unsure: isGuess(hit), tone },
  ];
}
