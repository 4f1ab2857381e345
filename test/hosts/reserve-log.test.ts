import { copyFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { openMachine } from "../../src/index.ts";
import { start, testBody } from "../machine/harness.ts";

test("a log with room reserved in it is recovered whole", async () => {
  const body = testBody();
  const machine = await body.open();
  const handle = await start(machine, "for n = 1, 30 do cursors.checkpoint(n) end return 'kept'");
  await handle.result();
  expect(statSync(`${body.path}-wal`).size).toBeGreaterThan(4_000_000);

  // The files as a crash would leave them.
  for (const suffix of ["", "-wal"]) copyFileSync(`${body.path}${suffix}`, `${body.path}-copy${suffix}`);
  const recovered = await openMachine({ path: `${body.path}-copy`, mode: "inspect" });
  expect(await (await recovered.get(handle.id)).inspect()).toMatchObject({ cursor: 31, result: "kept" });
  await recovered.close();
});
