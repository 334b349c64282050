// Signing in, by the link that `mars serve` prints or with a token.

/** @import {Address} from "../address.js" */
/** @import {Child} from "../ui.js" */
import { form, submitButton, useForm } from "../actions.js";
import { currentAddress, href, redirect } from "../address.js";
import { Failure, pageLeft, session, signIn } from "../api.js";
import { card, heading, inside, note, prose } from "../parts.js";
import { html, useLayoutEffect, useState } from "../ui.js";

/** @type {(address: Address) => Child} */
export function SignInPage({ query: { code } }) {
  const [problem, setProblem] = useState("");
  const [{ token }, field] = useForm({ token: "" });

  /** @type {(credential: string, refusal: string) => Promise<void>} */
  async function enter(credential, refusal) {
    const next = pageLeft() || href("");
    try {
      await signIn(credential);
    } catch (error) {
      setProblem(error instanceof Failure && error.status !== 401 ? error.message : refusal);
    }
    // Whoever was sent here from another page stays on it.
    if (session() && currentAddress().section === "sign-in") redirect(next.startsWith(href("sign-in")) ? href("") : next);
  }

  useLayoutEffect(() => {
    if (!code) return;
    history.replaceState(history.state, "", href("sign-in"));
    enter(code, "This link has expired, has been used, or belongs to another server.");
  }, [code]);

  return html`<div class="sign-in">${card(inside(
    heading("Sign in"),
    problem && note(prose(problem), "bad"),
    pageLeft() !== null && note("Your session has expired, or its token was revoked. Sign in to return to the page you were on.", "wait"),
    html`<p class="soft">${prose("Open the link that `mars serve` printed. For a new one, run this where the server is:")}</p>`,
    html`<code class="command">mars dashboard</code>`,
    form(() => enter(token.trim(), "That is not this server's token."),
      html`<label class="grow">Or paste a token<input ...${field("token")} type="password" required autocomplete="off" /></label>`,
      submitButton("Sign in"))))}</div>`;
}
