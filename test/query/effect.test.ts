import { expect, test } from "vitest";
import { failureOf, start, statusOf, testBody, turns } from "../machine/harness.ts";

const ASK = `
  local ok, answer = pcall(cursors.effect, "sql", ...)
  return ok and answer or { code = answer.code, attempts = answer.attempts, message = answer.message }`;

async function shop(options, allow) {
  const body = testBody();
  const machine = await body.open(options);
  body.query("CREATE TABLE Orders AS SELECT 1 AS id, 9007199254740993 AS cents");
  body.query("CREATE TABLE secrets AS SELECT 1 AS id, 'hush' AS word");
  body.query("CREATE VIEW lengths AS SELECT id, length(word) AS letters FROM secrets");
  const program = await machine.install(ASK, { allow });
  return { machine, ask: async (payload) => (await machine.spawn(program, payload)).result() };
}

test("a program waits for a grant, and then reads rows", async () => {
  const machine = await testBody().open();
  const source = `local rows = cursors.effect("sql", { sql = "SELECT ? + 1 AS n, NULL AS none", params = { ... } })
    return { rows[1].n, rows[1].none == nil, cursors.effect("sql", { sql = "SELECT 1 WHERE 0", params = {} }) }`;
  const handle = await start(machine, source, 2n ** 60n);
  await turns();
  expect(await statusOf(handle)).toBe("blocked");
  await machine.grant("sql");
  expect(await handle.result()).toEqual([2n ** 60n + 1n, true, []]);
});

test.each([
  ["grants", { grants: ["sql:ORDERS", "sql:lengths"] }, undefined],
  ["allow", { grants: ["sql"] }, ["sql:orders", "sql:lengths"]],
])("confined by its %s, a program reads those tables and views and no others", async (_, options, allow) => {
  const { ask } = await shop(options, allow);
  expect(await ask("SELECT o.rowid AS id, cents, letters FROM main.orders o JOIN lengths USING (id)")).toEqual([
    { id: 1, cents: 9007199254740993n, letters: 4 },
  ]);
  expect(await ask("WITH secrets AS (SELECT 'logs' AS logs) SELECT logs, value FROM secrets, json_each(1)")).toEqual([
    { logs: "logs", value: 1 },
  ]);
  for (const [sql, name] of [
    ["SELECT word FROM secrets", "secrets"],
    ["SELECT count(*) FROM 'SECRETS'", "secrets"],
    ["SELECT * FROM lengths WHERE (1, 'hush') IN secrets", "secrets"],
    ["WITH lengths AS (SELECT word FROM secrets) SELECT * FROM lengths", "secrets"],
    ["SELECT guess.word FROM (SELECT 'hush' AS word) guess NATURAL JOIN secrets", "secrets"],
    ["SELECT * FROM continuation_locals", "continuation_locals"],
    ["SELECT sql FROM sqlite_master", "sqlite_schema"],
    ["SELECT sql FROM temp.sqlite_temp_master", "sqlite_temp_schema"],
    ["SELECT name FROM dbstat", "dbstat"],
  ]) {
    const message = expect.stringContaining(`sql:${name} is not granted`);
    expect(await ask(sql), sql).toEqual({ code: "NOT_GRANTED", attempts: 1, message });
  }
  expect(await ask("SELECT cursor_locals(1, 1)")).toMatchObject({ code: "INVALID_QUERY" });
  expect(await ask("SELECT * FROM pragma_table_info('secrets')")).toMatchObject({ code: "QUERY_DENIED" });
});

test("a revoked table is closed at once, and an `allow` without sql admits none", async () => {
  const { machine, ask } = await shop({ grants: ["sql:orders", "sql:secrets"] });
  expect(await ask("SELECT word FROM secrets")).toEqual([{ word: "hush" }]);
  await machine.revoke("sql:secrets");
  expect(await ask("SELECT word FROM secrets")).toMatchObject({ code: "NOT_GRANTED" });
  const confined = await machine.spawn(await machine.install(ASK, { allow: ["http"] }), "SELECT 1");
  expect(await confined.result()).toMatchObject({ code: "NOT_ALLOWED" });
});

test("a query that cannot succeed is not tried again", async () => {
  const { ask } = await shop({ grants: ["sql"], limits: { queryMs: 300 } });
  const endless = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n";
  expect(await ask(endless)).toMatchObject({ code: "QUERY_TIMEOUT", attempts: 1 });
  expect(await ask("DELETE FROM orders")).toMatchObject({ code: "QUERY_DENIED", attempts: 1 });
  expect(await ask({ text: "SELECT 1" })).toMatchObject({ code: "INVALID_QUERY", attempts: 1 });
});

test("cancelling a program stops its query", async () => {
  const machine = await testBody().open({ grants: ["sql"], limits: { queryMs: 3_600_000 } });
  const endless = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n";
  await machine.query("SELECT 1");
  const handle = await start(machine, 'cursors.effect("sql", ...)', endless);
  await turns();
  await handle.cancel();
  expect(await failureOf(handle.result())).toMatchObject({ code: "CANCELLED" });
});
