// Preact and htm, as the pages use them. Neither parses markup at run time, so a string can only
// become text or the value of an attribute.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { createContext, render } from "../vendor/preact.js";

/** @typedef {import("../vendor/preact.js").Child} Child */

/** Characters that would hide or reorder the text around them. */
const steering = /[^\P{Cc}\t\n\r]|\p{Bidi_Control}/gu;

/** @type {(child: Child) => Child} */
function visible(child) {
  if (Array.isArray(child)) return child.map(visible);
  return typeof child === "string" ? child.replace(steering, "\ufffd") : child;
}

export const html = htm.bind((type, props, ...children) => h(type, props, ...children.map(visible)));

/**
 * Places a component. Unlike a tag in a template, this lets tsc check its props.
 * @template {object} Props
 * @param {(props: Props) => Child} component
 * @param {NoInfer<Props> & {key?: string | number}} props
 * @returns {Child}
 */
export const place = (component, props) => h(component, props);
