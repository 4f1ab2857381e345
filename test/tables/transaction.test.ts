import { expect, test } from "vitest";
import { any, capture } from "../../src/values/pattern.ts";
import { failureOf, intercept, start, testBody } from "../machine/harness.ts";
import { bodyWith, collect, NOTES } from "./harness.ts";

const INSERT = "INSERT INTO notes (id, text) VALUES (?, ?)";

function writeEverything(transaction) {
  transaction.run(INSERT, [1, "one"]);
  transaction.out(["noted", 1]);
  transaction.send("editor", "look");
  return transaction.spawn("double", 21, { id: "run-1" });
}

async function stateOf({ machine, notes }) {
  const tuples = (await machine.space.query(any)).map(({ tuple }) => tuple);
  const runs = (await machine.list()).map(({ id }) => id);
  return { notes: (await notes()).length, tuples, runs, mail: await collect(machine, "editor") };
}

const NOTHING = { notes: 0, tuples: [], runs: [], mail: [] };
const EVERYTHING = { notes: 1, tuples: [["noted", 1]], runs: ["run-1"], mail: ["look"] };

async function bodyWithProgram() {
  const body = await bodyWith();
  await body.machine.install("return ... * 2", { name: "double" });
  return body;
}

test("rows, spawns, tuples and mail commit together", async () => {
  const body = await bodyWithProgram();
  const handle = await body.machine.transaction(writeEverything);
  expect(await handle.result()).toBe(42);
  expect(await stateOf(body)).toEqual(EVERYTHING);
});

test("a throw undoes it all, and is what the caller gets", async () => {
  const body = await bodyWithProgram();
  // As another SQLite database would throw when it is locked.
  const error = Object.assign(new Error("locked"), { errcode: 5 });
  const failing = body.machine.transaction((transaction) => {
    writeEverything(transaction);
    throw error;
  });
  expect(await failureOf(failing)).toBe(error);
  expect(await stateOf(body)).toEqual(NOTHING);
});

test("each function of a batch runs once, whichever of its neighbours fail", async () => {
  const { machine, notes } = await bodyWith();
  const calls = [];
  const insert = (id) =>
    machine.transaction((transaction) => {
      calls.push(id);
      transaction.run(INSERT, [id, "note"]);
      if (id === 2) throw new Error("no");
    });
  const { counters: before } = await machine.metrics();
  const outcomes = await Promise.allSettled([
    machine.space.out(["a"]),
    insert(1),
    machine.spawn("missing"),
    insert(2),
    insert(3),
  ]);
  expect(outcomes.map(({ status }) => status === "fulfilled")).toEqual([true, true, false, false, true]);
  expect(calls).toEqual([1, 2, 3]);
  expect((await machine.metrics()).counters.synced_transactions - before.synced_transactions).toBe(1);
  expect((await notes()).map(({ id }) => id)).toEqual([1, 3]);
  expect(await machine.space.query(any)).toHaveLength(1);
});

test("it resolves only after a commit that is synced", async () => {
  const seen = [];
  const driver = intercept((sql) => /^COMMIT|synchronous/.test(sql) && seen.push(sql));
  const machine = await testBody().openWith({ driver });
  await machine.transaction((transaction) => {
    transaction.exec(NOTES);
    seen.length = 0;
  });
  expect(seen).toEqual(["COMMIT", "PRAGMA synchronous = FULL", "COMMIT"]);
});

test("an async function is refused, and commits nothing", async () => {
  const body = await bodyWithProgram();
  const failing = body.machine.transaction(async (transaction) => {
    writeEverything(transaction);
    await undefined;
    transaction.run(INSERT, [2, "late"]);
  });
  expect((await failureOf(failing)).message).toContain("must be synchronous");
  expect(await stateOf(body)).toEqual(NOTHING);
});

test("a transaction that is kept past its function does nothing", async () => {
  const { machine, notes } = await bodyWith();
  const kept = await machine.transaction((transaction) => transaction);
  expect(() => kept.run(INSERT, [1, "late"])).toThrow("only until its function returns");
  expect(await notes()).toEqual([]);
});

