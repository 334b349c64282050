// A job's trace, turn by turn.

/** @import {TraceEvent} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { get } from "../api.js";
import { bytes, duration, number } from "../format.js";
import { badge, empty, inside, panel, textBox } from "../parts.js";
import { html, useMemo } from "../ui.js";

/** @type {(path: string, known: TraceEvent[]) => Promise<TraceEvent[]>} Events never change, so each is fetched once. */
export async function loadTrace(path, known) {
  for (let events = known; ;) {
    /** @type {TraceEvent[]} */
    const page = await get(`${path}/trace`, { after: events.at(-1)?.seq });
    if (!page.length) return events;
    events = events.concat(page);
  }
}

/** @type {(props: {events: TraceEvent[], unfinished: boolean}) => Child} */
export function Trace({ events, unfinished }) {
  const turns = useMemo(() => turnsOf(events), [events]);
  const context = events.findLast((event) => event.type === "context");
  const none = unfinished
    ? empty("Nothing yet", "Steps appear here as the job takes them.")
    : empty("No trace", "The job recorded no steps, or they are older than `retention.traces`.");
  return [
    panel("Trace", unfinished && events.length > 0 && "following", events.length ? turns : none),
    context?.text && panel("Injected context", context.title, inside(textBox(context.text))),
  ];
}

/** @type {(events: TraceEvent[]) => Child} */
function turnsOf(events) {
  /** @type {{label: string, run: number, attempt: number, tokens?: string, steps: Child[]}[]} */
  const turns = [];
  for (const event of events) {
    const { type, run = 1, attempt, data, text } = event;
    const label = { end: "End", verify: "Tests" }[type] ?? (event.turn ? `Turn ${event.turn}` : "Start");
    let turn = turns.at(-1);
    if (turn?.label !== label || turn.run !== run || turn.attempt !== attempt) turns.push((turn = { label, run, attempt, steps: [] }));
    if (type === "reply" && data) turn.tokens = `${number(data.prompt_tokens ?? 0)} in, ${number(data.completion_tokens ?? 0)} out`;
    turn.steps.push(type === "reply" ? text && html`<li class="said">${text}</li>` : step(event));
  }
  return turns.map(({ label, run, attempt, tokens, steps }) => html`
    <div class="turn">
      <div>
        <h3>${label}</h3>
        ${run > 1 && html`<p>retry ${run - 1}</p>`}
        ${attempt > 1 && html`<p>restart ${attempt - 1}</p>`}
        ${tokens && html`<p title="tokens">${tokens}</p>`}
      </div>
      <ol>${steps}</ol>
    </div>`);
}

/** @type {(event: TraceEvent) => Child} */
function step({ type, title = "", text = "", data }) {
  const isTool = type === "tool";
  const [name, ...rest] = isTool ? title.split(" ") : [type, title];
  const line = html`
    <b>${name}</b>
    <${isTool ? "code" : "span"} class="about">${rest.join(" ")}<//>
    ${data?.failed && badge("failed")}
    ${isTool && data && html`<small>${bytes(data.bytes ?? 0)} · ${duration(data.duration_ms ?? 0)}</small>`}`;
  return text
    ? html`<li><details><summary class="line">${line}</summary>${textBox(text)}</details></li>`
    : html`<li><div class="line">${line}</div></li>`;
}
