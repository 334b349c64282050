// What stands around every page: the navigation, the state of the connection, and problems.

/** @import {View} from "./dom.js" */
/** @import {Visit} from "./visit.js" */
import { href } from "./address.js";
import { isSignedIn } from "./api.js";
import { h } from "./dom.js";
import { badge, note, prose } from "./parts.js";
import { nextTheme, theme } from "./theme.js";

const sections = [["", "Fleet"], ["jobs", "Jobs"], ["repos", "Repos"], ["impact", "Impact"], ["reports", "Reports"]];

/**
 * @param {Visit} visit
 * @param {string} section
 * @param {string} place names the page, so that no two share a node
 * @param {() => void} signOut
 * @returns {View[]}
 */
export function frame(visit, section, place, signOut) {
  const signedIn = isSignedIn();
  const problem = visit.problem ?? visit.refusal;
  return [
    h("header.top", null, h("div", null,
      h("button.skip", { onclick: () => document.querySelector("main")?.focus() }, "Skip to the page"),
      h("a.brand", { href: href("") }, h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), "mars"),
      signedIn && h("nav", { "aria-label": "Sections" },
        sections.map(([name, label]) => h("a", { href: href(name), "aria-current": name === section && "page" }, label))),
      h("div.row", null,
        signedIn && (visit.problem ? badge("Not updating", "bad") : badge("Live", "good")),
        h("button.quiet", { id: "theme", onclick: () => { nextTheme(); visit.render(); } }, `Theme: ${theme()}`),
        signedIn && h("button.quiet", { id: "sign-out", onclick: signOut }, "Sign out")))),
    h("main", { key: place, tabindex: -1 }, problem && note(prose(problem.message), "bad", "problem"), visit.loaded && visit.page.view()),
  ];
}
