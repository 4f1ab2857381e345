import { onTestFinished } from "vitest";
import { openMachine } from "../../src/index.ts";

/** Runs `cursors hub` on a free port, and adds what it prints to its process. */
export async function launchHub(launch, ...flags) {
  const hub = launch("hub", "--port", "0", "--json", ...flags);
  return { ...hub, ...JSON.parse(await hub.printed("\n", "stdout")) };
}

/** A body in this process that joins the scope "party", and offers the effects that it has. */
export async function joinHere({ url, token }, effects = {}) {
  const machine = await openMachine({ path: ":memory:", effects });
  onTestFinished(() => machine.close());
  return { machine, connection: await machine.connect(url, { scope: "party", token, offer: Object.keys(effects) }) };
}
