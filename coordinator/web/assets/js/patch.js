// A change, file by file, and the ways to get it.

/** @import {Child} from "./ui.js" */
import { command } from "./actions.js";
import { number, shellWord } from "./format.js";
import { inside, outsideLink, panel } from "./parts.js";
import { html } from "./ui.js";

/** A file with more lines than this starts closed, and so does each after the first few. */
const mostOpenLines = 300;
const mostOpenFiles = 20;

/** @typedef {{path: string, renamed_from?: string, added: number, removed: number, binary: boolean, lines: string[]}} FilePatch */

/** @type {(patch: string) => FilePatch[]} Each file's lines lack those that only repeat its name. */
export function splitPatch(patch) {
  /** @type {FilePatch[]} */
  const files = [];
  let header = "";
  let inHunk = false;
  for (const line of patch.split("\n")) {
    const file = files.at(-1);
    if (line.startsWith("diff --git ")) {
      // Git shows a file that became a symlink, or the reverse, twice under the same header.
      const path = line.match(/^diff --git "?a\/(.*?)"? "?b\/\1"?$/)?.[1] ?? line;
      if (line !== header) files.push({ path, added: 0, removed: 0, binary: false, lines: [] });
      [header, inHunk] = [line, false];
    } else if (file && (inHunk ||= line.startsWith("@@"))) {
      if (line) file.lines.push(line);
      file.added += Number(line[0] === "+");
      file.removed += Number(line[0] === "-");
    } else if (file && line && !/^(index|---|\+\+\+) /.test(line)) {
      file.lines.push(line);
      file.path = line.match(/^rename to (.*)/)?.[1] ?? file.path;
      file.binary ||= line.startsWith("Binary files ");
    }
  }
  return files;
}

/** @type {(files: FilePatch[]) => Child} */
export const patchView = (files) => files.map((file, i) => html`
  <details class="file" open=${i < mostOpenFiles && file.lines.length <= mostOpenLines}>
    <summary class="line">
      <b>${file.path}</b><span class="about">${file.renamed_from && `was ${file.renamed_from}`}</span>
      ${file.binary
        ? html`<small>binary</small>`
        : html`<span class="good toned">+${number(file.added)}</span><span class="bad toned">−${number(file.removed)}</span>`}
    </summary>
    <pre class="patch">${runsOf(file.lines)}</pre>
  </details>`);

/** @type {(lines: string[]) => Child} One element for each run of like lines. */
function runsOf(lines) {
  /** @type {{tone: string, text: string}[]} */
  const runs = [];
  for (const line of lines) {
    const tone = { "+": "good", "-": "bad", " ": "" }[line[0]] ?? "plain";
    const last = runs.at(-1);
    if (last?.tone === tone) last.text += `\n${line}`;
    else runs.push({ tone, text: line });
  }
  return runs.map(({ tone, text }) => html`<span class=${tone}>${text}</span>`);
}

/** @type {(change: {root: string, base: string, branch: string, pullRequest?: string}) => Child} */
export function changePanel({ root, base, branch, pullRequest }) {
  const [git, name] = [`git -C ${shellWord(root)}`, shellWord(branch)];
  return panel("Get the change", !pullRequest && "on the server's host", inside(pullRequest
    ? html`<p class="said">Pull request: ${outsideLink(pullRequest)}</p>`
    : [command(`${git} diff ${base.slice(0, 12)} ${name}`, "Read it"), command(`${git} merge ${name}`, "Merge it")]));
}
