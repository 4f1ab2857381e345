// DBOS: its library in this process, on a new PostgreSQL cluster with stock settings.

import { execFileSync } from "node:child_process";
import { chownSync } from "node:fs";
import { join } from "node:path";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { increment } from "../durable-workloads.js";
import { poll } from "../measure.js";
import { freePorts, HOST, startServer } from "./servers.js";

// Its use of `pg` draws a warning in every process.
process.noDeprecation = true;

const POOL_SIZE = 20;
const RECEIVE_TIMEOUT_SECONDS = 3600;
const USER = "bench";

const outputOf = (command, args, options) => execFileSync(command, args, { encoding: "utf8", ...options }).trim();

/** PostgreSQL refuses to run as root, so root gives the folder to the user `postgres`. */
function ownerOf(folder) {
  if (process.getuid() !== 0) return {};
  const [uid, gid] = ["-u", "-g"].map((flag) => Number(outputOf("id", [flag, "postgres"])));
  chownSync(folder, uid, gid);
  return { uid, gid };
}

async function startPostgres(folder, defer) {
  const programs = outputOf("pg_config", ["--bindir"]);
  const options = { cwd: folder, ...ownerOf(folder) };
  const [port] = await freePorts(1);
  const address = ["-h", HOST, "-p", String(port)];

  outputOf(join(programs, "initdb"), ["-D", "data", "-U", USER, "-A", "trust", "-E", "UTF8", "--no-locale"], options);
  const args = ["-D", "data", ...address, "-c", "unix_socket_directories=", "-c", "log_min_messages=panic"];
  // Unlike SIGKILL, SIGQUIT takes its other processes and its shared memory with it.
  defer(startServer(join(programs, "postgres"), args, { ...options, stopSignal: "SIGQUIT" }));
  await poll(() => outputOf(join(programs, "pg_isready"), [...address, "-U", USER, "-d", "postgres"]));
  return `postgresql://${USER}@${HOST}:${port}/bench?sslmode=disable`;
}

export async function start({ folder, defer }) {
  const waiting = new Set();

  async function runChain(steps, from) {
    let total = from;
    for (let step = 0; step < steps; step++) total = await DBOS.runStep(() => increment(total), { name: "increment" });
    return total;
  }
  async function runWaiter() {
    waiting.add(DBOS.workflowID);
    return (await DBOS.recv("wake", RECEIVE_TIMEOUT_SECONDS)) + 1;
  }
  const chain = DBOS.registerWorkflow(runChain, { name: "chain" });
  const waiter = DBOS.registerWorkflow(runWaiter, { name: "waiter" });

  DBOS.setConfig({
    name: "bench",
    systemDatabaseUrl: await startPostgres(folder, defer),
    systemDatabasePoolSize: POOL_SIZE,
    logLevel: "error",
    enableOTLP: false,
  });
  await DBOS.launch();

  return {
    chain: (id, steps, from) => DBOS.withNextWorkflowID(id, () => chain(steps, from)),
    async park(id) {
      const handle = await DBOS.startWorkflow(waiter, { workflowID: id })();
      await poll(() => waiting.has(id));
      return async (number) => {
        await DBOS.send(id, number, "wake");
        return handle.getResult();
      };
    },
  };
}
