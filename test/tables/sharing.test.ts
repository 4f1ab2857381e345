import fc from "fast-check";
import { expect, test } from "vitest";
import { failureOf, turns } from "../machine/harness.ts";
import { bodyWith, collect, deliver, link, linkedPair, NOTES } from "./harness.ts";

const note = (id, text, stars = null) => ({ id, text, stars });
const CONFLICTS = "SELECT kept, local ->> 'text' AS local, arriving ->> 'text' AS arriving FROM table_conflicts";

test("inserts, updates and deletes arrive, in the order of their commits", async () => {
  const { ada, bob, carry } = await linkedPair();
  await bob.exec(
    "CREATE TABLE seen (text); CREATE TRIGGER seeing AFTER UPDATE ON notes BEGIN INSERT INTO seen VALUES (new.text); END",
  );
  await ada.exec("INSERT INTO notes (id, text) VALUES (1, 'a'), (2, 'b'), (3, 'c')");
  for (const text of ["x", "y", "z"]) await ada.exec(`UPDATE notes SET text = '${text}' WHERE id = 1`);
  await ada.exec("DELETE FROM notes WHERE id = 2; UPDATE notes SET id = 4 WHERE id = 3");
  expect(await carry()).toEqual({ state: "receiving", problem: undefined, applied: 5, refused: 0 });
  expect(await bob.notes()).toEqual([note(1, "z"), note(4, "c")]);
  expect((await bob.all("SELECT text FROM seen")).map(({ text }) => text)).toEqual(["x", "y", "z"]);
  expect(await bob.all(CONFLICTS)).toEqual([]);
});

test("a receiver needs no prompting, however much arrives", async () => {
  const { ada, bob, receiver } = await linkedPair();
  await Promise.all(Array.from({ length: 600 }, () => ada.exec("INSERT INTO notes (text) VALUES ('a')")));
  await deliver(bob.machine, "inbox", await collect(ada.machine, "inbox"));
  await turns();
  expect((await receiver.status()).applied).toBe(600);
  expect(await bob.notes()).toEqual(await ada.notes());
});

test("every kind of value and of key arrives exactly", async () => {
  const schema = `CREATE TABLE "odd ""cells" (value, part TEXT, id INTEGER, twice AS (id * 2), PRIMARY KEY (id, part)) WITHOUT ROWID`;
  const { ada, bob, carry } = await linkedPair(schema, { tables: ['odd "cells'] });
  const values = [
    "9223372036854775807",
    "1.0",
    "1",
    "9e999",
    "''",
    "x''",
    "NULL",
    "CAST(x'61ff0062' AS TEXT)",
    "zeroblob(70000)",
  ];
  const select = `SELECT typeof(value), hex(value), part, id, twice FROM "odd ""cells"`;
  await ada.exec(values.map((value, id) => `INSERT INTO "odd ""cells" VALUES (${value}, 'é', ${id})`).join(";"));
  await ada.exec(`UPDATE "odd ""cells" SET value = (SELECT value FROM "odd ""cells" WHERE id = 7) WHERE id = 0`);
  expect((await carry()).applied).toBe(2);
  expect(await bob.all(select)).toEqual(await ada.all(select));
  expect(await bob.all(select)).toHaveLength(values.length);
  expect(await bob.all("SELECT * FROM table_conflicts")).toEqual([]);
});

test("sharing is stored, so every process sends, and each address gets only its tables", async () => {
  const ada = await bodyWith(
    `${NOTES}; CREATE TABLE tags (id INTEGER PRIMARY KEY); CREATE TABLE drafts (id INTEGER PRIMARY KEY)`,
  );
  const other = await ada.open();
  const writeAll = [
    { exec: ["notes", "tags", "drafts"].map((name) => `INSERT INTO ${name} (id) VALUES (NULL)`).join(";") },
  ];
  const tablesAt = async (address) =>
    (await collect(other, address, { scope: "team" })).map(({ tables }) => tables.length);
  await other.transaction(writeAll);
  await ada.machine.tables.share("NOTES", { to: ["bob", "eve"], scope: "team" });
  await ada.machine.tables.share("tags", { to: "bob", scope: "team" });
  await other.transaction(writeAll);
  expect([await tablesAt("bob"), await tablesAt("eve")]).toEqual([[2], [1]]);
  expect(await ada.machine.tables.unshare("notes", { to: "eve" })).toBe(true);
  expect(await ada.machine.tables.unshare("drafts")).toBe(false);
  await other.transaction(writeAll);
  await other.transaction([{ exec: "DELETE FROM drafts; UPDATE notes SET text = text" }]);
  expect([await tablesAt("bob"), await tablesAt("eve")]).toEqual([[2], []]);
});

