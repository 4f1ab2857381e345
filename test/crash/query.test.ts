import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";

const ENDLESS = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM other.t CROSS JOIN n";

function application(path, then) {
  const { folder } = project({
    "app.mjs": `
      import { openMachine } from "cursor-machine";
      const machine = await openMachine({ path: "${path}", mode: "manual" });
      await machine.attachLocal("other.db", "other");
      ${then}`,
  });
  const other = new DatabaseSync(join(folder, "other.db"));
  other.exec("CREATE TABLE t AS SELECT 1");
  const temporary = join(folder, "temporary");
  mkdirSync(temporary);
  const env = { ...process.env, TMPDIR: temporary };
  /** The query holds a lock on this file for exactly as long as it runs. */
  function isQueryRunning() {
    try {
      other.exec("BEGIN EXCLUSIVE; ROLLBACK");
      return false;
    } catch {
      return true;
    }
  }
  return { ...start(process.execPath, ["app.mjs"], { cwd: folder, env }), isQueryRunning, temporary };
}

test.each([
  ["body.db", "SIGKILL", "1h"],
  [":memory:", "SIGKILL", "1h"],
  ["body.db", "SIGSTOP", "2s"],
])("an endless query on %s ends though its parent got %s", async (path, signal, timeout) => {
  const { child, printed, isQueryRunning, temporary } = application(
    path,
    `console.error("asking"); await machine.query("${ENDLESS}", [], { timeout: "${timeout}" });`,
  );
  await printed("asking");
  await expect.poll(isQueryRunning, { timeout: 30_000 }).toBe(true);
  child.kill(signal);
  await expect.poll(isQueryRunning, { timeout: 30_000 }).toBe(false);
  expect(readdirSync(temporary)).toEqual([]);
});

test("an idle query process does not keep an application from exiting", { timeout: 20_000 }, async () => {
  const { ended, temporary } = application(":memory:", 'console.log(await machine.query("SELECT 1 AS n"));');
  expect(await ended).toMatchObject({ status: 0, stdout: "[ { n: 1 } ]\n" });
  expect(readdirSync(temporary)).toEqual([]);
});
