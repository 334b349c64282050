// Data that a page shows: loaded, and loaded again for as long as the page is open and can be seen.

/** @import {Caller} from "./types.js" */
import { Failure } from "./api.js";
import { createContext, useContext, useLayoutEffect, useMemo, useState } from "./ui.js";

/**
 * @typedef {object} Connection What the loads of one session share.
 * @property {Map<string, unknown>} answers the latest data under each key, the least recently loaded first
 * @property {(key: string, problem?: Error) => void} report tells the frame how a load went
 * @property {boolean} reachable
 * @property {Caller} [caller]
 */

export const ConnectionContext = createContext(/** @type {Connection} */ ({ answers: new Map(), report() {}, reachable: true }));

export const useConnection = () => useContext(ConnectionContext);

/** A load waits this many times as long as the last took, so that it cannot keep a busy server busy. */
const pauseFactor = 10;
const mostPause = 30_000;
const usualPause = 1000;

/** A server that hangs fails no load, so after this long a load counts as a problem while it lasts. */
const overdue = 10_000;

const mostAnswers = 100;

/**
 * @template T
 * @typedef {{data: T | undefined, problem?: Error, reload: () => void}} Live
 */

/**
 * Keeps data up to date. The data always belongs to the key, so an answer never shows under another question.
 * @template T
 * @param {string} key names everything that load depends on
 * @param {(last: T | undefined) => Promise<T>} load
 * @param {(data: T) => number} [pause] the least milliseconds until the next load
 * @returns {Live<T>}
 */
export function useLive(key, load, pause = () => usualPause) {
  const { answers, report } = useConnection();
  const [, setLoads] = useState(0);
  const poller = useMemo(() => new Poller(/** @type {T | undefined} */ (answers.get(key)), load, pause), [key]);
  useLayoutEffect(() => {
    poller.run(() => {
      answers.delete(key);
      answers.set(key, poller.data);
      if (answers.size > mostAnswers) answers.delete(answers.keys().next().value ?? "");
      report(key, poller.problem);
      setLoads((n) => n + 1);
    });
    document.addEventListener("visibilitychange", poller.reload);
    return () => {
      document.removeEventListener("visibilitychange", poller.reload);
      poller.stop();
      report(key);
    };
  }, [poller]);
  return poller;
}

/** @template T */
class Poller {
  /** @type {Error | undefined} */
  problem;
  #stopped = false;
  #wanted = false;
  #wake = () => {};

  /**
   * @param {T | undefined} data
   * @param {(last: T | undefined) => Promise<T>} load
   * @param {(data: T) => number} pause
   */
  constructor(data, load, pause) {
    this.data = data;
    this.load = load;
    this.pause = pause;
  }

  /** @param {() => void} changed */
  async run(changed) {
    /** @type {(problem?: Error) => void} */
    const settle = (problem) => {
      this.problem = problem;
      if (!this.#stopped) changed();
    };
    while (!this.#stopped) {
      const started = performance.now();
      const watch = setTimeout(() => settle(new Failure(0, "the server is slow to answer")), overdue);
      let pause = usualPause;
      this.#wanted = false;
      try {
        this.data = await this.load(this.data);
        pause = Math.max(this.pause(this.data), Math.min(mostPause, (performance.now() - started) * pauseFactor));
        settle();
      } catch (error) {
        settle(/** @type {Error} */ (error));
      }
      clearTimeout(watch);
      while (!this.#wanted) {
        await new Promise((resolve) => {
          this.#wake = () => resolve(undefined);
          setTimeout(resolve, pause);
        });
        this.#wanted ||= !document.hidden;
      }
    }
  }

  reload = () => {
    this.#wanted = true;
    this.#wake();
  };

  stop() {
    this.#stopped = true;
    this.reload();
  }
}