test("emptying a table is sent, even by a statement that was compiled before the table was shared", async () => {
  const [ada, bob] = [await bodyWith(), await bodyWith()];
  await ada.machine.transaction([{ run: "DELETE FROM notes" }]);
  const { carry } = await link(ada, bob);
  await ada.exec("INSERT INTO notes (id) VALUES (1)");
  await ada.machine.transaction([{ run: "DELETE FROM notes" }]);
  expect((await carry()).applied).toBe(2);
  expect(await bob.notes()).toEqual([]);
});

test("a table whose changes a session would miss cannot be shared", async () => {
  const { machine } = await bodyWith(`
    CREATE TABLE keyless (text); CREATE VIEW shown AS SELECT 1; CREATE VIRTUAL TABLE words USING fts5(word);
    CREATE TABLE caseless (id TEXT COLLATE NOCASE PRIMARY KEY);
    CREATE TABLE blank (id TEXT PRIMARY KEY); INSERT INTO blank VALUES (NULL)`);
  for (const [name, message] of Object.entries({
    missing: "does not exist",
    keyless: "has no PRIMARY KEY",
    shown: "its type is view",
    words: "its type is virtual",
    words_data: "its type is shadow",
    caseless: "has a collation",
    blank: "NULL in its PRIMARY KEY",
    Continuations: "belongs to the machine",
    sqlite_schema: "belongs to the machine",
  })) {
    expect((await failureOf(machine.tables.share(name, { to: "bob" }))).message).toContain(message);
  }
  expect((await failureOf(machine.tables.share("keyless"))).message).toContain("to must be a name");
});

test("a change that could not be sent is refused whole", async () => {
  const ada = await bodyWith("CREATE TABLE notes (id TEXT PRIMARY KEY, text)");
  await ada.machine.tables.share("notes", { to: "bob" });
  for (const [sql, message] of [
    ["INSERT INTO notes VALUES ('big', zeroblob(2000000))", "too large to send"],
    ["INSERT INTO notes VALUES (NULL, 'nameless')", "NULL in its PRIMARY KEY"],
    ["DROP TABLE notes", "unshare it first"],
    ["ALTER TABLE notes RENAME TO old", "unshare it first"],
    ["ALTER TABLE notes DROP COLUMN text", "unshare it first"],
  ]) {
    expect((await failureOf(ada.exec(`INSERT INTO notes VALUES ('a', 1); ${sql}`))).message).toContain(message);
  }
  expect([await ada.notes(), await collect(ada.machine, "bob")]).toEqual([[], []]);
});

test("without a grant for each table the mail waits, visibly, and goes on by itself once there is one", async () => {
  const schema = `${NOTES}; CREATE TABLE Tags (id INTEGER PRIMARY KEY)`;
  const { ada, bob, receiver, carry } = await linkedPair(schema, { tables: ["notes", "tags"], grant: "changes:notes" });
  await ada.exec("INSERT INTO notes (id) VALUES (1); INSERT INTO tags VALUES (1)");
  await ada.exec("INSERT INTO notes (id) VALUES (2)");
  expect(await carry()).toMatchObject({ state: "blocked", problem: { code: "NOT_GRANTED" }, applied: 0 });
  expect((await bob.all("SELECT problem FROM table_receivers"))[0].problem).toContain("changes:Tags is not granted");
  expect(await bob.notes()).toEqual([]);

  await bob.machine.grant("changes:tags", { until: bob.clock.now() + 2000 });
  await bob.advance(1000);
  expect(await receiver.status()).toMatchObject({ state: "receiving", applied: 2 });
  await bob.advance(1000);
  await ada.exec("INSERT INTO tags VALUES (2)");
  expect(await carry()).toMatchObject({ state: "blocked", applied: 2 });
});

test("mail waits for a table that fits it, whose columns may be more and in another order", async () => {
  const { ada, bob, receiver, carry } = await linkedPair(NOTES, { receiverSchema: "SELECT 1" });
  await ada.exec("INSERT INTO notes VALUES (1, 'a', 5)");
  expect((await carry()).problem.message).toBe("the table notes does not exist");
  for (const [columns, message] of [
    ["id INTEGER PRIMARY KEY, text", "has no column stars"],
    ["id, text PRIMARY KEY, stars", "another PRIMARY KEY"],
    ["id INTEGER PRIMARY KEY, text, stars CHECK (stars < 5)", "CHECK constraint failed"],
  ]) {
    await bob.exec(`CREATE TABLE notes (${columns})`);
    expect((await receiver.catchUp()).problem.message).toContain(message);
    await bob.exec("DROP TABLE notes");
  }
  await bob.exec("CREATE TABLE notes (mine DEFAULT 'new', stars, text, id INTEGER PRIMARY KEY)");
  await receiver.catchUp();
  await bob.exec("UPDATE notes SET mine = 'read'");
  await ada.exec("UPDATE notes SET stars = 4");
  await carry();
  expect(await bob.notes()).toEqual([{ ...note(1, "a", 4), mine: "read" }]);

  await ada.exec("UPDATE notes SET stars = 3; ALTER TABLE notes ADD color; UPDATE notes SET color = 'red'");
  expect((await carry()).problem.message).toContain("has no column color");
  await bob.exec("ALTER TABLE notes ADD color");
  await receiver.catchUp();
  expect(await bob.notes()).toEqual([{ ...note(1, "a", 3), mine: "read", color: "red" }]);
});

