// A chart over time. Pointing at a step, or moving to it with the arrow keys, reads out its values.

/** @import {Tone} from "./parts.js" */
/** @import {Child} from "./ui.js" */
import { number, sum } from "./format.js";
import { html } from "./ui.js";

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

/** @type {(chart: Chart) => Child} */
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
    onPointerLeave: () => move(undefined),
    onBlur: () => cursor === undefined || move(undefined),
    onPointerMove: (/** @type {PointerEvent & {currentTarget: Element}} */ event) => {
      const box = event.currentTarget.getBoundingClientRect();
      moveTo(Math.floor(((event.clientX - box.left) / box.width) * steps));
    },
    onKeyDown: (/** @type {KeyboardEvent} */ event) => {
      const step = { ArrowLeft: (cursor ?? steps) - 1, ArrowRight: (cursor ?? steps) + 1, Home: 0, End: steps }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      moveTo(step);
    },
  };
  return html`
    <figure class="chart">
      <figcaption class="row spread">
        <span class="row">${series.map((s) => html`<span class="key ${s.tone}"><b>${reading(s)}</b> ${s.label}</span>`)}</span>${span}
      </figcaption>
      <div class="axes">
        <div class="scale" aria-hidden="true">${[top, top / 2, 0].map((value) => html`<span>${number(value)}</span>`)}</div>
        <div class="plot" ...${plot}>
          <svg viewBox="0 ${-top} ${steps} ${top}" preserveAspectRatio="none">
            ${[0, -top / 2, -top].map((y) => html`<line x1="0" x2=${steps} y1=${y} y2=${y} />`)}
            ${isLevels ? [bars(series[0], []), series.slice(1).map(line)] : series.map((s, i) => bars(s, series.slice(0, i)))}
            ${cursor !== undefined && html`<rect class="cursor" x=${cursor} y=${-top} width="1" height=${top} />`}
          </svg>
        </div>
        <div class="times" aria-hidden="true">${[times[0], times[steps >> 1], "now"].map((time) => html`<span>${time}</span>`)}</div>
      </div>
    </figure>`;
}

/** @type {(value: number) => number} A round top for the scale, whose half is a whole number. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return ([1, 2, 3, 4, 6, 8].find((n) => n * unit >= value && (n * unit) % 2 === 0) ?? 10) * unit;
}

/** @type {(series: Series) => Child} */
function line({ tone, values }) {
  // Stretches at zero get no line, which would hide the axis.
  const d = values.map((value, i) => `${i ? `V${-value}` : `M0 ${-value}`}${value ? `H${i + 1}` : `M${i + 1} 0`}`).join("");
  return html`<path class="outline ${tone}" d=${d} />`;
}

/** @type {(series: Series, below: Series[]) => Child} */
function bars({ tone, values }, below) {
  const shapes = values.map((value, i) => (value ? `M${i + 0.12} ${-sum(below.map((s) => s.values[i]))}v${-value}h0.76v${value}Z` : ""));
  return html`<path class="bars ${tone}" d=${shapes.join("")} />`;
}
