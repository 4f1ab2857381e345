import { statSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { createToken, manageScope } from "../../src/hub.ts";
import { any } from "../../src/index.ts";
import { BATCH_BYTES, NEWS_WINDOW_BYTES, SEND_WINDOW_FRAMES } from "../../src/sync/limits.ts";
import { decodeValue } from "../../src/values/encoding.ts";
import { failureOf, linesOf } from "../machine/harness.ts";
import { eventually, member, scope, TOKEN, testHub, tuplesOf } from "./harness.ts";
import { admitted, askFor, dial, rowsOf } from "./raw.ts";

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const statusOf = (body) => body.connection.status();

/** Has a raw body store all that it is sent, until `isDone`. */
function readUntil(raw, isDone) {
  return eventually(() => {
    raw.say({ type: "stored", bytes: raw.bytesHeard });
    expect(isDone()).toBe(true);
  });
}

test("a body over its rate is told to pause, and is cut off if it goes on", async () => {
  const hub = await testHub({ limits: { recordsPerSecond: 10, bytesPerSecond: 100_000 } });
  const [many, large] = [await admitted(hub), await admitted(hub)];
  const pauseFor = async (raw, tuples) =>
    (await raw.send({ batch: raw.batch(tuples.map((tuple) => raw.publish(tuple))) })).pauseMs;
  expect([await pauseFor(many, Array(9).fill([1])), await pauseFor(many, Array(29).fill([1]))]).toEqual([0, 3000]);
  expect(await pauseFor(large, [["x".repeat(300_000)]])).toBeGreaterThan(2000);
  for (const _ of upTo(3 * SEND_WINDOW_FRAMES)) many.post({});
  expect(await many.refusal()).toBe("RATE_LIMITED");
  hub.clock.advance(4000);
  expect(await pauseFor(large, [[1]])).toBe(0);
});

test("a body that is told to pause does so, and sends the rest afterwards", async () => {
  const hub = await testHub({ limits: { recordsPerSecond: 50 } });
  const [ada, bob] = [await member(hub), await member(hub)];
  await Promise.all(upTo(199).map((n) => ada.space.out(["n", n], { scope })));
  await ada.connection.flush();
  await ada.space.out(["late"], { scope });
  expect([await bob.space.query(["late"], { scope }), (await statusOf(ada)).queued]).toEqual([[], 1]);
  for (const { clock } of [hub, ada]) clock.advance(4000);
  await ada.connection.flush();
  expect([tuplesOf(await bob.space.query(["late"], { scope })), ada.line.socketCount]).toEqual([[["late"]], 2]);
});

test("a body runs no more than a window ahead of the hub's receipts", async () => {
  const ada = await member(await testHub());
  await ada.settle();
  const sent = [];
  ada.line.up = (message) => [message, sent.push(decodeValue(message).type)].slice(0, 1);
  ada.line.stall(["down"]);
  for (const n of upTo(100)) await ada.space.out(["n", n], { scope });
  await eventually(() => expect(sent).toEqual(Array(SEND_WINDOW_FRAMES).fill("send")));
  ada.line.flow();
  expect(await ada.space.query(["n", any], { scope })).toHaveLength(100);
});

test("a reader that stalls is sent a window and no more, and afterwards misses nothing", async () => {
  const hub = await testHub();
  const [writer, reader] = [await admitted(hub), await admitted(hub)];
  await reader.send({ asks: [askFor(1, "observe", ["n", any, any])] });
  const names = [];
  const before = memoryInUse();
  for (const round of upTo(30)) {
    const records = upTo(10).map((n) => writer.publish(["n", 10 * round + n, new Uint8Array(100_000)]));
    await writer.write(...records, { type: "retract", name: records[0].name });
    names.push(...records.map(({ name }) => name));
  }
  await reader.send({});
  expect(reader.bytesHeard).toBeLessThan(NEWS_WINDOW_BYTES + 2 * BATCH_BYTES);
  expect(memoryInUse() - before, "of 30 MB that the reader lacks").toBeLessThan(10e6);
  await readUntil(reader, () => reader.news("removed").length === 30 && reader.news("added").length >= names.length);
  expect(reader.news("added").map(({ record }) => decodeValue(record).name)).toEqual(names);
});

function memoryInUse() {
  setFlagsFromString("--expose-gc");
  for (const _ of upTo(2)) runInNewContext("gc")();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

test("a body whose line stalls misses no change; and if the journal has moved on, its view is put right", async () => {
  for (const journalLength of [100_000, 16]) {
    const hub = await testHub({ limits: { journalLength } });
    const [writer, bob] = [await admitted(hub), await member(hub)];
    const watching = await bob.run(
      `for change in cursors.observe({ "n", cursors.any, cursors.any }, { scope = "party" }) do print(change) end`,
    );
    await writer.write(writer.publish(["n", "first", ""]));
    await eventually(() => expect(bob.view()).toHaveLength(1));
    bob.line.stall(["down"]);
    for (const n of upTo(100)) {
      const record = writer.publish(["n", n, "x".repeat(30_000)]);
      await writer.write(record, ...(n % 10 === 0 ? [] : [{ type: "retract", name: record.name }]));
    }
    bob.line.flow();
    await eventually(async () => {
      await bob.retry();
      expect(new Set(bob.view().map(([, n]) => n))).toEqual(new Set(["first", ...upTo(10).map((n) => 10 * n)]));
    });
    if (journalLength === 16) expect(bob.line.socketCount).toBe(3);
    else await eventually(async () => expect(await linesOf(watching)).toHaveLength(1 + 100 + 90));
  }
});

test("a wait whose match is trimmed while its body is stalled is answered by the next", async () => {
  const hub = await testHub({ limits: { journalLength: 2 } });
  const [writer, reader] = [await admitted(hub), await admitted(hub)];
  await writer.write(...upTo(4).map(() => writer.publish(["large", new Uint8Array(400_000)])));
  await reader.send({
    asks: [askFor(1, "query", ["large", any], { limit: [9, 9e6] }), askFor(2, "interest", ["n", any])],
  });
  for (const n of upTo(9)) {
    const record = writer.publish([n === 0 ? "n" : "other", n]);
    await writer.write(record, { type: "retract", name: record.name });
  }
  await readUntil(reader, () => reader.news("answered").length === 1);
  const next = writer.publish(["n", "next"]);
  await writer.write(next);
  await readUntil(reader, () => reader.news("matched").length === 1);
  expect(decodeValue(reader.news("matched")[0].record).name).toBe(next.name);
});

test("the asks of a body are limited in number, in shapes, in size, and in answers that it has not read", async () => {
  const hub = await testHub({ limits: { asksPerBody: 3, shapesPerBody: 2, recordsPerSecond: 1e9 } });
  const raw = await admitted(hub);
  const patterns = [["x".repeat(2 ** 18)], [1], [1, 2], [1, 2, 3], [2], [3]];
  await raw.send({ asks: patterns.map((pattern, id) => askFor(id, "take", pattern)) });
  await raw.send({ unasks: [1], asks: [askFor(9, "take", [3])] });
  expect(raw.news("answered").map(({ ask, problem }) => [ask, problem.message])).toEqual([
    [0, expect.stringContaining("characters")],
    [3, expect.stringContaining("shapesPerBody")],
    [5, expect.stringContaining("asksPerBody")],
  ]);
  for (const _ of upTo(30)) raw.post({ asks: upTo(1024).map((id) => askFor(10 + id, "take", [1])) });
  expect(await raw.refusal()).toBe("FELL_BEHIND");
});

test("a full hub leaves batches with their senders, and takes them once its tuples have been taken", async () => {
  const hub = await testHub({ limits: { storageBytes: 1_000_000 } });
  const [ada, bob] = [await member(hub), await member(hub)];
  for (const n of upTo(2)) {
    await ada.space.out(["n", n, "x".repeat(600_000)], { scope });
    await ada.settle();
  }
  await ada.space.out(["n", 2, ""], { scope });
  await eventually(async () => expect(await statusOf(ada)).toMatchObject({ problem: { code: "HUB_FULL" }, queued: 1 }));
  const take = async () => (await bob.space.take(["n", any, any], { scope, timeout: 0 }))?.tuple[1];
  expect([await take(), await take(), await take()]).toEqual([0, 1, undefined]);
  await ada.mend();
  await ada.settle();
  expect(await take()).toBe(2);
});

test("what is too large for a hub is refused, and holds up nothing behind it", async () => {
  const hub = await testHub();
  const ada = await member(hub, { limits: { tupleBytes: 2 ** 25, valueBytes: 2 ** 25, patternBytes: 2 ** 20 } });
  expect((await failureOf(ada.space.out(["x".repeat(21e6)], { scope }))).code).toBe("LIMIT_EXCEEDED");
  await ada.space.out(["x".repeat(2e6)], { scope });
  expect((await failureOf(ada.connection.flush())).code).toBe("LIMIT_EXCEEDED");
  expect(await ada.space.take(["x".repeat(3e5)], { scope, timeout: 0 })).toBeUndefined();
  const address = "a".repeat(1000);
  await ada.run(`cursors.mailbox(..., { scope = "party" }):send(1)`, address);
  expect([(await ada.machine.mailbox(address, { scope }).receive()).value, ada.view(), ada.line.socketCount]).toEqual([
    1,
    [],
    2,
  ]);
});

test("neither strangers nor public readers keep out a body with a token", async () => {
  const hub = await testHub({ limits: { bodies: 2 } });
  await manageScope(hub.url, { scope, token: TOKEN, public: true });
  await admitted(hub, { token: null });
  const enter = async (token) => {
    const raw = await dial(hub);
    raw.say(raw.hello({ token }));
    return raw;
  };
  expect(await (await enter(undefined)).refusal()).toBe("HUB_BUSY");
  const strangers = [await dial(hub), await dial(hub), await dial(hub)];
  await admitted(hub, { token: createToken(TOKEN, { scope, rights: ["read"] }) });
  expect([await strangers[0].refusal(), await (await enter(TOKEN)).refusal()]).toEqual(["HUB_BUSY", "HUB_BUSY"]);
  hub.clock.advance(30_000);
  expect(await strangers[2].refusal()).toBe("SILENT");
});

test("an idle scope writes no rows, however long its leases are renewed", async () => {
  const hub = await testHub();
  const bodies = [await member(hub, { offer: ["nvme"], effects: { nvme() {} } }), await member(hub)];
  for (const body of bodies) {
    await body.run(
      `cursors.assert({ "up", ... }, { scope = "party", lease = "3s" })
      for _ in cursors.observe({ "up", cursors.any }, { scope = "party" }) do end`,
      body.id,
    );
    void body.space.take(["never"], { scope }).catch(() => {});
  }
  await eventually(() =>
    expect(bodies.map((body) => body.view().filter(([kind]) => kind === "up").length)).toEqual([2, 2]),
  );
  for (const body of bodies) await body.settle();
  const written = () => statSync(`${hub.path}-wal`).size;
  const before = written();
  for (const _ of upTo(100)) {
    const pongs = bodies.map(({ line }) => line.pongCount + 1);
    for (const { clock } of [hub, ...bodies]) clock.advance(1000);
    await eventually(() => expect(bodies.map(({ line }) => line.pongCount)).toEqual(pongs));
  }
  expect([(await bodies[0].space.query(["up", any], { scope })).length, written()]).toEqual([2, before]);
  await bodies[0].space.out(["busy"], { scope });
  await bodies[0].settle();
  expect(written()).toBeGreaterThan(before);
});

test("a scope through which much has passed keeps no more than its journal", async () => {
  const hub = await testHub({ limits: { journalLength: 50 } });
  const ada = await member(hub);
  for (const round of upTo(30)) {
    await Promise.all(upTo(20).map((n) => ada.space.out(["job", round, n], { scope })));
    await Promise.all(upTo(20).map(() => ada.space.take(["job", round, any], { scope })));
  }
  await ada.settle();
  const { entries, changes, seals, terms } = await rowsOf(hub);
  expect([Math.max(entries.length, changes.length, seals.length) < 100, terms]).toEqual([true, []]);
});
