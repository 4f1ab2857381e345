import { expect, test } from "vitest";
import { LEASE_MS } from "../../src/scheduler/peers.ts";
import { settle } from "../../src/scheduler/settle.ts";
import { encodeValue } from "../../src/values/encoding.ts";
import { countersOf, failureOf, gate, linesOf, start, statusOf, testBody, turns } from "../machine/harness.ts";
import { handWorker } from "./harness.ts";

const TWO_EFFECTS = `print("got", cursors.effect("work", 1)) return cursors.effect("work", 2)`;

test("a step that ran ahead of a cancel leaves no trace, and runs again knowing of it", async () => {
  const work = gate();
  const machine = await testBody().open({ effects: { work } });
  const handle = await start(machine, TWO_EFFECTS);
  await turns();
  work.calls[0].resolve("first");
  await handle.cancel();
  expect((await failureOf(handle.result())).code).toBe("CANCELLED");
  expect([await linesOf(handle), work.calls.length]).toEqual([["got\tfirst"], 1]);
  expect(await countersOf(machine)).toMatchObject({ stale_steps: 1, stale_receipts: 0 });
});

test("a step that ran ahead of a stale receipt is dropped with it", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.openWith({ host: { onHint() {} } }, { effects: { work } });
  const handle = await start(machine, TWO_EFFECTS);
  await turns();
  body.clock.time += LEASE_MS;
  handWorker(body).reconcile();
  // Set back, so that the machine has no reason to look before it runs the step.
  body.clock.time -= LEASE_MS;
  work.calls[0].resolve("stale");
  await turns();
  await body.advance(LEASE_MS);
  work.calls[1].resolve("fresh");
  await turns();
  work.calls[2].resolve("last");
  expect(await handle.result()).toBe("last");
  expect(await linesOf(handle)).toEqual([expect.stringContaining("trying again"), "got\tfresh"]);
  expect(await countersOf(machine)).toMatchObject({ stale_steps: 1, stale_receipts: 1 });
});

test("a step that ran ahead of a revoke does not commit, but its receipt does", async () => {
  const work = gate();
  const machine = await testBody().open({ effects: { work } });
  const handle = await start(machine, TWO_EFFECTS);
  await turns();
  work.calls[0].resolve("first");
  await machine.revoke("work");
  await turns();
  expect([await statusOf(handle), await linesOf(handle)]).toEqual(["blocked", []]);
  await machine.grant("work");
  await turns();
  expect([await linesOf(handle), work.calls.map(({ payload }) => payload)]).toEqual([["got\tfirst"], [1, 2]]);
});

test("a long step keeps its receipt waiting for one burst at most", async () => {
  const body = testBody();
  const machine = await body.open({ effects: { work: () => 1 }, limits: { fuel: 1e15 } });
  const handle = await start(machine, `cursors.effect("work") while true do end`);
  await turns();
  expect([await statusOf(handle), body.query("SELECT is_success FROM receipts")]).toEqual([
    "leased",
    [{ is_success: 1 }],
  ]);
});

test("states stay warm through every mix of steps that run ahead and steps that do not", async () => {
  const machine = await testBody().open({ effects: { add: (n) => n + 1 }, workers: 1 });
  const source = `local n = 0
    for round = 1, 3 do
      n = cursors.effect("add", n)
      n = cursors.effect("add", n)
      for _ = 1, 3e7 do end
      cursors.checkpoint()
      n = cursors.effects{ { "add", n } }[1]
    end
    return n`;
  expect(await (await start(machine, source)).result()).toBe(9);
  expect(await countersOf(machine)).toMatchObject({ restores: 0, stale_steps: 0, steps: 13 });
});

test("a step that ran ahead and cannot be stored fails with its receipt kept", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { work } });
  body.query(`CREATE TRIGGER refuse AFTER INSERT ON logs BEGIN SELECT raise(ABORT, 'refused'); END`);
  const handle = await start(machine, TWO_EFFECTS);
  await turns();
  work.calls[0].resolve("first");
  expect((await failureOf(handle.result())).message).toContain("refused");
  expect(body.query("SELECT is_success FROM receipts")).toEqual([{ is_success: 1 }]);
});

test("the state of a step that ran ahead is not resumed once another worker has taken that step", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.openWith({ host: { onHint() {} } }, { effects: { work } });
  const handle = await start(machine, `local got = cursors.effect("work") cursors.checkpoint() return got`);
  await turns();
  body.clock.time += LEASE_MS;
  const rival = handWorker(body, ["work"]);
  rival.reconcile();
  rival.claimEffects();
  const answer = { attempt: rival.attempts[0], value: encodeValue("stored") };
  rival.write((transaction) => settle(transaction, rival.body, [answer], undefined));
  const [task] = rival.claim();
  rival.commit(task, rival.run(task));
  body.clock.time -= LEASE_MS;
  work.calls[0].resolve("stale");
  // With a call to serve, the turn claims the next step before it finds that the one it ran ahead is stale.
  await machine.space.out(["anything"]);
  expect(await handle.result()).toBe("stored");
});
