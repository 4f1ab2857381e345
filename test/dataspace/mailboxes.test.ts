import { expect, test } from "vitest";
import { failureOf, START, turns } from "../machine/harness.ts";
import { begin, openBody, run, tuplesOf } from "./harness.ts";

test("mail is buffered in order, as data, apart from tuples", async () => {
  const { machine } = await openBody({ limits: { warmBytes: 0 } });
  await run(
    machine,
    `local box = cursors.mailbox("box") box:send("error('run')", { id = "a" }) box:send(nil) box:send(false)`,
    { id: "me" },
  );
  await machine.mailbox("other").send("elsewhere");
  await machine.mailbox("box", { scope: "far" }).send("elsewhere");
  expect(await tuplesOf(machine)).toEqual([]);
  const [value, envelope, ...rest] = await run(
    machine,
    `local box = cursors.mailbox("box")
     local value, envelope = box:receive()
     return value, envelope, box:receive() == nil, (box:receive()), select(2, box:receive{ timeout = 0 })`,
  );
  expect([value, ...rest]).toEqual(["error('run')", true, false, "timeout"]);
  expect(envelope).toMatchObject({ id: "a", address: "box", scope: "local", sender: "me", sent_at: START });
});

test("the id of mail that was received or has expired is a tombstone", async () => {
  const { body, machine } = await openBody();
  const box = machine.mailbox("box");
  await box.send(1, { id: "received" });
  await box.send(2, { id: "expired", ttl: "1s" });
  expect((await box.receive()).value).toBe(1);
  await body.advance(1000);
  expect([await box.send(3, { id: "received" }), await box.send(4, { id: "expired" })]).toEqual([false, false]);
  expect(await box.receive({ timeout: 0 })).toBeUndefined();
  expect(await machine.mailbox("other").send(5, { id: "received" })).toBe(true);
});

test("each exchange gets its own reply, and only the first", async () => {
  const { machine } = await openBody();
  const asks = [
    await begin(machine, `return cursors.exchange("double", 1)`),
    await begin(machine, `return cursors.exchange("double", 2)`),
  ];
  expect((await asks[0].inspect()).waitingFor).toEqual({ kind: "exchange", address: "double", scope: "local" });
  const ofHost = machine.mailbox("double").exchange(3);
  await run(
    machine,
    `local box, held = cursors.mailbox("double"), {}
     for i = 1, 3 do held[i] = { box:receive() } end
     for i = 3, 1, -1 do cursors.reply(held[i][2], held[i][1] * 2) cursors.reply(held[i][2], "again") end`,
  );
  expect([await asks[0].result(), await asks[1].result(), await ofHost]).toEqual([2, 4, 6]);
});

test("a host answers an exchange", async () => {
  const { machine } = await openBody();
  const box = machine.mailbox("ask");
  const handle = await begin(machine, `return cursors.exchange("ask", "who")`);
  await box.receive((value, envelope) => box.reply(envelope, `${value}? me`));
  expect(await handle.result()).toBe("who? me");
});

test("a timeout or a cancel withdraws a request that has not been received", async () => {
  const { body, machine } = await openBody();
  const timed = await begin(machine, `return select(2, cursors.exchange("box", 1, { timeout = "1s" }))`);
  const cancelled = await begin(machine, `cursors.exchange("box", 2)`);
  const ofHost = machine.mailbox("box").exchange(3, { timeout: "1s" });
  await cancelled.cancel();
  await body.advance(1000);
  expect([await timed.result(), await ofHost]).toEqual(["timeout", undefined]);
  expect(await machine.mailbox("box").receive({ timeout: 0 })).toBeUndefined();
});

test("a request whose sender has gone is not put back, and its late reply reaches nobody", async () => {
  const { machine } = await openBody();
  const box = machine.mailbox("box");
  const asker = await begin(machine, `cursors.exchange("box", 1)`);
  const receiving = box.receive(async (_, envelope) => {
    await asker.cancel();
    await turns();
    await box.reply(envelope, "late");
    throw new Error("no");
  });
  expect((await failureOf(receiving)).message).toBe("no");
  expect(await machine.query("SELECT status FROM cursor_tuples")).toEqual([
    { status: "expired" },
    { status: "expired" },
  ]);
});
