import { copyFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { any } from "../../src/index.ts";

import { failureOf, linesOf } from "../machine/harness.ts";
import { eventually, member, scope, testHub, tuplesOf } from "./harness.ts";
import { admitted, askFor, tampering } from "./raw.ts";

const OBSERVER = `for change, match in cursors.observe({ "n", cursors.any }, { scope = "party" }) do print(change, match.tuple[2]) end`;
const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const numbersOf = (tuples) => tuples.map(([, n]) => n).sort((left, right) => left - right);

async function observer(hub) {
  const body = await member(hub);
  body.observing = await body.run(OBSERVER);
  await eventually(() => expect(body.query("SELECT is_answered FROM scope_asks")).toEqual([{ is_answered: 1 }]));
  return body;
}

function restore(from, to) {
  for (const suffix of ["-wal", "-shm"]) rmSync(to + suffix, { force: true });
  copyFileSync(from, to);
}

test.each([
  ["the journal", 100_000, "mark", 0.02],
  ["ranges, once the journal has been trimmed", 32, "ranges", 0.1],
])("catching up by %s costs what was missed, not what is stored", async (_, journalLength, way, share) => {
  const hub = await testHub({ limits: { journalLength } });
  const [writer, bob] = [await admitted(hub), await observer(hub)];
  const stored = upTo(3000).map((n) => writer.publish(["n", n]));
  for (let start = 0; start < stored.length; start += 50) await writer.write(...stored.slice(start, start + 50));
  await bob.settle();
  expect(bob.view()).toHaveLength(3000);
  const whole = bob.line.bytesDown;
  await bob.cut();
  await writer.write({ type: "retract", name: stored[1500].name }, writer.publish(["n", 3000]));
  for (const _ of upTo(5)) {
    const others = upTo(40).map(() => writer.publish(["other"]));
    await writer.write(...others, ...others.map(({ name }) => ({ type: "retract", name })));
  }
  const resumes = [];
  bob.line.up = tampering((frame) => frame.type === "resume" && resumes.push(frame));
  await bob.mend();
  expect(resumes.map((frame) => ["mark", "ranges"].filter((field) => field in frame))).toEqual([[way]]);
  expect(numbersOf(bob.view())).toEqual(upTo(3001).filter((n) => n !== 1500));
  expect(bob.line.bytesDown - whole).toBeLessThan(share * whole);
});

test("news that comes again, because its mark was lost, hides no tuple that had been put back", async () => {
  const hub = await testHub();
  const [raw, bob] = [await admitted(hub), await observer(hub)];
  bob.line.down = tampering((frame) =>
    Object.assign(frame, frame.news && { news: frame.news.filter(({ type }) => type !== "mark") }),
  );
  await raw.write(raw.publish(["n", 1]));
  await raw.send({ asks: [askFor(1, "take", ["n", any])] });
  await raw.send({ unasks: [1] });
  const told = ["added\t1", "removed\t1", "added\t1"];
  await eventually(async () => expect(await linesOf(bob.observing)).toEqual(told));
  await bob.cut();
  await bob.mend();
  await bob.settle();
  expect([bob.view(), await linesOf(bob.observing)]).toEqual([[["n", 1]], told]);
});

test("a body whose receipt was lost learns it from the welcome, and sends nothing twice", async () => {
  const hub = await testHub();
  const [ada, bob] = [await member(hub), await observer(hub)];
  await ada.settle();
  ada.line.stall(["down"]);
  await ada.space.out(["n", 1], { scope });
  await eventually(() => expect(bob.view()).toEqual([["n", 1]]));
  await ada.cut();
  ada.line.flow();
  const batches = [];
  ada.line.up = tampering((frame) => frame.batch && batches.push(frame.batch));
  await ada.mend();
  await ada.settle();
  expect([batches, (await ada.connection.status()).queued]).toEqual([[], 0]);
});

test.each([100_000, 2])(
  "a body restored from a backup repeats nothing, and mends its view (journalLength %i)",
  async (journalLength) => {
    const hub = await testHub({ limits: { journalLength } });
    const [ada, bob] = [await observer(hub), await member(hub)];
    await ada.space.out(["n", 1], { scope });
    await ada.settle();
    await ada.cut();
    // Once a tuple has been trimmed, only an id that its publisher gave it is remembered.
    await ada.space.out(["n", 2], { scope, id: journalLength === 2 ? "two" : undefined });
    await ada.space.out(["n", 3], { scope });
    await ada.machine.close();
    const backup = `${ada.path}.backup`;
    copyFileSync(ada.path, backup);

    ada.line.isCut = false;
    await ada.join();
    await ada.advance(1);
    await ada.run(
      `cursors.assert({ "n", 5 }, { scope = "party" }) cursors.out({ "n", 4 }, { scope = "party" }) cursors.sleep("1d")`,
    );
    for (const n of [4, 1, 2]) await bob.space.take(["n", n], { scope });
    await bob.space.out(["n", 4], { scope });
    for (const n of upTo(8)) await (await bob.space.assert(["other", n], { scope })).retract();
    await bob.settle();
    await ada.machine.close();

    restore(backup, ada.path);
    await ada.advance(1);
    await ada.join();
    await ada.space.out(["n", 6], { scope });
    await ada.settle();
    await ada.settle();
    expect([numbersOf(tuplesOf(await bob.space.query(["n", any], { scope }))), numbersOf(ada.view())]).toEqual([
      [3, 4, 6],
      [3, 4, 6],
    ]);
    expect((await ada.machine.verify()).faults).toEqual([]);
  },
);

test.each(["fresh", "restored"])(
  "at a hub whose storage is %s, assertions and waits return, and the loss of tuples is told",
  async (how) => {
    const hub = await testHub();
    const [ada, bob] = [await member(hub), await observer(hub)];
    await Promise.all([ada.cut(), bob.cut()]);
    await hub.stop();
    copyFileSync(hub.path, `${hub.path}.backup`);
    await hub.restart();
    await Promise.all([ada.mend(), bob.mend()]);
    await ada.space.assert(["n", 1], { scope });
    await ada.space.out(["n", 2], { scope });
    const taking = bob.space.take(["job"], { scope });
    await eventually(() => expect(bob.view()).toHaveLength(2));
    await ada.settle();
    await Promise.all([ada.cut(), bob.cut()]);
    await ada.space.out(["job"], { scope });

    await hub.restart({ path: how === "fresh" ? ":memory:" : `${hub.path}.backup` });
    await Promise.all([ada.mend(), bob.mend()]);
    expect((await failureOf(ada.connection.flush())).code).toBe("HUB_BEHIND");
    await taking;
    await eventually(() => expect([ada.view(), bob.view()]).toEqual([[["n", 1]], [["n", 1]]]));
  },
);

test("a hub restored from a backup does not pass for itself once its journal has grown as long again", async () => {
  const hub = await testHub();
  const bob = await observer(hub);
  await bob.cut();
  await hub.stop();
  copyFileSync(hub.path, `${hub.path}.backup`);
  await hub.restart();
  await bob.mend();
  const before = await admitted(hub);
  await before.write(before.publish(["n", 1]));
  await eventually(() => expect(bob.view()).toEqual([["n", 1]]));
  await bob.cut();
  await hub.restart({ path: `${hub.path}.backup` });
  const after = await admitted(hub);
  await after.write(after.publish(["n", 2]), after.publish(["n", 3]));
  await bob.mend();
  expect(numbersOf(bob.view())).toEqual([2, 3]);
});

test("a transaction that fails at the hub is receipted to nobody, and is sent again", async () => {
  const hub = await testHub();
  const [ada, bob] = [await member(hub), await observer(hub)];
  await Promise.all([ada.cut(), bob.cut()]);
  await alter(
    hub,
    (table) => `CREATE TRIGGER failing BEFORE INSERT ON ${table} BEGIN SELECT RAISE(FAIL, 'the disk is full'); END`,
  );
  await Promise.all([ada.mend(), bob.mend()]);
  await ada.space.out(["n", 1], { scope });
  await eventually(async () =>
    expect(await ada.connection.status()).toMatchObject({ problem: { code: "HUB_FAILED" }, queued: 1 }),
  );
  expect([hub.errors.splice(0).map(({ message }) => message), bob.view()]).toEqual([["the disk is full"], []]);
  await Promise.all([ada.cut(), bob.cut()]);
  await alter(hub, () => "DROP TRIGGER failing");
  await Promise.all([ada.mend(), bob.mend()]);
  await eventually(async () => expect(await linesOf(bob.observing)).toEqual(["added\t1"]));
});

async function alter(hub, statementFor) {
  await hub.stop();
  const driver = openDriver(hub.path);
  const [{ name }] = driver.prepare("SELECT name FROM sqlite_schema WHERE name LIKE '%\\_seals' ESCAPE '\\'").all();
  driver.exec(statementFor(name));
  driver.close();
  await hub.restart();
}
