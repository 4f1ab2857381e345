import { MessageChannel, Worker } from "node:worker_threads";
import type { MachineOptions } from "../../machine/types.ts";
import { requireObject } from "../../machine/validate.ts";
import { Client } from "../../rpc/client.ts";
import { attachForGood, machineOf } from "../../rpc/connect.ts";
import { Link } from "../../rpc/link.ts";
import type { RemoteMachine } from "../../rpc/types.ts";
import { locateProgram } from "./locate-program.ts";

/** Opens a body on a thread of its own, so that neither Lua nor SQLite ever holds up this one. Handlers run here. */
export async function openMachine(options: Omit<MachineOptions, "clock">): Promise<RemoteMachine> {
  requireObject(options, "the options of openMachine");
  const client = new Client(options);
  const { port1, port2 } = new MessageChannel();
  const { file, execArgv } = locateProgram("machine-main");
  const thread = new Worker(file, { execArgv, workerData: port2, transferList: [port2] });
  const link = new Link(port1);
  thread.on("error", (error) => link.end(`its thread failed (${error.message})`));
  attachForGood(client, link);
  return machineOf(client, new Promise((resolve) => thread.on("exit", resolve)));
}
