// What SQLite alone can do, through the same driver: the fewest statements that a step needs, on tables with no
// constraints and no indexes, with no Lua, no promises and no handlers.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openDriver } from "../src/hosts/node/sqlite.ts";
import { formatCount, IN_FLIGHT } from "./measure.js";
import { describeMachine, requireDisk } from "./run-workloads.ts";

const BUDGET_MS = 2000;
const BYTES = new Uint8Array(64);

const SCHEMA = `
  PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
  CREATE TABLE runs (key INTEGER PRIMARY KEY, is_claimed INTEGER, head INTEGER);
  CREATE TABLE history (key INTEGER PRIMARY KEY, run INTEGER, state BLOB);
  CREATE TABLE outbox (key INTEGER PRIMARY KEY, run INTEGER, payload BLOB);
  CREATE TABLE receipts (key INTEGER PRIMARY KEY, value BLOB);`;

function stepsPerSecond(path: string, batchSize: number, hasEffects: boolean): number {
  const driver = openDriver(path);
  driver.exec(SCHEMA);
  const [begin, commit, addRun, claim, advance, addHistory, addEffect, addReceipt] = [
    "BEGIN IMMEDIATE",
    "COMMIT",
    "INSERT INTO runs VALUES (?, 0, 0)",
    "UPDATE runs SET is_claimed = 1 WHERE key = ? AND is_claimed = 0",
    "UPDATE runs SET is_claimed = 0, head = ? WHERE key = ? AND is_claimed = 1",
    "INSERT INTO history VALUES (?, ?, ?)",
    "INSERT INTO outbox VALUES (?, ?, ?)",
    "INSERT INTO receipts VALUES (?, ?)",
  ].map((text) => driver.prepare(text));
  for (let run = 0; run < batchSize; run++) addRun.get(run);

  const startMs = performance.now();
  let steps = 0;
  while (performance.now() - startMs < BUDGET_MS) {
    begin.get();
    for (let run = 0; run < batchSize; run++) {
      claim.get(run);
      advance.get(++steps, run);
      addHistory.get(steps, run, BYTES);
      if (!hasEffects) continue;
      addEffect.get(steps, run, BYTES);
      addReceipt.get(steps, BYTES);
    }
    commit.get();
  }
  const tookMs = performance.now() - startMs;
  assert.deepEqual(driver.prepare("SELECT max(head) AS head FROM runs").get(), { head: steps });
  driver.close();
  return (1000 * steps) / tookMs;
}

requireDisk();
const folder = mkdtempSync(join(tmpdir(), "cursors-bench-"));
try {
  console.log(`Bare SQLite: ${describeMachine()}`);
  console.log(
    `  ${formatCount(stepsPerSecond(join(folder, "many.db"), IN_FLIGHT, true))} synced steps a second, 256 a commit`,
  );
  console.log(
    `  ${formatCount(1e6 / stepsPerSecond(join(folder, "lone.db"), 1, true))} ms for 1,000 steps, one a commit`,
  );
  console.log(`  ${formatCount(stepsPerSecond(":memory:", 128, false))} checkpoints a second in memory, 128 a commit`);
} finally {
  rmSync(folder, { recursive: true });
}
