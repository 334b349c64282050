// Two arms side by side: with the graph and without it.

/** @import {Tone} from "./parts.js" */
/** @import {Child} from "./ui.js" */
import { percent } from "./format.js";
import { share, soft, table } from "./parts.js";
import { html } from "./ui.js";

/** @typedef {number | null | undefined} Value A missing one was not measured. */
/** @typedef {{low: number, high: number} | null | undefined} Interval */
/**
 * @typedef {[label: string, control: Value, treatment: Value, format: (n: number) => string,
 *   intervals?: [control: Interval, treatment: Interval]]} Measure
 */

/** @type {[control: string, treatment: string]} */
export const benchmarkArms = ["Control: text search", "Treatment: the graph"];

/** @type {(interval: Interval, format: (n: number) => string) => Child} */
export const brackets = (interval, format) =>
  interval && [" ", soft(`[${format(interval.low)},\u00a0${format(interval.high)}]`)];

/**
 * Each measure's bars share a scale: all of it for a percentage, else the larger value.
 * @param {[control: string, treatment: string]} arms
 * @param {Measure[]} measures
 * @returns {Child}
 */
export function comparison([control, treatment], measures) {
  /** @type {(value: Value, measure: Measure, tone: Tone) => Child} */
  const bar = (value, [, a, b, format], tone) => {
    if (value === null || value === undefined) return soft("–");
    const whole = format === percent ? 1 : Math.max(a ?? 0, b ?? 0) || 1;
    return share(value / whole, tone, format(value));
  };
  return html`<div class="arms">${table(measures, [
    ["Measure", ([label]) => label],
    [control, (measure) => [bar(measure[1], measure, "plain"), brackets(measure[4]?.[0], measure[3])]],
    [treatment, (measure) => [bar(measure[2], measure, "busy"), brackets(measure[4]?.[1], measure[3])]],
  ])}</div>`;
}