test("skip sets aside the envelope that blocks, none of which is applied", async () => {
  const { ada, bob, receiver, carry } = await linkedPair();
  await bob.exec("CREATE UNIQUE INDEX once ON notes (text); INSERT INTO notes (id, text) VALUES (9, 'taken')");
  await ada.exec("INSERT INTO notes (id, text) VALUES (1, 'free'), (2, 'taken')");
  await ada.exec("INSERT INTO notes (id, text) VALUES (3, 'later')");
  expect((await carry()).problem.code).toBe("CONSTRAINT_FAILED");
  expect(await receiver.skip()).toMatchObject({ state: "receiving", applied: 1, refused: 1 });
  expect(await receiver.skip()).toMatchObject({ refused: 1 });
  expect(await bob.notes()).toEqual([note(3, "later"), note(9, "taken")]);
  const kept = "SELECT code, t.kind FROM table_refusals r JOIN cursor_tuples t ON t.key = r.mail";
  expect(await bob.all(kept)).toEqual([{ code: "CONSTRAINT_FAILED", kind: "inbox" }]);
});

test("rows are written in an order that their constraints allow", async () => {
  const schema = `
    CREATE TABLE ranks (id INTEGER PRIMARY KEY, place UNIQUE);
    CREATE TABLE nodes (id INTEGER PRIMARY KEY, parent REFERENCES nodes ON DELETE CASCADE)`;
  const { ada, bob, carry } = await linkedPair(schema, { tables: ["ranks", "nodes"] });
  for (const sql of [
    "INSERT INTO ranks VALUES (1, 1), (2, 2)",
    "UPDATE ranks SET place = -place; UPDATE ranks SET place = 3 + place",
    "WITH RECURSIVE n(id) AS (SELECT 1 UNION SELECT id + 1 FROM n LIMIT 50) INSERT INTO nodes SELECT id, nullif(id + 1, 51) FROM n",
    "UPDATE nodes SET parent = 50 WHERE id IN (10, 30); DELETE FROM nodes WHERE id IN (11, 31)",
  ]) {
    await ada.exec(sql);
    expect((await carry()).problem, sql).toBeUndefined();
    for (const table of ["ranks", "nodes"])
      expect(await bob.all(`SELECT * FROM ${table}`), sql).toEqual(await ada.all(`SELECT * FROM ${table}`));
  }
  await bob.exec("DELETE FROM nodes WHERE id = 1");
  await ada.exec("INSERT INTO nodes VALUES (99, 1)");
  expect((await carry()).problem.message).toContain("FOREIGN KEY constraint failed");
});

test("only the named publishers are heard", async () => {
  const [ada, bob] = [await bodyWith(), await bodyWith(NOTES, { grants: ["changes:notes"] })];
  await ada.machine.tables.share("notes", { to: "inbox" });
  await ada.exec("INSERT INTO notes (id) VALUES (1)");
  const values = await collect(ada.machine, "inbox");
  async function receiveFrom(from) {
    await deliver(bob.machine, "inbox", values);
    const receiver = await bob.machine.tables.receive("inbox", { from });
    await receiver.close();
    return receiver.status();
  }
  expect(await receiveFrom("someone")).toMatchObject({ state: "closed", applied: 0, refused: 1 });
  expect(await bob.notes()).toEqual([]);
  const [{ publisher, code }] = await bob.all("SELECT * FROM table_refusals");
  expect(code).toBe("UNKNOWN_PUBLISHER");
  expect(await receiveFrom(["someone", publisher])).toMatchObject({ applied: 1, refused: 0 });
});

