// @ts-check
// Writes down which of a repo's functions each test file runs, and which of its files it opens.
//
// mars preloads this module into every Node process of the run. Functions come from V8's own coverage,
// mapped back to the source through inline source maps. The trace format is described in trace.go.
"use strict";

const childProcess = require("node:child_process");
const fs = require("node:fs");
const inspector = require("node:inspector");
const Module = require("node:module");
const net = require("node:net");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const threads = require("node:worker_threads");

const START = "start";
const CACHED = "cached";
const UNSEEN = "unseen";
const SCRIPT = /\.[cm]?[jt]sx?$/;
// Compilers and resolvers keep their settings and results from one test file to the next.
const TOOL = /\/node_modules\/(@babel|@swc|babel-[^/]*|browserslist|esbuild[^/]*|jest-(config|resolve)|ts-jest|ts-node|tsx|typescript)\//;
const JEST_FRAMEWORK = /\/jest-circus\/(build\/)?runner\.js$|\/jest-jasmine2\/build\/index\.js$/;

// Tests replace these, so the originals are kept.
const { openSync, readFileSync, writeSync } = fs;
const realpath = fs.realpathSync.native;

const traces = process.env.MARS_RECORD_TRACES;
const root = process.env.MARS_RECORD_ROOT + "/";
const name = `node-${process.pid}-${threads.threadId}-${process.hrtime.bigint()}`;
const session = new inspector.Session();
/** @type {Set<string>} */
const written = new Set();
/** @type {Set<net.Server>} */
const servers = new Set();
/** @type {number | undefined} */
let output;
let owner = process.env.MARS_RECORD_OWNER ?? START;
let filesBegun = 0;
let busy = false;

/** @param {string} source @param {string} target */
function link(source, target) {
  const line = `${source}\t${target}\n`;
  if (!written.has(line)) {
    written.add(line);
    output ??= openSync(`${traces}/${name}.trace`, "a");
    writeSync(output, line);
  }
}

/** Runs an action so that it cannot fail a test. If it fails, the test's trace counts as incomplete.
 * @param {() => void} action */
function guarded(action) {
  if (busy) return;
  busy = true;
  try {
    action();
  } catch {
    link(owner, UNSEEN);
  } finally {
    busy = false;
  }
}

/** Returns a file's path from the repo's root, if it is the repo's own.
 * @param {string} file a path or a URL @returns {string | undefined} */
function inRepo(file) {
  let real = file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file);
  try {
    real = realpath(real);
  } catch {
    return undefined;
  }
  return real.startsWith(root) && !real.includes("/node_modules/", root.length - 1) ? real.slice(root.length) : undefined;
}

/** Returns the files of the functions on the stack, innermost first, without Node's own and those that only pass a call on.
 * @returns {string[]} */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, sites) => sites.map((site) => site.getFileName() ?? "");
  Error.stackTraceLimit = 30;
  const files = /** @type {string[]} */ (/** @type {unknown} */ (new Error().stack));
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const passesOn = /^node:(?!internal\/modules\/)|\/node_modules\/(graceful-fs|fs-extra|universalify)\//;
  return files.filter((file) => file !== "" && file !== __filename && !passesOn.test(file));
}

/** Sends a command to V8. A session within the thread answers at once.
 * @template Result @param {string} method @param {object} [params] @returns {Result} */
function post(method, params) {
  /** @type {{error: Error | null, result: unknown}} */
  let answer = { error: new Error(`${method} did not answer`), result: undefined };
  session.post(method, params, (error, result) => (answer = { error, result }));
  if (answer.error) throw answer.error;
  return /** @type {Result} */ (answer.result);
}

/** Returns a function from an offset in a script to the line of its source, or undefined if the script gives no way to tell.
 * @param {string} script @param {string} file @returns {((offset: number) => number | undefined) | undefined} */
