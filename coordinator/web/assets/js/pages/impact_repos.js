// The other repos that a change reaches: where each uses the affected code, and which of its tests to run.

/** @import {Impact, Reached} from "../types.js" */
/** @import {Child} from "../ui.js" */
import { command } from "../actions.js";
import { count, placeIn } from "../format.js";
import { badge, code, empty, inside, panel, prose, said, soft, table } from "../parts.js";
import { html, place, useState } from "../ui.js";

/** The first few repos start open. */
const mostOpen = 3;

/** @typedef {(omitted: number | undefined) => Child} Rest Says how many items a list leaves out, and leads to them. */

/** @type {(impact: Impact, rest: Rest) => Child} Shows nothing if no other repo was asked. */
export function otherRepos({ repo, repos = [], other_versions: versions = [], fleet, omitted }, rest) {
  if (!fleet || fleet.repos < 2) return null;
  return [
    panel("Other repos", `of ${count(fleet.repos - 1, "repo")}, the surest first`,
      repos.length
        ? repos.map((reached, i) => place(ReachedRepo, { key: reached.repo, reached, origin: repo, rest, startsOpen: i < mostOpen }))
        : empty("None is known to use the affected code"),
      rest(omitted?.repos)),
    versions.length > 0 && panel("Other versions", "their uses were joined to the library as it is here", table(versions, [
      ["Repo", (version) => version.repo, "wrap"],
      ["Requires", (version) => code(`${version.package} ${version.requires}`), "wrap"],
      ["In", (version) => code(version.manifest), "wrap"],
      ["The library is at", (version) => version.has, "wrap"],
    ]), rest(omitted?.other_versions)),
    fleet.gaps.length > 0 && panel("Not fully read", "the change may reach more in these", table(fleet.gaps, [
      ["Repo", (gap) => gap.repo, "wrap"],
      ["Graph", (gap) => badge(gap.status)],
      ["Why", (gap) => prose(gap.reason), "long"],
    ])),
  ];
}

/** @type {(props: {reached: Reached, origin?: string, rest: Rest, startsOpen: boolean}) => Child} Draws its lists once it is opened. */
function ReachedRepo({ reached, origin, rest, startsOpen }) {
  const [open, setOpen] = useState(startsOpen);
  /** @type {(list: "uses" | "tests") => number} */
  const total = (list) => reached[list].length + (reached.omitted?.[list] ?? 0);
  const through = reached.through.includes(origin ?? "") ? "" : `, through ${reached.through.join(", ")}`;
  return html`
    <details class="file" open=${open} onToggle=${(/** @type {ToggleEvent} */ event) => setOpen(event.newState === "open")}>
      <summary class="line reached">
        <b>${reached.repo}</b>
        ${reached.confidence === "exact" ? badge("reached", "busy") : badge("may be reached", "plain")}
        ${soft(`${count(total("uses"), "use")}, ${count(total("tests"), "test file")}${through}`)}
      </summary>
      ${open && html`<div class="preview">${usesAndTests(reached, rest)}</div>`}
    </details>`;
}

/** @type {(reached: Reached, rest: Rest) => Child} */
function usesAndTests({ repo, uses, tests, commands, evidence, omitted }, rest) {
  return [
    table(uses, [
      ["Place", (use) => code(placeIn(use.path, use.line)), "wrap"],
      ["Use", (use) => soft(`${use.from} ${use.confidence === "exact" ? "" : "perhaps "}${use.type} ${use.to} of ${use.to_repo}`), "wrap"],
    ]),
    rest(omitted?.uses),
    tests.length > 0 && table(tests, [["Test", code, "wrap"], ["Why", (path) => soft(evidence[path]), "wrap"]]),
    rest(omitted?.tests),
    inside(commands.length
      ? commands.map((text) => command(text, `Run at the root of ${repo}`))
      : said(soft("No test there is known to reach these uses."))),
    rest(omitted?.commands),
  ];
}
