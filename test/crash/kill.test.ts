import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { openMachine } from "cursor-machine";
import fc from "fast-check";
import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

const SEED = Number(process.env.CRASH_SEED ?? 1);
const here = (name) => join(ROOT, "test/crash", name);
const roundsUpTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const randomDelaysMs = (count, max) => fc.sample(fc.noBias(fc.nat(max)), { seed: SEED, numRuns: count });

function expectedResult({ seed, rounds }) {
  let total = seed;
  for (const round of roundsUpTo(rounds)) total += 2 * (total % 1000) + 2 + 2 * round;
  return { total, seen: roundsUpTo(rounds).map((round) => 2 * round) };
}

function readLedger(folder) {
  const lines = readFileSync(join(folder, "ledger.jsonl"), "utf8").split("\n");
  return lines.filter((line) => line.endsWith("}")).map((line) => JSON.parse(line));
}

/** Checks every job against the ledger, and gives the number of effects. */
async function audit(folder) {
  const path = join(folder, "body.db");
  const ledger = readLedger(folder);
  const performed = new Set(ledger.filter((entry) => entry.job).map((e) => `${e.job} ${e.step} ${e.effectId}`));
  const receipted = [];

  const machine = await openMachine({ path, mode: "inspect" });
  const jobs = await machine.list({ limit: 1_000_000 });
  for (const { id } of jobs) {
    const handle = await machine.get(id);
    const { args, status, result } = await handle.inspect();
    expect({ id, status, result }).toEqual({ id, status: "done", result: expectedResult(args) });
    const printed = (await handle.logs()).filter((line) => line.source === "print").map((line) => line.message);
    expect(printed).toEqual(roundsUpTo(args.rounds).map((round) => `round\t${round}`));
    const effects = (await handle.history()).flatMap((entry) => entry.effects);
    expect(effects.map((effect) => effect.status)).toEqual(Array(4 * args.rounds).fill("succeeded"));
    receipted.push(...effects.map((effect) => `${id} ${effect.payload.step} ${effect.id}`));
  }
  await machine.close();

  const stored = new Set(jobs.map((job) => job.id));
  expect(ledger.filter((entry) => entry.accepted && !stored.has(entry.accepted))).toEqual([]);
  // However often an effect ran, it ran under the one id that has the receipt.
  expect([...performed].sort()).toEqual(receipted.sort());

  const database = new DatabaseSync(path);
  expect(database.prepare("SELECT count(*) AS count FROM receipts").get().count).toBe(receipted.length);
  expect(database.prepare("PRAGMA integrity_check").get().integrity_check).toBe("ok");
  database.close();
  return { effects: receipted.length, runs: ledger.filter((entry) => entry.job).length };
}

test(`200 kills of two busy processes lose nothing (CRASH_SEED=${SEED})`, { timeout: 600_000 }, async () => {
  const { folder } = project();
  const lives = [...randomDelaysMs(200, 80).entries()];

  async function killInTurn() {
    for (let next = lives.shift(); next; next = lives.shift()) {
      const [life, delayMs] = next;
      const worker = start(process.execPath, [here("worker.js"), life], { cwd: folder });
      // Most kills land in the thick of the work; the rest while the process opens the file and recovers.
      if (life % 10 === 0) await delay(40 + delayMs);
      else await worker.printed("working", "stdout").then(() => delay(delayMs));
      worker.child.kill("SIGKILL");
      expect(await worker.ended).toMatchObject({ status: "SIGKILL", stderr: "" });
    }
  }
  await Promise.all([killInTurn(), killInTurn()]);

  const finisher = await start(process.execPath, [here("finish.js")], { cwd: folder }).ended;
  expect(finisher).toMatchObject({ status: 0, stderr: "" });
  const { effects, runs } = await audit(folder);
  expect(runs, "some kills must land between an effect and its receipt").toBeGreaterThan(effects);
});

test("`cursors run`, killed again and again, goes on to the right result", async () => {
  const { folder, launch } = project();
  const args = { seed: 7, rounds: 1000 };
  const call = ["run", here("job.lua"), "--args", JSON.stringify(args), "--effects", here("effects.js")];
  const run = () => launch(...call, "--db", "body.db", "--id", "job");

  let log = "";
  for (const delayMs of randomDelaysMs(10, 30)) {
    const { child, printed, ended } = run();
    await printed("round");
    await delay(delayMs);
    child.kill("SIGKILL");
    expect(await ended).toMatchObject({ status: "SIGKILL", stdout: "" });
    log += (await ended).stderr;
  }

  const { status, stdout, stderr } = await run().ended;
  expect([status, JSON.parse(stdout)]).toEqual([0, expectedResult(args)]);
  const shown = (log + stderr).match(/round\t\d+\n/g);
  expect(shown).toEqual([...new Set(shown)]);
  expect((await audit(folder)).effects).toBe(4 * args.rounds);
});
