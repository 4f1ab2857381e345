import { requireObject } from "../machine/validate.ts";
import { Client } from "./client.ts";
import { Link } from "./link.ts";
import { type PortOptions, readPatienceMs } from "./patience.ts";
import { Proxies } from "./proxies.ts";
import type { Port, RemoteMachine, RemoteOptions } from "./types.ts";

/** Uses the machine that is served at the other end of a port. Once the port is lost, every call rejects. */
export async function connectMachine(port: Port, options: RemoteOptions & PortOptions = {}): Promise<RemoteMachine> {
  requireObject(options, "the options of connectMachine");
  const { patience, ...rest } = options;
  const patienceMs = readPatienceMs(patience);
  const client = new Client(rest);
  attachForGood(client, new Link(port).watch(patienceMs));
  return machineOf(client);
}

/** For a client that can have no other server. */
export function attachForGood(client: Client, link: Link): void {
  client.attach(link);
  link.onLost((reason) => client.end(reason));
}

/** `letGo` resolves once the host has given up all that it held for the client. Closing waits for it. */
export async function machineOf<Machine extends RemoteMachine>(
  client: Client,
  letGo?: Promise<unknown>,
): Promise<Machine> {
  try {
    await client.opened;
  } catch (thrown) {
    await letGo;
    throw thrown;
  }
  const machine = new Proxies(client).machine() as unknown as Machine;
  const { close } = machine;
  machine.close = (options) => close(options).finally(() => client.hasEnded && letGo);
  return machine;
}
