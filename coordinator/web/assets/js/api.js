// Calls to the HTTP API, and the session that they carry.

/** @import {Query} from "./address.js" */
import { queryString } from "./address.js";

const sessionKey = "mars.session";
const leftKey = "mars.left";

/** A call that failed. Status 0 means that the server gave no answer. */
export class Failure extends Error {
  /**
   * @param {number} status
   * @param {string} problem
   * @param {string} [remedy]
   */
  constructor(status, problem, remedy) {
    super(problem[0].toUpperCase() + problem.slice(1) + (remedy ? `; ${remedy}.` : "."));
    this.status = status;
  }
}

export const session = () => localStorage.getItem(sessionKey);

/** The page on which the last session ran out, or null if it did not. */
export const pageLeft = () => localStorage.getItem(leftKey);

/** @type {(key: string, value: string | null) => void} Also tells this tab, as the browser tells the others. */
function store(key, value) {
  if (value === null) localStorage.removeItem(key);
  else localStorage.setItem(key, value);
  dispatchEvent(new StorageEvent("storage", { key }));
}

/** @type {(path: string, init: RequestInit, pass?: string | null) => Promise<any>} */
async function call(path, init, pass = session()) {
  /** @returns {never} */
  const unanswered = () => {
    throw new Failure(0, "the server does not answer", "check that `mars serve` is running");
  };
  const response = await fetch(`api/v1${path}`, { ...init, headers: { Authorization: `Bearer ${pass}` } }).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);
  if (response.status === 401 && pass !== null && pass === session()) {
    store(leftKey, location.hash);
    store(sessionKey, null);
  }
  const body = await response.json().catch(() => ({}));
  throw new Failure(response.status, body.error || `the server answered with status ${response.status}`, body.remediation);
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export const get = (path, query = {}) => call(path + queryString(query), {});

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

/**
 * @template T
 * @typedef {{value: T, problem?: undefined} | {value?: undefined, problem: string}} Answer
 */

/**
 * Turns the server's refusal into an answer, for a part of a page whose failure leaves the rest true.
 * @template T
 * @param {Promise<T>} asked
 * @returns {Promise<Answer<T>>}
 */
export async function orProblem(asked) {
  try {
    return { value: await asked };
  } catch (error) {
    if (error instanceof Failure && error.status > 0) return { problem: error.message };
    throw error;
  }
}

/** @type {(credential: string) => Promise<void>} Takes the code of a sign-in link, or a token. */
export async function signIn(credential) {
  const { pass } = await call("/session", { method: "POST" }, encodeURIComponent(credential));
  store(sessionKey, pass);
  store(leftKey, null);
}

/** Ends the session on the server too. If that cannot be reached, the browser forgets the session all the same. */
export async function signOut() {
  const pass = session();
  localStorage.removeItem(sessionKey); // so that the calls under way do not take their refusal for an expiry
  await call("/session/end", { method: "POST", signal: AbortSignal.timeout(10_000) }, pass).catch(() => {});
  store(sessionKey, null);
}
