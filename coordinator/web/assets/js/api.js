// Calls to the HTTP API, and the session that they carry.

/** @import {Query} from "./address.js" */
import { queryString } from "./address.js";

const sessionKey = "mars.session";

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

/** @type {(path: string, init: RequestInit, pass?: string | null) => Promise<any>} */
async function call(path, init, pass = localStorage.getItem(sessionKey)) {
  const response = await fetch(`api/v1${path}`, { ...init, headers: { Authorization: `Bearer ${pass}` } }).catch(() => {
    throw new Failure(0, "the server does not answer", "check that `mars serve` is running");
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({}));
  throw new Failure(response.status, body.error || `the server answered with status ${response.status}`, body.remediation);
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export const get = (path, query = {}) => call(path + queryString(query), {});

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

/** For a page whose data does not change, so that it still notices a server or a session that has gone. */
export const ping = () => get("/reports", { limit: 1 });

/** @type {(credential: string) => Promise<void>} Takes the code of a sign-in link, or the API token. */
export async function signIn(credential) {
  const session = await call("/session", { method: "POST" }, encodeURIComponent(credential));
  localStorage.setItem(sessionKey, session.pass);
}

/** Ends the session on the server too. If that cannot be reached, the browser forgets the session all the same. */
export async function signOut() {
  await post("/session/end").catch(() => {});
  localStorage.removeItem(sessionKey);
}

export const isSignedIn = () => localStorage.getItem(sessionKey) !== null;
