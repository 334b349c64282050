// The change that a job returned.

/** @import {Child} from "../dom.js" */
/** @import {Diff} from "../types.js" */
import { Failure, get } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { empty, panel } from "../parts.js";

/** A file with more lines than this starts closed. */
const mostOpenLines = 300;

/** @type {(path: string) => Promise<Child>} path is that of the job in the API. */
export async function diffPanel(path) {
  /** @type {Diff} */
  let diff;
  try {
    diff = await get(`${path}/diff`);
  } catch (error) {
    if (error instanceof Failure && error.status >= 404) return panel("Diff", null, empty("No diff to show", error.message));
    throw error;
  }
  if (!diff.files.length) return panel("Diff", null, empty("No file changed"));
  const patches = splitPatch(diff.patch);
  return panel("Diff", count(diff.files.length, "file"),
    diff.files.map((file, i) => h("details.file", { open: i < 20 && patches[i]?.length <= mostOpenLines },
      h("summary.line", null,
        h("b", null, file.path), h("span.about", null, file.renamed_from && `was ${file.renamed_from}`),
        file.binary ? h("small", null, "binary") : [h("span.good.toned", null, `+${number(file.added)}`), h("span.bad.toned", null, `−${number(file.removed)}`)]),
      h("div.scroll", { tabindex: 0 }, h("pre.patch", null, runsOf(patches[i] ?? ["Past the limit of 1 MiB."]))))),
    diff.truncated && h("footer", null, "The diff is cut. For all of it: ", h("code", null, `git diff ${diff.base.slice(0, 12)} ${diff.head.slice(0, 12)}`)));
}

/** @type {(patch: string) => string[][]} The lines of each file, less those that only repeat its name. */
function splitPatch(patch) {
  /** @type {string[][]} */
  const files = [];
  let header = "";
  let inHunk = false;
  for (const line of patch.split("\n")) {
    if (line.startsWith("diff --git ")) {
      // Git shows a file that became a symlink, or the reverse, twice under the same header.
      if (line !== header) files.push([]);
      [header, inHunk] = [line, false];
    } else if (line) {
      inHunk ||= line.startsWith("@@");
      if (inHunk || !/^(index|---|\+\+\+) /.test(line)) files.at(-1)?.push(line);
    }
  }
  return files;
}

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
  return runs.map(({ tone, text }) => h("span", { class: tone }, text));
}
