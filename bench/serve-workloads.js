// Usage: serve-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import { formatCount, inParallel, median, timeMs } from "./measure.js";
import { open, path, report, serve } from "./workload.js";

const LANES = 64;
const RUNS = 8000;
const LONE_RUNS = 300;
const TEST_ROUNDS = 21;

const DOUBLE = 'return cursors.effect("double", ...)';
const effects = { double: (number) => 2 * number };
const MONTH = 'for day = 1, 30 do cursors.sleep("1d") cursors.effect("mail", day) end return cursors.now()';

/** `run` takes a program of one effect from its spawn to its result. */
async function timeRuns(label, run) {
  const checked = async (number) => assert.equal(await run(number), 2 * number);
  await inParallel(RUNS / 4, checked, LANES);
  const allMs = await timeMs(() => inParallel(RUNS, checked, LANES));
  const loneMs = [];
  for (let number = 0; number < LONE_RUNS; number++) loneMs.push(await timeMs(() => checked(number)));
  const rate = formatCount((1000 * RUNS) / allMs);
  report(`${label}: ${rate} runs a second with ${LANES} in flight; ${median(loneMs).toFixed(2)} ms for one alone`);
}

const runOn = (machine) => async (number) => (await machine.spawn("double", number)).result();

async function timeLibrary(label, prepare = (machine) => machine) {
  const machine = prepare(await open({ effects }));
  await machine.install(DOUBLE, { name: "double" });
  await timeRuns(label, runOn(machine));
}

async function served() {
  const { connectToServer } = await import("cursor-machine/client");
  await timeLibrary("the library");
  const server = fork(new URL("serve-child.js", import.meta.url), [path]);
  const [{ url, token }] = await once(server, "message");
  const options = {
    method: "POST",
    agent: new Agent({ keepAlive: true }),
    headers: { authorization: `Bearer ${token}` },
  };
  await timeRuns("HTTP", async (args) => {
    const sent = request(`${url}/api/continuations?wait=1m`, options).end(JSON.stringify({ program: "double", args }));
    return (await json((await once(sent, "response"))[0])).result;
  });
  const client = await connectToServer(url, { token });
  await timeRuns("the RPC", runOn(client));
  await client.close();
  server.disconnect();
  await once(server, "exit");
}

async function tracing() {
  const { BatchSpanProcessor, NodeTracerProvider } = await import("@opentelemetry/sdk-trace-node");
  const { traceMachine } = await import("cursor-machine/tracing");
  await timeLibrary("untraced");
  let spans = 0;
  const exporter = {
    export(batch, done) {
      spans += batch.length;
      done({ code: 0 });
    },
    async shutdown() {},
  };
  const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
  provider.register();
  await timeLibrary("every span sampled", traceMachine);
  await provider.shutdown();
  assert.equal(spans, 3 * (RUNS / 4 + RUNS + LONE_RUNS));
}

async function testing() {
  const { openTestMachine } = await import("cursor-machine/testing");
  for (const restartEveryStep of [false, true]) {
    async function test() {
      const machine = await openTestMachine({ now: 0, effects: { mail: null }, restartEveryStep });
      assert.equal(await (await machine.spawn(await machine.install(MONTH))).result(), 30 * 86_400_000);
      await machine.close();
    }
    const samples = [];
    for (let round = 0; round < TEST_ROUNDS; round++) samples.push(await timeMs(test));
    report(
      `30 days in 61 steps${restartEveryStep ? ", each after a restart" : ""}, from open to close: ` +
        `${median(samples).toFixed(1)} ms (the first time, ${samples[0].toFixed(1)} ms)`,
    );
  }
}

await serve({ served, tracing, testing });
