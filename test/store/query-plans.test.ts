import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { SCHEMA } from "../../src/store/schema.ts";
import { LATER_SCHEMA } from "../../src/tables/schema.ts";
import { gate, intercept, start, testBody } from "../machine/harness.ts";

/** Takes a body through every kind of transition, and returns the statements that it ran with their parameters. */
async function exercise() {
  const body = testBody();
  const seen = new Map();
  const driver = intercept((sql, parameters) => parameters && seen.set(sql, parameters));
  const work = gate();
  for (const only of [undefined, "confined"]) {
    const machine = await body.openWith({ driver }, { only, effects: { work }, limits: { warmBytes: 0 } });
    const source = `print(1) cursors.checkpoint(1) cursors.sleep(1) cursors.effects{ {"work"}, {"work"}, {...} }`;
    const handle = await start(machine, source, `late-${only}`, { id: only, deadline: "1h" });
    await body.advance(1);
    work.calls.at(-1).reject(new Error("down"));
    await machine.grant(`late-${only}`);
    await body.advance(1000);
    await handle.inspect();
    await handle.history();
    await handle.logs({ last: 1 });
    await body.advance(3_600_000);
    await machine.close({ grace: 0 });
  }
  expect(seen.size).toBeGreaterThan(50);
  return { body, seen };
}

test("no statement is compiled again for its parameters", async () => {
  const { seen } = await exercise();
  const database = openDriver(":memory:");
  database.exec(SCHEMA + LATER_SCHEMA);
  let isCompiling = false;
  database.setAuthorizer(() => {
    isCompiling = true;
    return true;
  });
  const recompiled = [...seen].filter(([sql, parameters]) => {
    if (parameters.length === 0) return false;
    const statement = database.prepare(sql);
    isCompiling = false;
    statement.all(...parameters);
    return isCompiling;
  });
  database.close();
  expect(recompiled.map(([sql]) => sql)).toEqual([]);
});

test("no statement of the scheduler or the outbox scans a table that grows with use", async () => {
  const { body, seen } = await exercise();
  const scans = [...seen]
    .filter(([sql]) => /\b(continuations|checkpoints|effects|receipts|logs|programs)\b/.test(sql))
    .flatMap(([sql, parameters]) => body.query(`EXPLAIN QUERY PLAN ${sql}`, ...parameters).map(({ detail }) => detail))
    .filter((detail) => /^SCAN (?!chain|CONSTANT|json_each)|AUTOMATIC/.test(detail));
  // This one reads the first rows of a partial index, in order.
  expect(scans.filter((detail) => !detail.endsWith("USING INDEX continuations_runnable"))).toEqual([]);
});
