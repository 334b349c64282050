// A reporter for node:test that tells mars which file each test came from, as lines of JSON.
import { basename } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @param {AsyncIterable<import("node:test/reporters").TestEvent>} events
 * @returns {AsyncGenerator<string>}
 */
export default async function* report(events) {
  /** @type {string[]} The suites and tests that are open, outermost first. */
  const open = [];
  /** @type {Map<string, string>} The end of each file's standard error, which explains a file that fails to load. */
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") {
      open.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:stderr") {
      const key = basename(data.file ?? "");
      printed.set(key, ((printed.get(key) ?? "") + data.message).slice(-4000));
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details?.error;
      const skipped = data.skip !== undefined || data.todo !== undefined;
      if (data.details?.type === "suite" && !skipped && (!error || error.failureType === "subtestsFailed")) continue;
      const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : (data.file ?? "");
      const isFile = data.nesting === 0 && basename(file) === basename(data.name);
      const cause = error?.cause ?? error;
      yield `${JSON.stringify({
        file,
        name: isFile ? "" : [...open.slice(0, data.nesting), data.name].join(" > "),
        status: skipped ? "skipped" : error ? "failed" : "passed",
        output: error ? (isFile && printed.get(basename(file))) || String(cause.stack ?? cause) : "",
        seconds: (data.details?.duration_ms ?? 0) / 1000,
        broken: isFile && Boolean(error),
      })}\n`;
    }
  }
}
