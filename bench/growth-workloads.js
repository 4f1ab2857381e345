// Usage: growth-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { formatCount, inParallel, median, sleep, timeMs, untilIdle } from "./measure.js";
import { residentMiB } from "./resident-memory.js";
import { open, path, report, serve } from "./workload.js";

const MILLION = 1_000_000;
const FILLING_LANES = 1000;
/** V8 gives memory back once it has been idle for a while. */
const SETTLE_MS = 30_000;
const ROUNDS = 5;
const REOPEN = fileURLToPath(new URL("reopen.js", import.meta.url));

/** Long enough that the cost of saving the whole state afresh, now and then, would show. */
const STEPS_WITH_STATE = 2000;
const ROWS_IN_5_MB = 50_000;
const CHANGES = {
  "changes one field": "rows[#rows // 2 + 1].count = step",
  "appends one row": "rows[#rows + 1] = { id = step, count = 0 }",
};

const holding = (change) => `
  local job = ...
  local rows = {}
  for id = 1, job.rows do rows[id] = { id = id, count = 0, note = ("%078d"):format(id) } end
  cursors.effect("mark")
  for step = 1, job.steps do
    ${change}
    cursors.effect("nothing")
  end
  cursors.effect("mark")
  return #rows`;

const LONG_RUN = `
  local total = 0
  for _ = 1, ... do total = cursors.effect("increment", total) end
  return total + cursors.mailbox("go"):receive()`;

/** Everything that the process has handed to the kernel to write, the log and its checkpoints included. */
const writtenBytes = () => Number(/^wchar: (\d+)/m.exec(readFileSync("/proc/self/io", "latin1"))[1]);

async function measureSteps(source, rows) {
  const marks = [];
  const mark = () => void marks.push({ ms: performance.now(), bytes: writtenBytes() });
  const machine = await open({ effects: { mark, nothing() {} } });
  const handle = await machine.spawn(await machine.install(source), { rows, steps: STEPS_WITH_STATE });
  assert.ok((await handle.result()) >= rows);
  const [, built, ...later] = await handle.history();
  await machine.close();
  const perStep = (name) => (marks[1][name] - marks[0][name]) / STEPS_WITH_STATE;
  const stateBytes = later.reduce((sum, entry) => sum + entry.stateBytes, 0) / STEPS_WITH_STATE;
  return { heldBytes: built.stateBytes, ms: perStep("ms"), bytes: perStep("bytes"), stateBytes };
}

/** Runs in a new process, as after a restart. */
function reopen(file, ...task) {
  return JSON.parse(execFileSync(process.execPath, [REOPEN, file, ...task], { encoding: "utf8" }));
}

async function runLong(steps) {
  const file = `${path}-${steps}`;
  let finish;
  const finished = new Promise((resolve) => {
    finish = resolve;
  });
  function increment(total) {
    if (total + 1 === steps) finish();
    return total + 1;
  }
  const machine = await open({ path: file, effects: { increment } });
  const program = await machine.install(LONG_RUN);
  const tookMs = await timeMs(async () => {
    await machine.spawn(program, steps, { id: "long" });
    await finished;
  });
  await untilIdle(machine, 1);
  await machine.close();
  const resumed = Array.from({ length: ROUNDS }, () => {
    copyFileSync(file, `${file}-copy`);
    return reopen(`${file}-copy`, "resume", String(steps));
  });
  const [openMs, resumeMs] = ["openMs", "resumeMs"].map((name) => median(resumed.map((each) => each[name])));
  const step = `${formatCount((1000 * tookMs) / steps)} us a step`;
  report(
    `${formatCount(steps)} steps: ${step}; opens in ${openMs.toFixed(0)} ms, resumes in ${resumeMs.toFixed(1)} ms`,
  );
}

async function holdMillion(source, status) {
  const [empty, full] = [`${path}-empty`, `${path}-full`];
  const machine = await open({ path: full });
  const program = await machine.install(source);
  const madeMs = await timeMs(async () => {
    await inParallel(MILLION, (index) => machine.spawn(program, index), FILLING_LANES);
    await untilIdle(machine, status === "awaiting" ? MILLION : 0);
  });
  let statuses;
  const metricsMs = await timeMs(async () => ({ statuses } = await machine.metrics()));
  assert.equal(statuses[status], MILLION);
  await sleep(SETTLE_MS);
  const [peakMiB, restingMiB] = [process.resourceUsage().maxRSS / 2 ** 10, residentMiB()].map(formatCount);
  await machine.close();
  report(`made in ${formatCount(madeMs / 1000)} s, within ${peakMiB} MiB; ${restingMiB} MiB resident 30 s later`);
  report(
    `${formatCount(statSync(full).size / MILLION)} bytes each on disk; metrics() takes ${formatCount(metricsMs)} ms`,
  );

  const rounds = Array.from({ length: ROUNDS }, () => [empty, full].map((file) => reopen(file, "work")));
  const [alone, beside] = [0, 1].map((index) => (name) => median(rounds.map((round) => round[index][name])));
  report(`opens in ${formatCount(beside("openMs"))} ms, and is then ${formatCount(beside("idleMiB"))} MiB resident`);
  const share = median(rounds.map(([first, second]) => second.stepsPerSecond / first.stepsPerSecond));
  const rates = `${formatCount(beside("stepsPerSecond"))} steps a second beside them, ${formatCount(alone("stepsPerSecond"))} alone`;
  report(`other work: ${rates} (${share.toFixed(2)}x), within ${formatCount(beside("busyMiB"))} MiB`);
}

await serve({
  async state() {
    for (const [what, change] of Object.entries(CHANGES)) {
      const rounds = [];
      for (let round = 0; round < ROUNDS; round++) {
        rounds.push([await measureSteps(holding(change), 1), await measureSteps(holding(change), ROWS_IN_5_MB)]);
      }
      const compare = (name, scale, unit) => {
        const [none, held] = [0, 1].map((index) => scale * median(rounds.map((round) => round[index][name])));
        return `${formatCount(held)} ${unit} (${(held / none).toFixed(2)}x)`;
      };
      const costs = [
        compare("ms", 1000, "us"),
        compare("bytes", 1, "bytes written"),
        compare("stateBytes", 1, "of state"),
      ];
      report(`a step that ${what}, holding ${(rounds[0][1].heldBytes / 1e6).toFixed(1)} MB: ${costs.join(", ")}`);
    }
  },

  async history() {
    for (const steps of [10, 10_000, MILLION]) await runLong(steps);
  },

  sleeping: () => holdMillion('local order = ... cursors.sleep("30d") return order', "sleeping"),
  waiting: () => holdMillion('local order = ... return cursors.take({ "approval", order })', "awaiting"),
});
