import { expect, test } from "vitest";
import { failureOf, linesOf, start, statusOf, testBody, turns } from "../machine/harness.ts";

/** Enough that a spinner outlasts any test, however slow the machine. */
const ENDLESS = { limits: { fuel: 1e15 } };
const SPINNER = `local _ <close> = setmetatable({}, {__close = function() print("closed", turns) end})
  turns = 0
  cursors.checkpoint()
  coroutine.wrap(function() while true do turns = turns + 1 end end)()`;

test.each([256, 1])("others run beside steps that never wait, in batches of %i", async (batchSize) => {
  const machine = await testBody().open({ ...ENDLESS, batchSize });
  const spinners = [await start(machine, SPINNER), await start(machine, SPINNER)];
  await turns();
  const other = await start(machine, "local n = 0 for i = 1, 5e7 do n = n + 1 end cursors.checkpoint() return n");
  expect(await other.result()).toBe(5e7);
  expect(await Promise.all(spinners.map(statusOf))).toEqual(["leased", "leased"]);
});

test("a cancel overtakes a step in mid-run, and cleans up from the last commit", async () => {
  const machine = await testBody().open(ENDLESS);
  const spinner = await start(machine, SPINNER);
  await turns();
  await spinner.cancel();
  expect((await failureOf(spinner.result())).code).toBe("CANCELLED");
  expect(await linesOf(spinner)).toEqual(["closed\t0"]);
});

test("a step that is closed in mid-run leaves no trace, and runs again", async () => {
  const body = testBody();
  const machine = await body.open(ENDLESS);
  const { id } = await start(
    machine,
    'print("began") local now = cursors.now() while cursors.now() == now do end return 1',
  );
  await turns();
  await machine.close();
  const handle = await (await body.open(ENDLESS)).get(id);
  await body.advance(1);
  expect([await handle.result(), await linesOf(handle)]).toEqual([1, ["began"]]);
});

test("fuel is counted across pauses, for more long steps than take turns at once", async () => {
  const machine = await testBody().open({ limits: { fuel: 2e8 } });
  const program = await machine.install("while true do end");
  const handles = await Promise.all(Array.from({ length: 6 }, () => machine.spawn(program)));
  const errors = await Promise.all(handles.map((handle) => failureOf(handle.result())));
  expect(errors.map(({ failure }) => failure.code)).toEqual(Array(6).fill("OUT_OF_FUEL"));
});
