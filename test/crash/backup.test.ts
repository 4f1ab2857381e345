import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { project } from "../support/command.ts";

const ROUNDS = 3000;
const files = {
  "ledger.lua": `for round = 1, ${ROUNDS} do cursors.effect("book", round) if round % 100 == 0 then print(round) end end return cursors.effect("book", 0)`,
  "effects.mjs": `import { transactional } from "cursor-machine";
    export default {
      book: transactional((round, transaction) => {
        transaction.exec("CREATE TABLE IF NOT EXISTS ledger (round INTEGER)");
        if (round > 0) transaction.run("INSERT INTO ledger VALUES (?)", [round]);
        else return transaction.get("SELECT count(*) AS count, count(DISTINCT round) AS rounds FROM ledger");
      }),
    };`,
};
const RUN = ["run", "ledger.lua", "--id", "job", "--effects", "effects.mjs"];
const EXACTLY_ONCE = `{"count":${ROUNDS},"rounds":${ROUNDS}}\n`;

test("a transactional effect happens exactly once through kills", async () => {
  const { launch, cursors } = project(files);
  for (const round of [200, 500, 900, 1400, 2000]) {
    const { child, printed, ended } = launch(...RUN);
    await printed(`${round}\n`);
    child.kill("SIGKILL");
    await ended;
  }
  expect((await cursors(...RUN)).stdout).toBe(EXACTLY_ONCE);
});

test("a backup taken under load is of one moment, and goes on from there when it is restored", async () => {
  const { folder, launch, cursors } = project({
    ...files,
    "ledger.lua": files["ledger.lua"]
      .replace(`1, ${ROUNDS}`, `1, math.maxinteger`)
      .replace("end end return", `end if cursors.take({ "stop" }, { timeout = 0 }) then break end end return`),
  });
  const { child, printed } = launch(...RUN);
  await printed("100\n");
  expect(await cursors("backup", "kept/monday.db")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^wrote \d+ bytes/),
  });
  expect(child.exitCode).toBeNull();
  child.kill("SIGKILL");
  const path = join(folder, "kept/monday.db");
  expect([readdirSync(join(folder, "kept")), statSync(path).mode & 0o777]).toEqual([["monday.db"], 0o600]);

  const driver = openDriver(path);
  const [copied] = driver
    .prepare(`SELECT (SELECT count(*) FROM ledger) AS booked, (SELECT count(*) FROM receipts) AS receipts,
    (SELECT group_concat(integrity_check) FROM pragma_integrity_check) AS integrity`)
    .all();
  driver.close();
  expect(copied).toMatchObject({ booked: copied.receipts, integrity: "ok" });
  await cursors("out", '["stop"]', "--db", path);
  const { count, rounds } = JSON.parse((await cursors(...RUN, "--db", path)).stdout);
  expect([rounds, count >= copied.booked && count <= copied.booked + 1]).toEqual([count, true]);
});

test("a backup replaces nothing, and is of a body or of nothing", async () => {
  const { folder, cursors } = project({ "taken.db": "mine", "notes.txt": "x".repeat(5000) });
  expect(await cursors("backup", "copy.db")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("there is no database"),
  });
  expect(await cursors("backup", "copy.db", "--db", "notes.txt")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("notes.txt: the file is not"),
  });
  await cursors("out", "[1]");
  expect(await cursors("backup", "taken.db")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("exists already"),
  });
  expect([readFileSync(join(folder, "taken.db"), "utf8"), existsSync(join(folder, "copy.db"))]).toEqual([
    "mine",
    false,
  ]);
});
