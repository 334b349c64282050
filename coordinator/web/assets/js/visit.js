// The life of one page: load, show, and load again for as long as it is open and can be seen.

/** @import {Address} from "./address.js" */
/** @import {Child} from "./dom.js" */
import { Failure } from "./api.js";

/**
 * @typedef {object} Page
 * @property {() => Promise<unknown>} load fetches what the page shows
 * @property {() => Child} view describes it, once a load has succeeded
 */

const leastPause = 1000;

/** A page waits this many times as long as its load took, so it cannot keep a busy server busy. */
const pauseFactor = 10;
const mostPause = 30_000;

/** A server that hangs fails no load, so after this long a load counts as a problem while it lasts. */
const overdue = 10_000;

export class Visit {
  /** @type {Error | undefined} Why the latest load failed. */
  problem;
  /** @type {Error | undefined} Why the user's latest action failed. */
  refusal;
  loaded = false;
  ended = false;
  #wake = () => {};
  #wanted = false;

  /**
   * @param {Address} address
   * @param {(visit: Visit) => Page} open
   * @param {() => void} render shows the page again, from what it has loaded
   */
  constructor(address, open, render) {
    this.id = address.id;
    this.query = address.query;
    this.render = render;
    this.page = open(this);
  }

  async run() {
    while (!this.ended) {
      const started = performance.now();
      this.#wanted = false;
      const watch = setTimeout(() => {
        this.problem = new Failure(0, "the server is slow to answer");
        this.render();
      }, overdue);
      this.problem = await attempt(this.page.load);
      clearTimeout(watch);
      if (this.ended) return;
      this.loaded ||= !this.problem;
      this.render();
      // Time spent on a connection that broke says nothing of how busy the server is.
      const took = this.problem instanceof Failure && this.problem.status === 0 ? 0 : performance.now() - started;
      const pause = Math.min(mostPause, Math.max(leastPause, took * pauseFactor));
      while (!this.#wanted) {
        await this.#sleep(pause);
        this.#wanted ||= !document.hidden;
      }
    }
  }

  /** Loads again, without waiting for the pause to end. */
  reload() {
    this.#wanted = true;
    this.#wake();
  }

  /** @param {() => Promise<unknown>} action something that the user asked for */
  async act(action) {
    this.refusal = await attempt(action);
    this.reload();
  }

  end() {
    this.ended = true;
    this.reload();
  }

  get unauthorized() {
    return this.problem instanceof Failure && this.problem.status === 401;
  }

  /** @type {(ms: number) => Promise<void>} */
  #sleep = (ms) =>
    new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, ms);
    });
}

/** @type {(action: () => Promise<unknown>) => Promise<Error | undefined>} */
const attempt = (action) => action().then(() => undefined, (error) => error);