test("values are exact, and text stays text", async () => {
  const { machine } = await bodyWith("CREATE TABLE cells (id INTEGER PRIMARY KEY, value)");
  const values = [
    2n ** 63n - 1n,
    -(2n ** 63n),
    7,
    0.5,
    "'); DROP TABLE cells; --",
    "",
    new Uint8Array([0, 255]),
    new Uint8Array(),
    null,
  ];
  const read = await machine.transaction((transaction) => {
    for (const value of values) transaction.run("INSERT INTO cells (value) VALUES (:value)", { value });
    expect(transaction.run("INSERT INTO cells VALUES (?, 1)", [2n ** 62n])).toEqual({
      changes: 1,
      lastInsertRowid: 2n ** 62n,
    });
    expect(transaction.run("CREATE INDEX by_value ON cells (value)").changes).toBe(0);
    expect(transaction.get("DELETE FROM cells WHERE id > 100 RETURNING id")).toEqual({ id: 2n ** 62n });
    expect(transaction.get("SELECT 1 FROM cells WHERE id = 0")).toBeUndefined();
    return transaction.all("SELECT value FROM cells ORDER BY id");
  });
  expect(read.map(({ value }) => value)).toEqual(values);
});

test("a statement that fails can be caught, and the rest commits", async () => {
  const { machine, notes } = await bodyWith();
  await machine.transaction((transaction) => {
    transaction.run(INSERT, [1, "first"]);
    expect(() => transaction.run(INSERT, [1, "again"])).toThrow("UNIQUE constraint failed");
    transaction.run(INSERT, [2, "second"]);
  });
  expect((await notes()).map(({ text }) => text)).toEqual(["first", "second"]);
});

test("a statement follows the schema, through a change that is undone and another process's", async () => {
  const { machine, open, notes } = await bodyWith(`${NOTES}; INSERT INTO notes (id) VALUES (1)`);
  const undone = [{ exec: "ALTER TABLE notes ADD gone" }, { all: "SELECT * FROM notes" }, { exec: "nonsense" }];
  await failureOf(machine.transaction(undone));
  const other = await open();
  await other.transaction([{ exec: "ALTER TABLE notes ADD kept DEFAULT 5" }]);
  expect(await notes()).toEqual([{ id: 1, text: null, stars: null, kept: 5 }]);
});

test("the application can make, change and drop whatever is its own, and read the machine's", async () => {
  const { machine, exec, all } = await bodyWith();
  await start(machine, "cursors.sleep('1h')", null, { id: "sleeper" });
  await exec(`
    CREATE TABLE items (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, note REFERENCES notes);
    CREATE VIRTUAL TABLE search USING fts5(name);
    CREATE TRIGGER indexing AFTER INSERT ON items BEGIN INSERT INTO search VALUES (new.name); END;
    CREATE VIEW runs AS SELECT id FROM cursor_machine_state;
    INSERT INTO items (name) VALUES ('commit or rollback')`);
  expect(await all("SELECT name, id FROM search, runs WHERE search MATCH 'commit'")).toEqual([
    { name: "commit or rollback", id: "sleeper" },
  ]);
  expect(await machine.query("SELECT name FROM items")).toHaveLength(1);
  expect((await failureOf(exec("DELETE FROM continuations"))).code).toBe("QUERY_DENIED");
  await exec(
    "ALTER TABLE items RENAME TO things; DROP TRIGGER indexing; DROP TABLE things; DROP TABLE search; DROP VIEW runs",
  );
  expect(await all("SELECT name FROM sqlite_schema WHERE name IN ('things', 'search', 'runs')")).toEqual([]);
});

