// OpenWorkflow: its client and worker in this process, on a SQLite file.

import { join } from "node:path";
import { OpenWorkflow } from "openworkflow";
import { BackendSqlite } from "openworkflow/sqlite";
import { increment } from "../durable-workloads.js";
import { IN_FLIGHT, poll } from "../measure.js";

const CONCURRENCY = 32;
const RESULT_POLL_MS = 2;

async function runChain({ input: { steps, from }, step }) {
  let total = from;
  for (let index = 0; index < steps; index++) total = await step.run({ name: `step-${index}` }, () => increment(total));
  return total;
}

async function runWaiter({ input: signal, step }) {
  return (await step.waitForSignal({ signal })).data + 1;
}

export async function start({ folder, workload }) {
  const backend = BackendSqlite.connect(join(folder, "workflows.db"));
  const client = new OpenWorkflow({ backend });
  const chain = client.defineWorkflow({ name: "chain" }, runChain);
  const waiter = client.defineWorkflow({ name: "waiter" }, runWaiter);
  // It wakes runs fastest with a slot for each, and steps them fastest with fewer.
  await client.newWorker({ concurrency: workload === "signal" ? IN_FLIGHT : CONCURRENCY }).start();

  function untilRun({ workflowRun }, isReached) {
    return poll(async () => {
      const run = await backend.getWorkflowRun({ workflowRunId: workflowRun.id });
      return isReached(run) && run;
    }, RESULT_POLL_MS);
  }
  // Its own `handle.result()` looks once a second, which would be most of what is timed.
  const resultOf = async (handle) => (await untilRun(handle, (run) => run.finishedAt)).output;

  return {
    chain: async (_id, steps, from) => resultOf(await chain.run({ steps, from })),
    async park(id) {
      const handle = await waiter.run(id);
      // It drops a signal that comes before the wait.
      await untilRun(handle, (run) => run.startedAt && !run.workerId);
      return async (number) => {
        await client.sendSignal({ signal: id, data: number });
        return resultOf(handle);
      };
    },
  };
}
