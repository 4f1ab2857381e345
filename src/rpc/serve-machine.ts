import { requireKnown } from "../machine/validate.ts";
import { Link } from "./link.ts";
import { type PortOptions, readPatienceMs } from "./patience.ts";
import { type Opener, serve } from "./server.ts";
import type { Port } from "./types.ts";

/**
 * Serves the client at the other end of a port with a machine of its own, which `open` makes from the client's options.
 * Resolves once the client has closed it, or has gone and it has been closed.
 */
export async function serveMachine(port: Port, open: Opener, options: PortOptions = {}): Promise<void> {
  requireKnown(options, ["patience"], "serveMachine");
  const patienceMs = readPatienceMs(options.patience);
  await serve(new Link(port).watch(patienceMs), open);
}