test("one receiver holds an address, and the next takes up what it was blocked on", async () => {
  const { ada, bob, carry } = await linkedPair(NOTES, { grant: null });
  await ada.exec("INSERT INTO notes (id, text) VALUES (1, 'first')");
  await ada.exec("UPDATE notes SET text = 'second'");
  await carry();
  const other = await bob.open();
  const second = await other.tables.receive("inbox");
  const { counters } = await other.metrics();
  expect((await second.catchUp()).state).toBe("standby");
  expect((await other.metrics()).counters.synced_transactions).toBe(counters.synced_transactions);
  await bob.machine.close();
  await other.grant("changes:notes");
  await bob.advance(1000);
  expect(await second.status()).toMatchObject({ state: "receiving", applied: 2 });
  expect(await other.query("SELECT text FROM notes UNION ALL SELECT kept FROM table_conflicts")).toEqual([
    { text: "second" },
  ]);
});

test("a receiver that closes leaves its mail in the mailbox", async () => {
  const { ada, bob, receiver, carry } = await linkedPair(NOTES, { grant: null });
  await ada.exec("INSERT INTO notes (id) VALUES (1)");
  await carry();
  await receiver.close();
  expect((await receiver.catchUp()).state).toBe("closed");
  expect(await collect(bob.machine, "inbox")).toHaveLength(1);
  expect(await bob.all("SELECT * FROM table_receivers")).toEqual([]);
});

async function bothWays() {
  const [ada, bob] = [await bodyWith(), await bodyWith()];
  const [toBob, toAda] = [await link(ada, bob, { address: "bob" }), await link(bob, ada, { address: "ada" })];
  await ada.exec("INSERT INTO notes VALUES (1, 'start', 0)");
  await toBob.carry();
  return { ada, bob, toBob, toAda };
}

test("what is applied is not sent on", async () => {
  const { bob } = await bothWays();
  expect(await bob.notes()).toHaveLength(1);
  expect(await collect(bob.machine, "ada")).toEqual([]);
});

test("of two changes to a row the later is kept, whole, and both bodies record the other", async () => {
  const { ada, bob, toBob, toAda } = await bothWays();
  await ada.exec("UPDATE notes SET text = 'early'");
  await bob.advance(10);
  await bob.exec("UPDATE notes SET stars = 5");
  await toBob.carry();
  await toAda.carry();
  expect([await ada.notes(), await bob.notes()]).toEqual([[note(1, "start", 5)], [note(1, "start", 5)]]);
  expect(await ada.all(CONFLICTS)).toEqual([{ kept: "arriving", local: "early", arriving: "start" }]);
  expect(await bob.all(CONFLICTS)).toEqual([{ kept: "local", local: "start", arriving: "early" }]);
});

test("a change made after another has arrived is the later, whatever the clocks say", async () => {
  const { ada, bob, toBob, toAda } = await bothWays();
  await ada.advance(3000);
  await ada.exec("UPDATE notes SET text = 'ahead'");
  await toBob.carry();
  await bob.exec("DELETE FROM notes");
  await toAda.carry();
  expect([await ada.notes(), await ada.all(CONFLICTS)]).toEqual([[], []]);
});

test("two bodies converge, in whatever order and however often their changes arrive", async () => {
  const { ada, bob, toBob, toAda } = await bothWays();
  const sides = [
    { body: ada, peer: bob, address: "bob", receiver: toBob.receiver, sent: [] },
    { body: bob, peer: ada, address: "ada", receiver: toAda.receiver, sent: [] },
  ];
  const writes = [
    (id, n) => `INSERT OR REPLACE INTO notes VALUES (${id}, 'n${n}', 0)`,
    (id, n) => `UPDATE notes SET text = 'n${n}' WHERE id = ${id}`,
    (id, n) => `UPDATE notes SET stars = ${n} WHERE id >= ${id}`,
    (id) => `DELETE FROM notes WHERE id = ${id}`,
  ];
  const move = fc.record({ side: fc.nat(1), kind: fc.nat(writes.length), id: fc.nat(2), n: fc.nat(50) });
  async function play(moves) {
    for (const { side, kind, id, n } of moves) {
      const { body, peer, address, receiver, sent } = sides[side];
      body.clock.advance(n % 3);
      if (kind < writes.length) await body.exec(writes[kind](id, n));
      else if (sent.length > 0)
        await deliver(peer.machine, address, [sent[n % sent.length]]).then(() => receiver.catchUp());
      sent.push(...(await collect(body.machine, address)));
    }
    for (const { peer, address, receiver, sent } of sides) {
      await deliver(peer.machine, address, sent.splice(0).reverse());
      expect((await receiver.catchUp()).problem).toBeUndefined();
    }
    expect(await bob.notes()).toEqual(await ada.notes());
  }
  await fc.assert(fc.asyncProperty(fc.array(move, { minLength: 6, maxLength: 16 }), play), {
    numRuns: 20,
    endOnFailure: true,
  });
  expect((await ada.all(CONFLICTS)).length).toBeGreaterThan(0);
});
