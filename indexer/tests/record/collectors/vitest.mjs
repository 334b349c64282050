// @ts-check
// A coverage provider is the one hook around each test file that vitest takes on its command line. This one
// reports no coverage. It only tells node.cjs where test files begin and end.
import { createRequire } from "node:module";

/** @type {{begin(): void, end(testFile: string, isolated: boolean): void}} */
const collector = createRequire(import.meta.url)("./node.cjs");

export default {
  startCoverage: collector.begin,
  takeCoverage() {
    /** @type {{filepath: string, config: {isolate?: boolean, poolOptions?: Record<string, {isolate?: boolean}>}}} */
    const { filepath, config } = Reflect.get(globalThis, "__vitest_worker__");
    const isolated = [config, ...Object.values(config.poolOptions ?? {})].every((options) => options?.isolate !== false);
    collector.end(filepath, isolated);
    collector.begin();
  },
  stopCoverage() {},
  getProvider() {
    /** @type {object} */
    let options;
    return {
      name: "mars",
      /** @param {{config: {coverage: object}}} vitest */
      initialize(vitest) {
        options = { ...vitest.config.coverage, reporter: [] };
      },
      resolveOptions: () => options,
      clean() {},
      onAfterSuiteRun() {},
      generateCoverage() {},
      reportCoverage() {},
    };
  },
};
