// A chart over time. Pointing at a step, or moving to it with the arrow keys, reads out its values.

/** @import {View} from "./dom.js" */
/** @import {Tone} from "./parts.js" */
import { h } from "./dom.js";
import { number } from "./format.js";

/** @typedef {{label: string, tone: Tone, values: number[]}} Series */
/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {"levels" | "counts"} kind counts are stacked bars; of levels, the first is bars and the others are lines
 * @property {Series[]} series
 * @property {string[]} times one for each step
 * @property {number | undefined} cursor the step that is read out; with none, the whole span is
 * @property {(cursor: number | undefined) => void} move
 */

/** @type {(values: number[]) => number} */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(chart: Chart) => View} */
export function chart({ label, kind, series, times, cursor, move }) {
  const steps = times.length;
  const isLevels = kind === "levels";
  /** @type {(values: number[]) => number} */
  const combine = (values) => (isLevels ? Math.max(...values) : sum(values));
  const top = roundUp(Math.max(...times.map((_, i) => combine(series.map((s) => s.values[i])))));
  /** @type {(step: number) => void} */
  const moveTo = (step) => move(Math.max(0, Math.min(steps - 1, step)));
  /** @type {(s: Series) => string} */
  const reading = (s) => number(cursor === undefined ? combine(s.values) : s.values[cursor]);
  const span = cursor !== undefined ? times[cursor] : isLevels ? "at most" : "in all";
  const plot = {
    tabindex: 0, role: "slider", "aria-label": label, "aria-valuemin": 0, "aria-valuemax": steps - 1, "aria-valuenow": cursor ?? steps - 1,
    "aria-valuetext": `${span}: ${series.map((s) => `${reading(s)} ${s.label}`).join(", ")}`,
    onpointerleave: () => move(undefined),
    onblur: () => cursor === undefined || move(undefined),
    onpointermove: (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
      const box = event.currentTarget.getBoundingClientRect();
      moveTo(Math.floor(((event.clientX - box.left) / box.width) * steps));
    },
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const step = { ArrowLeft: (cursor ?? steps) - 1, ArrowRight: (cursor ?? steps) + 1, Home: 0, End: steps }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      moveTo(step);
    },
  };
  return h("figure.chart", null,
    h("figcaption.row.spread", null,
      h("span.row", null, series.map((s) => h("span.key", { class: s.tone }, h("b", null, reading(s)), ` ${s.label}`))), span),
    h("div.axes", null,
      h("div.scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", null, number(value)))),
      h("div.plot", plot, h("svg", { viewBox: `0 ${-top} ${steps} ${top}`, preserveAspectRatio: "none" },
        [0, -top / 2, -top].map((y) => h("line", { x1: 0, x2: steps, y1: y, y2: y })),
        isLevels ? [bars(series[0], []), series.slice(1).map(line)] : series.map((s, i) => bars(s, series.slice(0, i))),
        cursor !== undefined && h("rect.cursor", { x: cursor, y: -top, width: 1, height: top }))),
      h("div.times", { "aria-hidden": "true" }, [times[0], times[steps >> 1], "now"].map((time) => h("span", null, time)))));
}

/** @type {(value: number) => number} A round top for the scale, whose half is a whole number. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return ([1, 2, 3, 4, 6, 8].find((n) => n * unit >= value && (n * unit) % 2 === 0) ?? 10) * unit;
}

/** @type {(series: Series) => View} */
function line({ tone, values }) {
  // Stretches at zero get no line, which would hide the axis.
  const d = values.map((value, i) => `${i ? `V${-value}` : `M0 ${-value}`}${value ? `H${i + 1}` : `M${i + 1} 0`}`).join("");
  return h("path.outline", { class: tone, d });
}

/** @type {(series: Series, below: Series[]) => View} */
function bars({ tone, values }, below) {
  const shapes = values.map((value, i) => (value ? `M${i + 0.12} ${-sum(below.map((s) => s.values[i]))}v${-value}h0.76v${value}Z` : ""));
  return h("path.bars", { class: tone, d: shapes.join("") });
}
