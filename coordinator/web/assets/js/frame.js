// What stands around every page: the navigation, the state of the connection, and its problems.

/** @import {Connection} from "./live.js" */
/** @import {Caller} from "./types.js" */
/** @import {Child} from "./ui.js" */
import { href } from "./address.js";
import { Failure, get, signOut } from "./api.js";
import { ConnectionContext, useConnection, useLive } from "./live.js";
import { focusPage } from "./navigation.js";
import { badge, note, prose } from "./parts.js";
import { ThemeButton } from "./theme.js";
import { html, place, useMemo, useState } from "./ui.js";

const sections = [
  ["", "Overview"], ["jobs", "Jobs"], ["workflows", "Workflows"], ["campaigns", "Campaigns"],
  ["repos", "Repos"], ["impact", "Impact"], ["reports", "Reports"], ["fleet", "Fleet"],
];

/** @type {(page: Child, navigation?: Child, status?: Child, account?: Child) => Child} */
export const frame = (page, navigation, status, account) => html`
  <header class="top"><div>
    <button class="skip" onClick=${focusPage}>Skip to the page</button>
    <a class="brand" href=${href("")}><img src="icon.svg" alt="" width="22" height="22" />mars</a>
    ${navigation}
    <div class="row">${status}<${ThemeButton} />${account}</div>
  </div></header>
  <main tabindex="-1">${page}</main>`;

/** @type {(props: {section: string, page: Child}) => Child} Holds what the loads of one session share. */
export function Session({ section, page }) {
  const [problems, setProblems] = useState(/** @type {Map<string, Error>} */ (new Map()));
  const answers = useMemo(() => new Map(), []);
  /** @type {Connection["report"]} */
  const report = (key, problem) => setProblems((last) => {
    if (last.get(key)?.message === problem?.message) return last;
    const next = new Map(last);
    if (problem) next.set(key, problem);
    else next.delete(key);
    return next;
  });
  const all = [...problems.values()];
  const unanswered = all.find((problem) => problem instanceof Failure && problem.status === 0);
  return html`
    <${ConnectionContext.Provider} value=${{ answers, report, reachable: !unanswered }}>
      ${place(SignedIn, { section, page, problem: unanswered ?? all[0] })}
    <//>`;
}

/** @type {(props: {section: string, page: Child, problem?: Error}) => Child} */
function SignedIn({ section, page, problem }) {
  // This load also notices a server or a session that has gone, on a page whose own data does not change.
  const caller = useLive("caller", () => /** @type {Promise<Caller>} */ (get("/session"))).data;
  const connection = { ...useConnection(), caller };
  return frame(
    [
      problem && note(prose(problem.message), "bad"),
      html`<${ConnectionContext.Provider} value=${connection}>${page}<//>`,
    ],
    html`<nav aria-label="Sections">${sections.map(([name, label]) =>
      html`<a href=${href(name)} aria-current=${name === section && "page"}>${label}</a>`)}</nav>`,
    problem ? badge("Not updating", "bad") : badge("Live", "good"),
    html`<button class="quiet" title=${caller && `Signed in as ${caller.name}, with the right ${caller.rights}`} onClick=${signOut}>
      Sign out
    </button>`);
}
