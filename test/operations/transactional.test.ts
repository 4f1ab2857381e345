import { expect, test } from "vitest";
import { PermanentError, transactional } from "../../src/index.ts";
import { countersOf, intercept, start, testBody, turns } from "../machine/harness.ts";

const SCHEMA = [{ exec: "CREATE TABLE ledger (cents INTEGER)" }];
const ledgerOf = (body) => body.query("SELECT cents FROM ledger").map(({ cents }) => cents);

test("its writes, tuples and receipt commit together; a failed attempt leaves nothing, and is tried again", async () => {
  const body = testBody();
  const book = transactional((cents, transaction, { attempt }) => {
    transaction.run("INSERT INTO ledger VALUES (?)", [cents]);
    transaction.out(["booked", cents]);
    if (attempt === 1) throw new Error("not yet");
    return transaction.get("SELECT count(*) AS count FROM ledger").count;
  });
  const machine = await body.open({ effects: { book } });
  await machine.transaction(SCHEMA);
  const handle = await start(
    machine,
    `return { cursors.effect("book", 9, { backoff = 0 }), #cursors.query{ "booked", 9 } }`,
  );
  expect([await handle.result(), ledgerOf(body), (await countersOf(machine)).stale_receipts]).toEqual([[1, 1], [9], 0]);
});

test.each([
  [
    () => {
      throw new PermanentError("no funds", { code: "FUNDS" });
    },
    "FUNDS",
  ],
  [() => new Map(), "INVALID_RESULT"],
  [async () => 1, "INVALID_ARGUMENT"],
])("one that cannot succeed is undone, and is known not to have happened: %#", async (finish, code) => {
  const body = testBody();
  const book = transactional((_, transaction) => transaction.run("INSERT INTO ledger VALUES (1)") && finish());
  const machine = await body.open({ effects: { book } });
  await machine.transaction(SCHEMA);
  const handle = await start(
    machine,
    `local _, error = pcall(cursors.effect, "book") return { error.code, error.attempts, error.outcome }`,
  );
  expect([await handle.result(), ledgerOf(body)]).toEqual([[code, 1], []]);
});

test("a commit that fails, at any point, never books twice or not at all", async () => {
  for (let failing = 1; failing <= 6; failing++) {
    const body = testBody();
    let commits = Number.NEGATIVE_INFINITY;
    const driver = intercept((sql) => {
      if (sql === "COMMIT" && ++commits === failing)
        throw Object.assign(new Error("database is locked"), { errcode: 5 });
    });
    const book = transactional((cents, transaction) => void transaction.run("INSERT INTO ledger VALUES (?)", [cents]));
    const machine = await body.openWith({ driver }, { effects: { book } });
    await machine.transaction(SCHEMA);
    const handle = await start(
      machine,
      `cursors.sleep(1) for cents = 1, 3 do cursors.effect("book", cents, { backoff = 0 }) end`,
    );
    await turns();
    commits = 0;
    await body.advance(1);
    await handle.result();
    expect([ledgerOf(body), commits > failing]).toEqual([[1, 2, 3], true]);
  }
});

test("an attempt whose lease has gone does none of the work", async () => {
  const body = testBody();
  const book = transactional(
    (_, transaction, { attempt }) => void transaction.run("INSERT INTO ledger VALUES (?)", [attempt]),
  );
  const held = [];
  const slow = (payload, context) => new Promise((resolve) => held.push(() => resolve(book(payload, context))));
  const machine = await body.open({ effects: { slow } });
  await machine.transaction(SCHEMA);
  const handle = await start(machine, `cursors.effect("slow", nil, { timeout = "1s", backoff = 0 })`);
  await body.advance(1000);
  expect(held).toHaveLength(2);
  for (const go of held) go();
  await handle.result();
  expect(ledgerOf(body)).toEqual([2]);
});
