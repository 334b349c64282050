// @ts-check
// Prints the function that TypeScript's checker binds each call to, as the facts that facts.go reads.
// The files are named on standard input. The package `typescript` is the checkout's, or the one in NODE_PATH.
const fs = require("node:fs");
const path = require("node:path");
/** @type {typeof import("typescript")} */
const ts = require("node:module").createRequire(path.resolve("package.json"))("typescript");

const files = fs.readFileSync(0, "utf8").split("\n");
const config = ts.readConfigFile("tsconfig.json", ts.sys.readFile).config ?? {};
const program = ts.createProgram(files, ts.parseJsonConfigFileContent(config, ts.sys, ".").options);
const checker = program.getTypeChecker();

/** @param {import("typescript").Node} node */
const lineOf = (node) => node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;
/** @param {import("typescript").Node} node */
const idOf = (node) => `${node.getSourceFile().fileName}:${node.pos}`;
/** @param {...(string | number)} fields */
const print = (...fields) => console.log(fields.join("\t"));

/**
 * Reports a function that has a name and a body, with the members of that name in its class's supertypes.
 * @param {import("typescript").FunctionLikeDeclaration} node
 * @param {string} file
 */
function declare(node, file) {
  const name = ts.getNameOfDeclaration(node);
  if (!name || !node.body) return;
  print("function", idOf(node), file, lineOf(name), name.getText());
  const clauses = ts.isClassLike(node.parent) ? (node.parent.heritageClauses ?? []) : [];
  for (const base of clauses.flatMap((clause) => [...clause.types])) {
    for (const member of checker.getTypeAtLocation(base).getProperty(name.getText())?.declarations ?? []) {
      print("overrides", idOf(node), idOf(member));
    }
  }
}

/**
 * Reports a call. One through an interface, a variable or `any` is not judged, since anything of that name may fit it.
 * @param {import("typescript").CallExpression} node
 * @param {string} file
 */
function call(node, file) {
  const callee = node.expression;
  const name = ts.isPropertyAccessExpression(callee) ? callee.name : callee;
  if (!ts.isMemberName(name)) return;
  const target = checker.getResolvedSignature(node)?.declaration;
  const isOutside = target && !files.includes(path.relative(".", target.getSourceFile().fileName));
  if (target && "body" in target && target.body) {
    print("call", idOf(target), file, lineOf(name));
    print("mention", idOf(target), file, lineOf(name));
  } else if (!isOutside) {
    print("unjudged", name.text, file, lineOf(name));
  }
}

for (const file of files) {
  print("checked", file);
  /** @param {import("typescript").Node} node */
  const visit = (node) => {
    if (ts.isFunctionDeclaration(node) || ts.isMethodDeclaration(node) || ts.isArrowFunction(node) || ts.isFunctionExpression(node)) {
      declare(node, file);
    } else if (ts.isCallExpression(node)) {
      call(node, file);
    }
    ts.forEachChild(node, visit);
  };
  program.getSourceFile(file)?.forEachChild(visit);
}
