// Pages describe what they show with h, and patch brings the DOM in step. Nothing here parses markup,
// so a string can only become text or the value of an attribute. A node that is still described is
// kept, and with it the focus, the selection and whatever the user has typed or opened.

/** @typedef {string | number | boolean | null | undefined | Record<string, string> | ((event: any) => unknown)} Prop */
/** @typedef {Record<string, Prop>} Props on* are handlers, style is a record, and key tells siblings apart. */
/** @typedef {{tag: string, props: Props, children: (View | string)[]}} View */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {Array<Child>} Children */

const SVG = "http://www.w3.org/2000/svg";

/** Characters that would hide or reorder the text around them. */
const steering = /[^\P{Cc}\t\n\r]|\p{Bidi_Control}/gu;

/** @type {WeakMap<Node, View | string>} */
const shown = new WeakMap();

/**
 * @param {string} selector a tag with any classes, such as "p.soft"
 * @param {Props | null} [props]
 * @param {...Child} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || undefined }, children: flatten(children, []) };
}

/** @type {(children: Children, into: (View | string)[]) => (View | string)[]} */
function flatten(children, into) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, into);
    else if (child || child === 0) into.push(typeof child === "object" ? child : String(child));
  }
  return into;
}

/** @type {(view: View | string | undefined) => string} */
const identity = (view) => (typeof view === "object" ? `${view.tag} ${view.props.key ?? ""}` : "");

/**
 * Makes the children of parent match views.
 * @param {Element} parent
 * @param {(View | string)[]} views
 */
export function patch(parent, views) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    const id = identity(shown.get(node));
    if (!spare.has(id)) spare.set(id, []);
    spare.get(id)?.push(node);
  }
  const nodes = views.map((view) => update(spare.get(identity(view))?.pop() ?? create(parent, view), view));
  // Removing comes first, so that the nodes that stay need not move, which would take their focus.
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(parent: Element, view: View | string) => ChildNode} */
function create(parent, view) {
  if (typeof view === "string") return document.createTextNode("");
  return view.tag === "svg" || parent.namespaceURI === SVG ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

/** @type {(node: ChildNode, view: View | string) => ChildNode} */
function update(node, view) {
  const old = shown.get(node);
  if (old === view) return node;
  shown.set(node, view);
  if (typeof view === "string") {
    node.textContent = view.replace(steering, "\ufffd");
    return node;
  }
  const element = /** @type {HTMLElement} */ (node);
  const before = typeof old === "object" ? old.props : {};
  patch(element, view.children); // first, since a select takes only a value that it has an option for
  for (const name of Object.keys({ ...before, ...view.props })) {
    if (name !== "key" && before[name] !== view.props[name]) setProp(element, name, view.props[name]);
  }
  return node;
}

/** @type {(element: HTMLElement, name: string, value: Prop) => void} */
function setProp(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, typeof value === "function" ? value : null);
  else if (name === "style") Object.assign(element.style, value);
  else if (name === "value") {
    if (element !== document.activeElement) Reflect.set(element, name, value ?? "");
  } else if (value === undefined || value === null || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}
