// Signing in, by the link that `mars serve` prints or with the token.

/** @import {Page, Visit} from "../visit.js" */
import { currentAddress, href } from "../address.js";
import { Failure, isSignedIn, signIn } from "../api.js";
import { h } from "../dom.js";
import { inside, note, prose } from "../parts.js";

/** @type {(visit: Visit) => Page} */
export function signInPage(visit) {
  let problem = "";

  /** @type {(credential: string, refusal: string) => Promise<void>} */
  async function enter(credential, refusal) {
    try {
      await signIn(credential);
    } catch (error) {
      problem = error instanceof Failure && error.status !== 401 ? error.message : refusal;
    }
    if (!isSignedIn()) return visit.render();
    // Whoever was sent here from another page stays on it.
    if (currentAddress().section === "sign-in") history.replaceState(null, "", href(""));
    dispatchEvent(new Event("hashchange"));
  }

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function submit(event) {
    event.preventDefault();
    enter(String(new FormData(event.currentTarget).get("token")).trim(), "That is not this server's token.");
  }

  return {
    async load() {
      const { code } = currentAddress().query;
      if (!code) return;
      history.replaceState(null, "", href("sign-in"));
      await enter(code, "This link has expired, has been used, or belongs to another server.");
    },
    view: () => h("section.card.sign-in", null, inside(
      h("h1", null, "Sign in"),
      problem && note(problem, "bad"),
      h("p.soft", null, prose("Open the link that `mars serve` printed. For a new one, run this where the server is:")),
      h("code.command", null, "mars dashboard"),
      h("form", { onsubmit: submit },
        h("label.grow", null, "Or paste a token",
          h("input", { name: "token", type: "password", required: true, autocomplete: "off" })),
        h("button.primary", null, "Sign in")))),
  };
}
