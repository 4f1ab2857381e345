import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { any, openMachine } from "cursor-machine";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

const SEED = Number(process.env.CRASH_SEED ?? 1);
const TAKERS = 1000;
const TUPLES = 100_000;
const KILLS = 30;
const CANCELS_PER_KILL = 10;

/** A line commits with the step that consumes its tuple. */
const TAKER = 'while true do print(cursors.take({ "job", cursors.capture("n") }).n) end';

/**
 * Replays the history, in the order of its commits, against a plain queue: each wait must have been given the oldest
 * tuple that nobody had, and a taker that ended without consuming its tuple must have put it back.
 */
function replay(database) {
  const lines = database.prepare("SELECT continuation, cursor, message FROM logs").all();
  const printed = new Map(lines.map((line) => [`${line.continuation} ${line.cursor}`, Number(line.message)]));
  const held = new Map();
  const returned = [];
  const faults = [];
  let next = 0;
  let returns = 0;
  for (const step of database.prepare("SELECT continuation, cursor, kind FROM checkpoints ORDER BY key").all()) {
    const [got, expected] = [printed.get(`${step.continuation} ${step.cursor}`), held.get(step.continuation)];
    if (got === undefined && expected !== undefined && step.kind === "cancelled") {
      returned.push(expected);
      returned.sort((left, right) => left - right);
      returns++;
    } else if (got !== expected) faults.push({ ...step, got, expected });
    held.set(step.continuation, step.kind === "take" ? (returned.shift() ?? next++) : undefined);
  }
  return { taken: lines.map((line) => Number(line.message)), faults, returns };
}

test(`1,000 takers in two processes take each tuple once, oldest first (CRASH_SEED=${SEED})`, {
  timeout: 600_000,
}, async () => {
  const { folder } = project();
  const path = join(folder, "body.db");
  await (await openMachine({ path })).close();
  const machine = await openMachine({ path, mode: "inspect" });
  const database = new DatabaseSync(path, { timeout: 10_000 });
  onTestFinished(() => machine.close().then(() => database.close()));
  const countTaken = () => database.prepare("SELECT coalesce(max(key), 0) AS count FROM logs").get().count;

  await Promise.all(Array.from({ length: TUPLES }, (_, number) => machine.space.out(["job", number])));
  const program = await machine.install(TAKER);
  const takers = await Promise.all(Array.from({ length: TAKERS }, () => machine.spawn(program)));
  const serve = () => start(process.execPath, [join(ROOT, "test/crash/serve.js")], { cwd: folder, stdio: "pipe" });
  const servers = [serve(), serve()];
  async function kill({ child, ended }) {
    child.kill("SIGKILL");
    expect(await ended).toMatchObject({ status: "SIGKILL", stderr: "" });
  }
  async function untilTaken(count) {
    while (countTaken() < count) {
      for (const { child, ended } of servers) if (child.exitCode !== null) expect.fail((await ended).stderr);
      await delay(5);
    }
  }

  const victims = fc.sample(fc.noBias(fc.nat(TAKERS - 1)), { seed: SEED, numRuns: KILLS * CANCELS_PER_KILL });
  const replacing = [];
  async function replace(index, force) {
    await takers[index].cancel({ force });
    takers[index] = await machine.spawn(program);
  }
  for (let round = 1; round <= KILLS; round++) {
    // The last third is left in peace, so that every cancel finds tuples still queued, as `replay` assumes.
    await untilTaken((round * TUPLES * 2) / 3 / KILLS);
    replacing.push(...victims.splice(0, CANCELS_PER_KILL).map((index, order) => replace(index, order % 2 === 0)));
    await servers[round % 2].printed("working", "stdout");
    await kill(servers[round % 2]);
    servers[round % 2] = serve();
  }
  await Promise.all(replacing);
  await untilTaken(TUPLES);
  await Promise.all(servers.map(kill));

  const { taken, faults, returns } = replay(database);
  expect([taken.length, new Set(taken).size]).toEqual([TUPLES, TUPLES]);
  expect(faults.slice(0, 5)).toEqual([]);
  expect(returns, "some cancels must land between a match and its taker's commit").toBeGreaterThan(0);
  expect(await machine.space.query(any)).toEqual([]);
  expect(database.prepare("PRAGMA integrity_check").get().integrity_check).toBe("ok");
});