const DENIED = [
  "DELETE FROM bodies",
  "UPDATE Main.BODIES SET id = 'me'",
  "INSERT INTO body_capabilities VALUES ('*', NULL, NULL)",
  "DELETE FROM table_shares",
  "DELETE FROM sqlite_sequence",
  "CREATE TRIGGER sly AFTER INSERT ON notes BEGIN DELETE FROM bodies; END; INSERT INTO notes (id) VALUES (9)",
  "CREATE TRIGGER watch AFTER INSERT ON continuations BEGIN SELECT 1; END",
  "CREATE TEMP TRIGGER watch AFTER INSERT ON main.continuations BEGIN SELECT 1; END",
  "CREATE VIRTUAL TABLE words USING fts5(word); CREATE TRIGGER late AFTER INSERT ON words_data BEGIN DELETE FROM bodies; END",
  "CREATE UNIQUE INDEX once ON checkpoints (kind)",
  "CREATE TABLE pins (run REFERENCES continuations)",
  "ALTER TABLE notes ADD run REFERENCES continuations",
  "ALTER TABLE logs ADD extra",
  "DROP TABLE logs",
  "DROP INDEX continuations_runnable",
  "DROP VIEW live_tuples",
  "DROP VIEW orders",
  "CREATE TABLE IF NOT EXISTS Logs (line)",
  "CREATE TABLE continuation_locals (id)",
  "ALTER TABLE notes RENAME TO json_each",
  'CREATE INDEX "projection notes 0" ON notes (text)',
  "CREATE TEMP TABLE scratch (id)",
  "CREATE TABLE temp.scratch (id)",
  "SELECT * FROM body_secrets",
  "INSERT INTO notes SELECT * FROM [Body_Secrets]",
  "SELECT * FROM sqlite_dbpage",
  "COMMIT",
  "ROLLBACK",
  "SAVEPOINT mine",
  "RELEASE job",
  "INSERT OR /* all */ ROLLBACK INTO notes (id) VALUES (1)",
  "CREATE TABLE fragile (id UNIQUE ON CONFLICT ROLLBACK)",
  "CREATE TRIGGER fatal BEFORE INSERT ON notes BEGIN SELECT RAISE(ROLLBACK, 'no'); END",
  "ATTACH ':memory:' AS other",
  "ANALYZE",
  "PRAGMA writable_schema = ON",
  "PRAGMA user_version = 9",
  "SELECT * FROM pragma_optimize",
];

test("the machine is out of the application's reach, and the neighbours of a refusal commit", async () => {
  const { machine, exec, all, notes } = await bodyWith();
  await machine.space.project("orders", ["order", capture("id")]);
  const schema = await all("SELECT * FROM sqlite_schema");
  const admitted = [];
  for (const sql of DENIED) {
    const [neighbour, outcome] = await Promise.allSettled([
      exec("INSERT INTO notes (text) VALUES ('kept')"),
      exec(sql),
    ]);
    // Node's SQLite refuses the one by itself.
    const isRefused = outcome.reason?.code === "QUERY_DENIED" || /triggers on shadow/.test(outcome.reason?.message);
    if (!isRefused || neighbour.status !== "fulfilled") admitted.push([sql, outcome.reason?.message]);
  }
  expect(admitted).toEqual([]);
  expect(await all("SELECT * FROM sqlite_schema")).toEqual(schema);
  expect(await notes()).toHaveLength(DENIED.length);
});

test("a forbidden change of schema fails the transaction even if it is caught", async () => {
  const { machine, notes } = await bodyWith();
  const failing = machine.transaction((transaction) => {
    expect(() => transaction.exec("ALTER TABLE notes RENAME TO json_each")).toThrow("belongs to the machine");
  });
  expect((await failureOf(failing)).code).toBe("QUERY_DENIED");
  expect(await notes()).toEqual([]);
});

test("what another tool put in the database opens no way round", async () => {
  const { query, exec, all } = await bodyWith();
  query("CREATE TABLE IF NOT EXISTS body_secrets (secret)");
  query("CREATE VIEW leak AS SELECT * FROM body_secrets");
  query("CREATE TABLE fragile (id UNIQUE ON CONFLICT ROLLBACK)");
  query("CREATE TRIGGER reset AFTER INSERT ON notes BEGIN DELETE FROM sqlite_sequence; END");
  expect((await failureOf(all("SELECT * FROM leak"))).message).toContain("body_secrets is not open");
  expect((await failureOf(exec("INSERT INTO fragile VALUES (1), (1)"))).message).toContain("says ROLLBACK");
  expect((await failureOf(exec("INSERT INTO notes (id) VALUES (1)"))).message).toContain("sqlite_sequence is not open");
  await exec("DROP TABLE fragile");
});

