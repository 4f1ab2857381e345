// Stands in for Vitest inside a Worker, where it cannot run. The matchers are its own.

import { JestAsymmetricMatchers, JestChaiExpect, JestExtend, setState } from "@vitest/expect";
import * as chai from "chai";

for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);

export const expect = Object.assign(chai.expect, { unreachable: (message) => chai.assert.fail(message) });
globalThis[Symbol.for("expect-global")] = expect;
setState({ assertionCalls: 0 }, expect);

export const tests = [];
export const cleanups = [];
const groups = [];

const show = (value) => (typeof value === "string" ? value : chai.util.inspect(value));

function withEach(define) {
  const each = (cases) => (title, run) => {
    for (const [index, item] of cases.entries()) {
      const values = Array.isArray(item) ? item : [item];
      let used = 0;
      const name = title.replace(/%[#a-z]/g, (mark) => (mark === "%#" ? index : show(values[used++])));
      define(name, () => run(...values));
    }
  };
  return Object.assign(define, { each });
}

export const test = withEach((title, ...rest) =>
  tests.push({ name: [...groups, title].join(" "), run: rest.find((part) => typeof part === "function") }),
);

export const describe = withEach((title, define) => {
  groups.push(title);
  define();
  groups.pop();
});

export const onTestFinished = (cleanup) => cleanups.push(cleanup);
