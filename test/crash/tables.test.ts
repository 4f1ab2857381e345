import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { openMachine } from "cursor-machine";
import { expect, onTestFinished, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

const KILLS = 10;
const ENVELOPES_PER_KILL = 1500;
const ENTRIES = "CREATE TABLE entries (id INTEGER PRIMARY KEY)";
const RECEIVERS_TABLES = `${ENTRIES};
  CREATE TABLE arrivals (id INTEGER);
  CREATE TRIGGER arriving AFTER INSERT ON entries BEGIN INSERT INTO arrivals VALUES (new.id); END;
  CREATE TABLE orders (id INTEGER PRIMARY KEY)`;
const COUNTS = `SELECT
  (SELECT count(*) FROM arrivals) AS arrivals,
  (SELECT count(*) FROM cursor_tuples WHERE kind = 'inbox' AND status = 'taken') AS consumed,
  (SELECT count(*) FROM orders) AS orders,
  (SELECT count(*) FROM cursor_tuples WHERE kind = 'order') AS tuples,
  (SELECT count(*) FROM cursor_tuples WHERE kind = 'warehouse') AS sent,
  (SELECT count(*) FROM continuations) AS runs`;

test("through kills, changes are applied once and in order, and transactions are whole", {
  timeout: 300_000,
}, async () => {
  const { folder } = project();
  const path = join(folder, "body.db");
  const [sender, body] = [await openMachine({ path: ":memory:" }), await openMachine({ path, mode: "manual" })];
  await sender.transaction([{ exec: ENTRIES }]);
  await sender.tables.share("entries", { to: "inbox" });
  await body.transaction([{ exec: RECEIVERS_TABLES }]);
  await body.tables.share("orders", { to: "warehouse" });
  await body.install("return ...");
  const database = new DatabaseSync(path, { timeout: 10_000 });
  onTestFinished(() => Promise.all([sender.close(), body.close()]).then(() => database.close()));
  const count = () => database.prepare(COUNTS).get();
  const many = (work) => Promise.all(Array.from({ length: ENVELOPES_PER_KILL }, work));

  let interrupted = 0;
  for (let round = 1; round <= KILLS; round++) {
    await many(() => sender.transaction([{ run: "INSERT INTO entries VALUES (NULL)" }]));
    const mail = await many(() => sender.mailbox("inbox").receive());
    await many((_, index) => body.mailbox("inbox").send(mail[index].value));
    const { child, ended, printed } = start(process.execPath, [join(ROOT, "test/crash/tables.js")], { cwd: folder });
    const before = count().orders;
    await printed("working", "stdout");
    const isDue = (now) => (round < KILLS ? now.orders > before : now.consumed === KILLS * ENVELOPES_PER_KILL);
    while (!isDue(count()) && child.exitCode === null) await delay(1);
    child.kill("SIGKILL");
    expect(await ended).toMatchObject({ status: "SIGKILL", stderr: "" });
    const { arrivals, orders, ...others } = count();
    expect(others).toEqual({ consumed: arrivals, tuples: orders, sent: orders, runs: orders });
    if (arrivals < round * ENVELOPES_PER_KILL) interrupted++;
  }
  const arrived = database.prepare("SELECT id FROM arrivals").all();
  expect(arrived.map(({ id }) => id)).toEqual(
    Array.from({ length: KILLS * ENVELOPES_PER_KILL }, (_, index) => index + 1),
  );
  expect(interrupted, "some kills must land while mail is being applied").toBeGreaterThan(0);
});
