import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { load } from "../harness.ts";
import { ourOutput, readLua, realOutput, withPrelude } from "./oracle.ts";
import { generateProgram, withoutUnreliableLines } from "./program-generator.ts";

/** To hunt further, or to replay a failure: LUA_SEEDS=1000-5000 npx vitest run differential */
const [firstSeed, lastSeed = firstSeed] = (process.env.LUA_SEEDS ?? "1-60").split("-").map(Number);
const SEEDS = Array.from({ length: lastSeed - firstSeed + 1 }, (_, offset) => firstSeed + offset);
const MODES = ["plain", "points", "warm"] as const;

const filesIn = (folder: string) => readdirSync(new URL(folder, import.meta.url));

async function expectedOf(source: string) {
  const expected = await realOutput(source);
  expect(expected.at(-1), "the program runs to its end on real Lua").not.toMatch(/^failed: /);
  return expected;
}

/**
 * Runs a program in each mode. Then it runs several times on one load, with code generated at once: first from next to
 * no profile, so that guards fail all over, and later from a full one.
 */
function* ourOutputs(source: string, modes: readonly (typeof MODES)[number][] = MODES, runs = 3) {
  for (const mode of modes) yield [mode, ourOutput(source, mode)] as const;
  for (const mode of modes.slice(0, 2)) {
    const program = load(source, { mode, hotFuel: 20 });
    for (let run = 1; run <= runs; run++) yield [`${mode}, generated, run ${run}`, ourOutput(program, mode)] as const;
  }
}

describe("the manual's sections, as real Lua runs them and across a restore at every point", () => {
  test.each(filesIn("../cases"))("%s", async (file) => {
    const source = withPrelude(readLua(`../cases/${file}`));
    const expected = await expectedOf(source);
    for (const [how, actual] of ourOutputs(source)) expect(actual, how).toEqual(expected);
  });
});

describe("sweeps of operators and library functions", () => {
  test.each(filesIn("sweeps"))("%s", async (file) => {
    const source = withPrelude(`local SEED = ${firstSeed} ${readLua(`sweeps/${file}`)}`);
    const expected = await expectedOf(source);
    for (const [how, actual] of ourOutputs(source, ["plain"], 1)) {
      // A whole diff would run to many thousands of lines.
      const first = expected.findIndex((line, index) => line !== actual[index]);
      const around = (lines: string[]) => (first < 0 ? lines.length : lines.slice(Math.max(0, first - 5), first + 1));
      expect(around(actual), how).toEqual(around(expected));
    }
  });
});

describe("generated programs", () => {
  test.each(SEEDS)("seed %i", async (seed) => {
    const source = withPrelude(generateProgram(seed));
    const expected = withoutUnreliableLines(await expectedOf(source));
    for (const [how, actual] of ourOutputs(source)) {
      const replay = `${how}; replay with LUA_SEEDS=${seed} npx vitest run differential`;
      expect(withoutUnreliableLines(actual), replay).toEqual(expected);
    }
  });
});
