import { expect, test } from "vitest";
import { openBrowser, openTab } from "./harness.ts";

const NOTES = "CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT)";

test("a page gives its transaction as steps, and is told so if it gives a function", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async (schema) => {
    const machine = await openMachine({ path: "notes" });
    const [, , row, handle] = await machine.transaction([
      { exec: schema },
      { run: "INSERT INTO notes VALUES (?, ?)", params: [2n ** 62n + 1n, "big"] },
      { get: "SELECT id FROM notes" },
      { spawn: await machine.install("return ... * 2"), args: 21 },
    ]);
    // A query puts its own authorizer on the connection for a while.
    const rows = await machine.query("SELECT text FROM notes");
    const denied = await failureOf(machine.transaction([{ run: "DELETE FROM continuations" }]));
    const refused = await failureOf(machine.transaction(() => {}));
    return { id: String(row.id), result: await handle.result(), rows, denied: denied.code, refused: refused.message };
  }, NOTES);
  expect(seen).toEqual({
    id: "4611686018427387905",
    result: 42,
    rows: [{ text: "big" }],
    denied: "QUERY_DENIED",
    refused: expect.stringContaining("needs a list of steps"),
  });
});

test("a tab's transactions and its receiver go on through a handover, and nothing is done twice", async () => {
  const browser = await openBrowser();
  const [owner, tab] = [await browser.openTab(), await browser.openTab()];
  await owner.evaluate(async (schema) => {
    globalThis.machine = await openMachine({ path: "shared" });
    await machine.transaction([{ exec: `${schema}; CREATE TABLE taps (id INTEGER PRIMARY KEY)` }]);
  }, NOTES);
  const before = await tab.evaluate(async (schema) => {
    globalThis.machine = await openMachine({ path: "shared" });
    const sender = await openMachine({ path: ":memory:" });
    await sender.transaction([{ exec: schema }]);
    await sender.tables.share("notes", { to: "inbox" });
    await sender.transaction([{ run: "INSERT INTO notes VALUES (1, 'sent')" }]);
    await machine.mailbox("inbox").send((await sender.mailbox("inbox").receive()).value);
    globalThis.receiver = await machine.tables.receive("inbox");
    async function tap() {
      let count = 0;
      for (; !globalThis.isStopped; count++) await machine.transaction([{ run: "INSERT INTO taps VALUES (NULL)" }]);
      return count;
    }
    globalThis.tapping = Promise.all(Array.from({ length: 20 }, tap));
    return receiver.catchUp();
  }, NOTES);
  expect(before.state).toBe("blocked");

  await owner.close();
  const after = await tab.evaluate(async () => {
    await machine.grant("changes:notes");
    const { state } = await receiver.catchUp();
    globalThis.isStopped = true;
    const answered = (await tapping).reduce((sum, count) => sum + count);
    const [{ stored }] = await machine.query("SELECT count(*) AS stored FROM taps");
    return { state, notes: await machine.query("SELECT text FROM notes"), surplus: stored - answered };
  });
  expect(after).toEqual({ state: "receiving", notes: [{ text: "sent" }], surplus: 0 });
});
