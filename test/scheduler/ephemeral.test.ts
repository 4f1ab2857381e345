import { expect, test } from "vitest";
import { openMortal } from "../dataspace/harness.ts";
import { failureOf, linesOf, start, statusOf, testBody } from "../machine/harness.ts";
import { GUARD } from "./family-harness.ts";

const SOURCE = `${GUARD} local _ <close> = guard("cleaned") cursors.assert({ "here", ... }) cursors.sleep("1d")`;

test.each([
  ["closes", (machine) => machine.close()],
  ["dies", (machine) => machine.crash()],
])("an ephemeral continuation is cancelled when the machine that spawned it %s", async (_how, end) => {
  const body = testBody();
  const [leaving, staying] = [await openMortal(body), await body.open()];
  await start(leaving, SOURCE, "ephemeral", { id: "ephemeral", ephemeral: true });
  await start(leaving, SOURCE, "lasting", { id: "lasting" });
  // Asking again for one that exists does not change what it is.
  await start(leaving, SOURCE, "lasting", { id: "lasting", ephemeral: true });
  const own = await start(staying, SOURCE, "own", { ephemeral: true });
  await body.advance(1000);
  await end(leaving);
  await body.advance(1000);
  const gone = await staying.get("ephemeral");
  expect([(await failureOf(gone.result())).code, await linesOf(gone)]).toEqual(["CANCELLED", ["cleaned"]]);
  expect([await statusOf(await staying.get("lasting")), await statusOf(own)]).toEqual(["sleeping", "sleeping"]);
  expect(body.query("SELECT room FROM cursor_tuples WHERE status = 'live' ORDER BY 1")).toEqual([
    { room: "lasting" },
    { room: "own" },
  ]);
});

test("a machine that only inspects cannot spawn one", async () => {
  const machine = await testBody().open({ mode: "inspect" });
  expect((await failureOf(start(machine, "", null, { ephemeral: true }))).message).toContain("ephemeral");
});
