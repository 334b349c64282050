// What the user does: forms, buttons that call the server, and the question before a step that cannot be undone.

/** @import {Child} from "./ui.js" */
import { Failure } from "./api.js";
import { useConnection } from "./live.js";
import { note, prose } from "./parts.js";
import { html, place, useLayoutEffect, useRef, useState } from "./ui.js";

/** Whether the session's token may submit and steer jobs. */
export function useMaySubmit() {
  const { caller } = useConnection();
  return !!caller && caller.rights !== "read";
}

/**
 * @typedef {object} Action
 * @property {(what: string, call: () => Promise<unknown>) => Promise<void>} run what completes "Could not …"
 * @property {boolean} pending
 * @property {Child} failure says why the last run failed, for as long as that is true
 */

/**
 * Runs one call at a time.
 * @param {unknown} [subject] the state of what is acted on; a failure goes when it changes
 * @param {() => void} [after]
 * @returns {Action}
 */
export function useAction(subject, after) {
  const { reachable } = useConnection();
  const running = useRef(false);
  const [pending, setPending] = useState(false);
  const [failed, setFailed] = useState(/** @type {{what: string, error: Error, subject: unknown} | undefined} */ (undefined));
  useLayoutEffect(() => setFailed(undefined), [subject]);

  /** @type {Action["run"]} */
  async function run(what, call) {
    if (running.current) return;
    setPending((running.current = true));
    setFailed(undefined);
    await call().catch((error) => setFailed({ what, error, subject }));
    setPending((running.current = false));
    after?.();
  }

  function failure() {
    if (!failed || failed.subject !== subject) return null;
    const { what, error } = failed;
    return error instanceof Failure && error.status === 0 && reachable
      ? note(`Your request to ${what} got no answer. The server is there now, so you can try again.`, "wait")
      : note(prose(`Could not ${what}. ${error.message}`), "bad");
  }

  return { run, pending, failure: failure() };
}

/** @type {(act: () => void) => (event: MouseEvent) => void} Ignores a double click's second half, which may hit another button. */
const onFirstClick = (act) => (event) => (event.detail > 1 ? event.preventDefault() : act());

/** @type {(label: string, act: () => void, busy?: boolean, style?: string) => Child} A busy button keeps the focus. */
export const button = (label, act, busy = false, style) =>
  html`<button type="button" class=${style} aria-disabled=${busy} onClick=${onFirstClick(() => busy || act())}>${label}</button>`;

/** @type {(label: string, busy?: boolean) => Child} */
export const submitButton = (label, busy = false) =>
  html`<button class="primary" aria-disabled=${busy} onClick=${onFirstClick(() => {})}>${label}</button>`;

/** @typedef {{text: string, yes: string, no: string}} Question */

/**
 * A button that acts at once or, with a question, after that is answered. Escape says no.
 * @param {{label: string, act: () => void, busy: boolean, question?: Question, style?: string}} props
 * @returns {Child}
 */
export function ActionButton({ label, act, busy, question, style }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const close = () => dialog.current?.close();
  useLayoutEffect(close, [label]);
  function agree() {
    close();
    act();
  }
  return html`
    ${button(label, question ? () => dialog.current?.showModal() : act, busy, style)}
    <dialog ref=${dialog} aria-label=${label}>${question && html`
      <p>${question.text}</p>
      <div class="row">${button(question.no, close)}${button(question.yes, agree, false, style ?? "danger")}</div>`}
    </dialog>`;
}

/** @typedef {{name: string, value: string, onInput: (event: {currentTarget: HTMLInputElement}) => void}} Field */

/**
 * Holds a form's values. They start again from first whenever that changes, as it does on Back.
 * @template {string} Name
 * @param {Record<Name, string>} first
 * @returns {[values: Record<Name, string>, field: (name: Name) => Field]}
 */
export function useForm(first) {
  const [values, setValues] = useState(first);
  useLayoutEffect(() => setValues(first), [JSON.stringify(first)]);
  return [values, (name) => ({
    name, value: values[name], onInput: ({ currentTarget: { value } }) => setValues((last) => ({ ...last, [name]: value })),
  })];
}

/** @type {(submit: () => void, ...content: Child[]) => Child} Refuses a required field that holds only spaces, as an empty one. */
export function form(submit, ...content) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function onSubmit(event) {
    event.preventDefault();
    const fields = /** @type {NodeListOf<HTMLInputElement>} */ (event.currentTarget.querySelectorAll("[required]"));
    for (const field of fields) if (!field.value.trim()) field.value = "";
    if (event.currentTarget.reportValidity()) submit();
  }
  return html`<form onSubmit=${onSubmit}>${content}</form>`;
}

/** @type {(label: string, field: Field, options: [value: string, text: string][], style?: string) => Child} */
export const select = (label, field, options, style) => html`
  <label class=${style}>${label}<select ...${field}>
    ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
  </select></label>`;

/** @type {(label: string, field: Field, rows: number, style?: string) => Child} */
export const textArea = (label, field, rows, style) =>
  html`<label class="whole">${label}<textarea ...${field} class=${style} rows=${rows} required /></label>`;

/** @type {(text: string, label?: string) => Child} A shell command with a button that copies it. */
export const command = (text, label) => place(Command, { key: text, text, label });

/** @type {(props: {text: string, label?: string}) => Child} */
function Command({ text, label }) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const [said, setSaid] = useState("");
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setSaid("Copied");
    } catch {
      if (box.current) getSelection()?.selectAllChildren(box.current);
      setSaid("The browser refused. The command is selected, for you to copy.");
    }
  }
  return html`
    <div class="copyable">
      ${label && html`<span class="soft">${label}</span>`}
      <pre class="command" tabindex="0" ref=${box}>${text}</pre>
      <button type="button" onClick=${copy} onBlur=${() => setSaid("")}>Copy</button>
      <span class="soft" role="status">${said}</span>
    </div>`;
}