test("a deferred foreign key fails its own transaction alone", async () => {
  const { exec, all } = await bodyWith(
    `${NOTES}; CREATE TABLE tags (note REFERENCES notes DEFERRABLE INITIALLY DEFERRED)`,
  );
  const [kept, orphan] = await Promise.allSettled([
    exec("INSERT INTO tags VALUES (1); INSERT INTO notes (id) VALUES (1)"),
    exec("INSERT INTO tags VALUES (2)"),
  ]);
  expect([kept.status, orphan.reason.code]).toEqual(["fulfilled", "CONSTRAINT_FAILED"]);
  expect(await all("SELECT note FROM tags")).toEqual([{ note: 1 }]);
});

test("once SQLite has rolled back by itself, a function that goes on commits nothing", async () => {
  const { machine, notes } = await bodyWith(`${NOTES}; CREATE TABLE spent (id INTEGER PRIMARY KEY AUTOINCREMENT);
    INSERT INTO spent VALUES (9223372036854775807)`);
  const failing = machine.transaction((transaction) => {
    expect(() => transaction.run("INSERT INTO spent VALUES (NULL)")).toThrow("full");
    expect(() => transaction.out(["late"])).toThrow("full");
    transaction.run(INSERT, [1, "late"]);
  });
  expect((await failureOf(failing)).code).toBe("STORAGE_FULL");
  expect([await notes(), await machine.space.query(any)]).toEqual([[], []]);
});

test("steps do what the function's calls do", async () => {
  const body = await bodyWithProgram();
  const results = await body.machine.transaction([
    { run: INSERT, params: [1, "one"], changes: 1 },
    { get: "SELECT text FROM notes" },
    { get: "SELECT text FROM notes WHERE id = 2" },
    { out: ["noted", 1], id: "once" },
    { out: ["noted", 1], id: "once" },
    { send: "editor", value: "look" },
    { spawn: "double", args: 21, id: "run-1" },
  ]);
  expect(await results.pop().result()).toBe(42);
  expect(results).toEqual([{ changes: 1, lastInsertRowid: 1 }, { text: "one" }, undefined, true, false, true]);
  expect(await stateOf(body)).toEqual(EVERYTHING);
});

test("a wrong step says what is wrong, and the steps before it are undone", async () => {
  const body = await bodyWithProgram();
  for (const [step, code, message] of [
    [{ run: "UPDATE notes SET stars = 1 WHERE id = 2", changes: 1 }, "UNEXPECTED_CHANGES", "changed 0 rows, not 1"],
    [{ run: INSERT, params: [1, "again"] }, "CONSTRAINT_FAILED", "notes.id"],
    [{ get: `${INSERT} RETURNING id`, params: [1, "again"] }, "CONSTRAINT_FAILED", "notes.id"],
    [{ run: INSERT, params: [2] }, "INVALID_QUERY", "has 2 ? parameters"],
    [{ run: "DELETE FROM notes; DELETE FROM notes" }, "INVALID_QUERY", "take one statement"],
    [{ run: "-- nothing" }, "INVALID_QUERY", "is empty"],
    [{ exec: INSERT }, "INVALID_QUERY", "takes no parameters"],
    [{ all: "SELECT * FROM missing" }, "INVALID_QUERY", "no such table: missing"],
    [{ run: INSERT, parameters: [2, "two"] }, "INVALID_ARGUMENT", 'no option "parameters"'],
    [{ sql: INSERT }, "INVALID_ARGUMENT", "steps[2] must have one of"],
    [{ spawn: "missing" }, "PROGRAM_NOT_FOUND", "missing"],
  ]) {
    const error = await failureOf(
      body.machine.transaction([{ run: INSERT, params: [1, "one"] }, { out: ["a"] }, step]),
    );
    expect(error.message).toContain(message);
    expect(error.code).toBe(code);
  }
  expect(await stateOf(body)).toEqual(NOTHING);
});
