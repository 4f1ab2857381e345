// Temporal: its development server on a SQLite file, with the client and the worker in this process.

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@temporalio/client";
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { increment } from "../durable-workloads.js";
import { IN_FLIGHT, poll } from "../measure.js";
import { freePorts, HOST, startServer } from "./servers.js";

const PARKED = 500;
const TASK_QUEUE = "bench";
/** The fourth event of a history is the end of its first workflow task. */
const EVENTS_WHEN_WAITING = 4;
const DESCRIBE_POLL_MS = 500;

const PRAGMAS = ["journal_mode=WAL", "synchronous=FULL"];
const SETTINGS = [
  "frontend.enableServerVersionCheck=false",
  "system.enableActivityEagerExecution=true",
  "history.transferProcessorMaxPollRPS=1000",
  "matching.numTaskqueueReadPartitions=1",
  "matching.numTaskqueueWritePartitions=1",
];

async function startTemporal(folder, defer) {
  const [port] = await freePorts(1);
  const args = [
    ...["server", "start-dev", "--headless", "--log-level=never", "--disable-config-file", "--disable-config-env"],
    ...[`--ip=${HOST}`, `--port=${port}`, `--db-filename=${join(folder, "temporal.db")}`],
    ...PRAGMAS.map((pragma) => `--sqlite-pragma=${pragma}`),
    ...SETTINGS.map((setting) => `--dynamic-config-value=${setting}`),
  ];
  const env = { PATH: process.env.PATH, HOME: folder, TEMPORAL_VERSION_CHECK_DISABLED: "1" };
  defer(startServer("temporal", args, { env }));
  return `${HOST}:${port}`;
}

export async function start({ folder, defer }) {
  const address = await startTemporal(folder, defer);

  const logger = new DefaultLogger("ERROR");
  const logging = { filter: { core: "ERROR", other: "ERROR" } };
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
  const workflowsPath = fileURLToPath(new URL("temporal-workflows.js", import.meta.url));
  const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger });
  const connection = await poll(() => NativeConnection.connect({ address }));
  await poll(() => connection.workflowService.describeNamespace({ namespace: "default" }));

  const worker = await Worker.create({
    connection,
    taskQueue: TASK_QUEUE,
    workflowBundle,
    activities: { increment },
    maxCachedWorkflows: 4096,
    maxConcurrentWorkflowTaskExecutions: IN_FLIGHT,
    maxConcurrentActivityTaskExecutions: IN_FLIGHT,
  });
  void worker.run();

  // On the worker's own connection, the server hands a new workflow straight back to it.
  const client = new Client({ connection });
  const begin = (type, workflowId, args) =>
    client.workflow.start(type, { workflowId, taskQueue: TASK_QUEUE, args, requestEagerStart: true });

  return {
    parked: PARKED,
    chain: async (id, steps, from) => (await begin("chain", id, [steps, from])).result(),
    async park(id) {
      const handle = await begin("waiter", id, []);
      await poll(async () => (await handle.describe()).historyLength >= EVENTS_WHEN_WAITING, DESCRIBE_POLL_MS);
      return async (number) => {
        await handle.signal("wake", number);
        return handle.result();
      };
    },
  };
}
