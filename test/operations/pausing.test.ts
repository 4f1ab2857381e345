import { expect, test } from "vitest";
import { failureOf, gate, linesOf, start, statusOf, testBody, turns } from "../machine/harness.ts";

test("a paused continuation stores the receipt of what is in flight, and takes no step until it is resumed, even after a restart", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work } });
  const handle = await start(machine, `print(cursors.effect("work")) return cursors.effect("work")`, null, {
    id: "job",
  });
  await turns();
  expect([await handle.pause(), await handle.pause()]).toEqual([true, false]);
  work.calls[0].resolve("first");
  await turns();
  expect(await handle.inspect()).toMatchObject({ status: "paused", blockedOn: [], effects: [{ value: "first" }] });
  expect((await machine.metrics()).statuses).toMatchObject({ paused: 1, blocked: 0, awaiting: 0 });
  await machine.close();

  const later = await body.open({ effects: { work: () => "second" }, grants: ["*"] });
  const again = await later.get("job");
  await turns();
  expect([await linesOf(again), await later.list({ status: "paused" })]).toMatchObject([[], [{ id: "job" }]]);
  expect([await again.resume(), await again.resume()]).toEqual([true, false]);
  expect([await again.result(), await linesOf(again), await again.pause()]).toEqual(["second", ["first"], false]);
});

test("a pause holds retries, timers and children", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work } });
  const handle = await start(
    machine,
    `return { cursors.join(cursors.split(
    function() return cursors.effect("work") end, function() cursors.sleep("1m") return "slept" end)) }`,
  );
  await turns();
  await handle.pause();
  work.calls[0].reject(new Error("down"));
  await body.advance(3_600_000);
  expect([work.calls.length, (await machine.list()).map(({ status }) => status)]).toEqual([
    1,
    ["paused", "paused", "paused"],
  ]);
  await handle.resume();
  await turns();
  work.calls[1].resolve("worked");
  expect(await handle.result()).toEqual(["worked", "slept"]);
});

test("a step that is under way when the pause comes starts no effect", async () => {
  const work = gate();
  const machine = await testBody().open({ effects: { work }, workers: 1 });
  const handle = await start(machine, `for _ = 1, 3e8 do end return cursors.effect("work")`);
  await expect.poll(() => statusOf(handle), { interval: 1 }).toBe("leased");
  await handle.pause();
  await machine.runFor("10s");
  expect([work.calls, (await handle.inspect()).cursor]).toEqual([[], 0]);
});

test.each([
  ["a cancel", (handle) => handle.cancel()],
  ["a deadline", (_, body) => body.advance(60_000)],
])("%s ends a pause, so the cleanup runs", async (_, stop) => {
  const body = testBody();
  const machine = await body.open({ effects: { undo: () => "undone" } });
  const source = `local _ <close> = setmetatable({}, { __close = function() print(cursors.effect("undo")) end }) cursors.sleep("1s") cursors.sleep("1d")`;
  const handle = await start(machine, source, null, { deadline: "1m" });
  await turns();
  await handle.pause();
  await body.advance(1000);
  await stop(handle, body);
  expect([(await failureOf(handle.result())).code, await linesOf(handle)]).toEqual(["CANCELLED", ["undone"]]);
});
