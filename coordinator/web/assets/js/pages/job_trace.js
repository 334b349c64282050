// A job's trace, turn by turn. Events never change, so each is fetched and described once.

/** @import {Child, View} from "../dom.js" */
/** @import {Job, TraceEvent} from "../types.js" */
import { get } from "../api.js";
import { h } from "../dom.js";
import { bytes, duration, number } from "../format.js";
import { isUnfinished } from "../job_table.js";
import { badge, empty, inside, panel, textBox } from "../parts.js";

export class Trace {
  /** @type {{label: string, run: number, attempt: number, tokens?: string, events: View[]}[]} */
  #turns = [];
  /** @type {TraceEvent | undefined} */
  #context;
  #after = 0;
  /** What the role was asked to do: the last section of its first message. */
  task = "";

  /** @param {string} path of the job in the API */
  constructor(path) {
    this.path = path;
  }

  get isEmpty() {
    return this.#turns.length === 0;
  }

  async load() {
    for (;;) {
      /** @type {TraceEvent[]} */
      const events = await get(`${this.path}/trace`, { after: this.#after });
      if (!events.length) return;
      for (const event of events) this.#add(event);
    }
  }

  /** @param {TraceEvent} event */
  #add(event) {
    this.#after = event.seq;
    if (event.type === "context") this.#context = event;
    if (event.type === "prompt" && event.title === "task") this.task = event.text?.match(/^## TASK\n(.*)/ms)?.[1].trim() ?? "";
    const label = event.type === "end" ? "End" : event.turn ? `Turn ${event.turn}` : "Start";
    let turn = this.#turns.at(-1);
    const { run = 1, attempt } = event;
    if (turn?.label !== label || turn.run !== run || turn.attempt !== attempt) this.#turns.push((turn = { label, run, attempt, events: [] }));
    if (event.type !== "reply") {
      turn.events.push(eventView(event));
      return;
    }
    if (event.data) turn.tokens = `${number(event.data.prompt_tokens ?? 0)} in, ${number(event.data.completion_tokens ?? 0)} out`;
    if (event.text) turn.events.push(h("li.said", null, event.text));
  }

  /** @type {(job: Job) => Child} */
  view = (job) => {
    const context = this.#context;
    const retried = this.#turns.some((turn) => turn.attempt > 1);
    const rerun = this.#turns.some((turn) => turn.run > 1);
    return [
      panel("Trace", isUnfinished(job) && !this.isEmpty && "following", this.isEmpty
        ? isUnfinished(job)
          ? empty("Nothing yet", "Steps appear here as the job takes them.")
          : empty("No trace", "The job recorded no steps, or they are older than `retention.traces`.")
        : this.#turns.map(({ label, run, attempt, tokens, events }) => h("div.turn", null,
          h("div", null, h("h3", null, label), rerun && h("p", null, `run ${run}`), retried && h("p", null, `attempt ${attempt}`), tokens && h("p", { title: "tokens" }, tokens)),
          h("ol", null, events)))),
      context?.text && panel("Injected context", context.title, inside(textBox(context.text))),
    ];
  };
}

/** @type {(event: TraceEvent) => View} */
function eventView(event) {
  const { type, title = "", text = "", data } = event;
  const [name, ...rest] = type === "tool" ? title.split(" ") : [type, title];
  const line = [
    h("b", null, name),
    h(type === "tool" ? "code.about" : "span.about", { title: rest.join(" ") }, rest.join(" ")),
    data?.failed && badge("failed"),
    type === "tool" && data && h("small", null, `${bytes(data.bytes ?? 0)} · ${duration(data.duration_ms ?? 0)}`),
  ];
  return h("li", null, text ? h("details", null, h("summary.line", null, line), textBox(text)) : h("div.line", null, line));
}
