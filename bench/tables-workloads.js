// Usage: tables-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { formatCount, IN_FLIGHT, inParallel, median, timeMs } from "./measure.js";
import { open, report, serve } from "./workload.js";

const ROUNDS = 5;
const BULK_ROWS = 5000;
const INSERT = "INSERT INTO notes (text, stars) VALUES (?, ?)";
const TEXT = "a note of about sixty characters, as people might write one";

async function openNotes({ isShared }) {
  const machine = await open({ grants: ["changes:notes"] });
  await machine.transaction([{ exec: "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT, stars INTEGER)" }]);
  if (isShared) await machine.tables.share("notes", { to: "inbox" });
  return machine;
}

const insert = (machine, rows) =>
  machine.transaction((transaction) => {
    for (let row = 0; row < rows; row++) transaction.run(INSERT, [TEXT, row]);
  });

/** `round` gives the time that it took for `count` things. */
async function reportRate(what, count, round) {
  const times = [];
  while (times.length < ROUNDS) times.push(await round());
  report(`${what}: ${formatCount((1000 * count) / median(times))} a second`);
}

async function reportWrites(unit, transactions, rows, lanes) {
  for (const isShared of [false, true]) {
    const machine = await openNotes({ isShared });
    await reportRate(`${unit}, ${isShared ? "shared" : "not shared"}`, transactions * rows, () =>
      timeMs(() => inParallel(transactions, () => insert(machine, rows), lanes)),
    );
  }
}

/** Times the receiver alone, on mail that is already in its body. */
async function reportApplying(unit, envelopes, rows) {
  const [sender, body] = [await openNotes({ isShared: true }), await openNotes({ isShared: false })];
  await reportRate(unit, envelopes * rows, async () => {
    await inParallel(envelopes, () => insert(sender, rows));
    await inParallel(envelopes, async () =>
      body.mailbox("inbox").send((await sender.mailbox("inbox").receive()).value),
    );
    return timeMs(async () => {
      const receiver = await body.tables.receive("inbox");
      assert.equal((await receiver.catchUp()).applied, envelopes);
      await receiver.close();
    });
  });
  assert.deepEqual(await body.query("SELECT count(*) AS rows FROM notes"), [{ rows: ROUNDS * envelopes * rows }]);
}

await serve({
  async commit() {
    await reportWrites("one-row transactions, one at a time", 500, 1, 1);
    await reportWrites(`one-row transactions, ${IN_FLIGHT} in flight`, 5000, 1, IN_FLIGHT);
  },
  bulk: () => reportWrites(`rows, ${formatCount(BULK_ROWS)} a transaction`, 4, BULK_ROWS, 1),
  async mail() {
    await reportApplying("one-row envelopes applied", 5000, 1);
    await reportApplying(`rows applied, ${formatCount(BULK_ROWS)} an envelope`, 4, BULK_ROWS);
  },
});