function lineFinder(script, file) {
  const starts = [0, ...Array.from(script.matchAll(/\n/g), (match) => match.index + 1)];
  /** @param {number} offset */
  const lineAt = (offset) => {
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      [low, high] = starts[middle] <= offset ? [middle, high] : [low, middle - 1];
    }
    return low;
  };
  const marker = script.lastIndexOf("//# sourceMappingURL=data:");
  const encoded = marker < 0 ? undefined : /^[^,]*base64,([\w+/=]+)/.exec(script.slice(marker))?.[1];
  if (encoded === undefined) {
    // Without a map, the lines hold only if the script is the source, in a wrapper or with its types blanked out.
    const source = readFileSync(root + file, "utf8").replace(/^\uFEFF|^#!.*/, "");
    const isSource = script.includes(source) || script.replace(/\n\n\/\/# sourceURL=.*$/, "").length === source.length;
    return isSource ? (offset) => lineAt(offset) + 1 : undefined;
  }
  const map = new Module.SourceMap(JSON.parse(Buffer.from(encoded, "base64").toString()));
  return (offset) => {
    const line = lineAt(offset);
    const entry = map.findEntry(line, offset - starts[line]);
    return "generatedLine" in entry && entry.generatedLine === line ? entry.originalLine + 1 : undefined;
  };
}

/** Credits the functions that ran since the last call to the present owner. */
function takeCoverage() {
  /** @type {inspector.Profiler.TakePreciseCoverageReturnType} */
  const { result } = post("Profiler.takePreciseCoverage");
  let debugging = false;
  for (const { url, scriptId, functions } of result) {
    const file = /^(file:|\/)/.test(url) && !url.includes("/node_modules/") ? inRepo(url.replace(/\?.*/, "")) : undefined;
    if (file === undefined) continue;
    if (!SCRIPT.test(file)) {
      link(owner, `open:${file}`); // JSON, a style sheet or a component, compiled into a module
      continue;
    }
    if (!debugging) post("Debugger.enable");
    debugging = true;
    /** @type {inspector.Debugger.GetScriptSourceReturnType} */
    const { scriptSource } = post("Debugger.getScriptSource", { scriptId });
    const lineOf = lineFinder(scriptSource, file);
    link(owner, `code:0:${file}`);
    if (lineOf === undefined) {
      link(CACHED, `open:${file}`);
      continue;
    }
    const firstLineEnd = (scriptSource + "\n").indexOf("\n");
    for (const { functionName, ranges } of functions) {
      const { startOffset, endOffset, count } = ranges[0];
      // The script itself, and a runner's wrapper around it, start on a line that may be a function's.
      const spansScript = startOffset < firstLineEnd && endOffset >= scriptSource.length - 4;
      const isWrapper = spansScript && ["", "Object.<anonymous>"].includes(functionName);
      if (count === 0 || isWrapper) continue;
      for (const line of [lineOf(startOffset), lineOf(endOffset - 1)]) {
        if (line !== undefined) link(owner, `code:${line}:${file}`);
      }
    }
  }
  if (debugging) post("Debugger.disable");
}

/** @param {string} next */
function setOwner(next) {
  guarded(takeCoverage);
  owner = next;
  if (next === START) delete process.env.MARS_RECORD_OWNER;
  else process.env.MARS_RECORD_OWNER = next;
}

/** Starts to collect for a test file. Its name may not be known until it ends. */
function begin() {
  setOwner(`shared:${name}-${++filesBegun}`);
}

/** Credits all since begin to a test file.
 * @param {string} testFile @param {boolean} isolated whether the file loaded its modules afresh */
function end(testFile, isolated) {
  const file = inRepo(testFile);
  if (file !== undefined) {
    link(`test:${file}`, owner);
    if (!isolated || owner === START) link(`test:${file}`, UNSEEN);
  }
  setOwner(START);
}

/** Makes a method tell `observe` its arguments before it runs.
 * @param {object} target @param {string} method @param {(self: unknown, args: unknown[]) => void} observe */
function watch(target, method, observe) {
  const original = Reflect.get(target, method);
  const watched = new Proxy(original, {
    apply(fn, self, args) {
      guarded(() => observe(self, args));
      return Reflect.apply(fn, self, args);
    },
    construct(fn, args, newTarget) {
      guarded(() => observe(undefined, args));
      return Reflect.construct(fn, args, newTarget);
    },
  });
  Reflect.set(target, method, watched);
}

/** @param {unknown} _ @param {unknown[]} args */
function onRead(_, [target]) {
  if (typeof target === "number" || String(target).includes("/node_modules/")) return;
  const file = inRepo(String(target));
  if (file === undefined) return;
  const [caller = ""] = callers();
  // Loaders read every script. One counts as data only where the repo's own code reads it.
  if (SCRIPT.test(file) && (caller.startsWith("node:") || caller === "" || inRepo(caller) === undefined)) return;
  link(owner, `open:${file}`);
  if (owner === START || TOOL.test(caller)) link(CACHED, `open:${file}`);
}

/** Notes that a test, or the repo's own set-up code, has another process or thread do something. */
function onLeaving() {
  const files = callers().filter((file) => !file.startsWith("node:"));
  if (TOOL.test(files[0] ?? "")) return;
  if (owner !== START || files.some((file) => inRepo(file) !== undefined)) link(owner, UNSEEN);
}

/** @param {unknown} _ @param {unknown[]} args */
function onConnect(_, args) {
  const first = Array.isArray(args[0]) ? args[0][0] : args[0];
  const wanted = String(typeof first === "object" ? (first.path ?? first.port) : first);
  const isOwn = [...servers].some((server) => {
    const address = server.address();
    return String(typeof address === "string" ? address : address?.port) === wanted;
  });
  if (!isOwn) onLeaving();
}

/** Jest has no option that adds a hook around test files, but it loads its test framework anew for each and calls it once. */
function watchJest() {
  const load = Reflect.get(Module, "_load");
  /** @this {unknown} @param {string} request @param {unknown[]} rest */
  function loadAndWrap(request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (!JEST_FRAMEWORK.test(request)) return loaded;
    begin();
    /** @param {[unknown, unknown, unknown, unknown, string]} args */
    const runFile = async (...args) => {
      try {
        return await (loaded.default ?? loaded)(...args);
      } finally {
        end(args[4], true);
      }
    };
    return { __esModule: true, default: runFile };
  }
  Reflect.set(Module, "_load", loadAndWrap);
}

function install() {
  try {
    session.connect();
  } catch {
    return; // the process that starts the files of `node --test` has no inspector, and runs no test
  }
  post("Profiler.enable");
  // Without counts, V8 reports a function once in its life, and not again for the next test file.
  post("Profiler.startPreciseCoverage", { callCount: true, detailed: false });
  for (const method of ["open", "readFile", "copyFile", "cp"]) {
    watch(fs, method, onRead);
    watch(fs, method + "Sync", onRead);
    watch(fs.promises, method, onRead);
  }
  watch(fs, "createReadStream", onRead);
  for (const method of ["spawnSync", "execSync", "execFileSync"]) watch(childProcess, method, onLeaving);
  watch(childProcess.ChildProcess.prototype, "spawn", onLeaving);
  watch(threads, "Worker", onLeaving);
  watch(net.Server.prototype, "listen", (server) => servers.add(/** @type {net.Server} */ (server)));
  watch(net.Socket.prototype, "connect", onConnect);
  Module.syncBuiltinESMExports();
  watchJest();

  // `node --test` gives each file a process of its own, and marks that process with this variable.
  const nodeTestFile = process.env.NODE_TEST_CONTEXT && owner === START && threads.isMainThread ? process.argv[1] : undefined;
  if (nodeTestFile !== undefined) begin();
  process.on("exit", () => (nodeTestFile === undefined ? guarded(takeCoverage) : end(nodeTestFile, true)));
}

if (traces !== undefined) install();
module.exports = { begin, end };
