import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { ROOT } from "../support/folder.ts";

test("memory stays flat over many installs and spawns", () => {
  const script = `
    import { openMachine } from "./src/index.ts";
    const machine = await openMachine({ path: ":memory:", effects: { echo: (n) => n } });
    async function heapAfter(round) {
      for (let batch = 0; batch < 10; batch++) {
        await Promise.all(Array.from({ length: 100 }, async (_, n) => {
          const program = await machine.install("return cursors.effect('echo', " + [round, batch, n].join("+") + ")");
          for (let run = 0; run < 5; run++) await (await machine.spawn(program)).result();
        }));
      }
      for (let pass = 0; pass < 3; pass++) gc();
      return process.memoryUsage().heapUsed;
    }
    await heapAfter(0);
    const before = await heapAfter(1);
    await heapAfter(2);
    console.log((await heapAfter(3)) - before);
    await machine.close();`;
  // V8's own cache of compiled source text lets go only as it ages.
  const flags = ["--expose-gc", "--no-compilation-cache", "--import", "tsx", "--input-type=module", "-e", script];
  expect(Number(execFileSync(process.execPath, flags, { cwd: ROOT, encoding: "utf8" }))).toBeLessThan(3 * 2 ** 20);
});
