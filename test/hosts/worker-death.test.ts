import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { LEASE_MS } from "../../src/scheduler/peers.ts";
import { START, statusOf, testBody } from "../machine/harness.ts";
import { ROOT } from "../support/folder.ts";

/** Starts a process that takes the effect of the continuation "job" and never answers. */
async function startHolder(path) {
  const script = `
    import { openMachine } from "./src/index.ts";
    const work = (_payload, { id }) => new Promise(() => console.log(id));
    const machine = await openMachine({ path: process.argv[1], effects: { work }, clock: () => ${START} });
    await machine.spawn(await machine.install('return cursors.effect("work")'), null, { id: "job" });`;
  const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, path], {
    cwd: ROOT,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  onTestFinished(kill);
  const [line] = await once(child.stdout, "data");
  return { child, kill, effectId: String(line).trim() };
}

const effects = { work: (_payload, { id, attempt }) => ({ id, attempt }) };

test("a killed worker's effect goes on at the restart, with no time passing, and its files are removed", async () => {
  const body = testBody();
  const { kill, effectId } = await startHolder(body.path);
  await kill();
  const machine = await body.open({ effects });
  expect(await (await machine.get("job")).result()).toEqual({ id: effectId, attempt: 2 });
  await machine.close();
  expect(readdirSync(body.folder).filter((name) => name.includes("worker"))).toEqual([]);
});

test("a survivor leaves a live worker alone past its lease, and takes over when it dies", async () => {
  const body = testBody();
  const { kill } = await startHolder(body.path);
  const handle = await (await body.open({ effects })).get("job");
  await body.advance(2 * LEASE_MS);
  expect(await statusOf(handle)).toBe("awaiting");
  await kill();
  await body.advance(1000);
  expect(await handle.result()).toMatchObject({ attempt: 2 });
});

test.runIf(process.platform === "linux")(
  "on Linux, a stopped worker loses its effect when its lease ends",
  async () => {
    const body = testBody();
    const { child } = await startHolder(body.path);
    const handle = await (await body.open({ effects })).get("job");
    // It must not be stopped in the moment when it holds the write lock.
    const lock = openDriver(body.path, { timeout: 10_000 });
    lock.exec("BEGIN IMMEDIATE");
    child.kill("SIGSTOP");
    await expect.poll(() => readFileSync(`/proc/${child.pid}/stat`, "latin1"), { timeout: 10_000 }).toContain(") T ");
    lock.close();
    await body.advance(LEASE_MS);
    expect(await handle.result()).toMatchObject({ attempt: 2 });
  },
);
