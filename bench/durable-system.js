// Cursor Machine as a system of durable-workloads.js: the built package, with its default settings.

import { join } from "node:path";
import { openMachine } from "cursor-machine";
import { CHAIN } from "./chain.js";
import { increment } from "./durable-workloads.js";
import { poll } from "./measure.js";

const WAITER = "return cursors.mailbox(cursors.id()):receive() + 1";

export async function start({ folder, defer }) {
  const machine = await openMachine({ path: join(folder, "body.db"), effects: { increment } });
  defer(() => machine.close());
  const chain = await machine.install(CHAIN, { name: "chain" });
  let waiter;

  return {
    chain: async (id, steps, from) => (await machine.spawn(chain, { from, steps }, { id })).result(),
    async park(id) {
      waiter ??= machine.install(WAITER, { name: "waiter" });
      const handle = await machine.spawn(await waiter, null, { id });
      await poll(async () => (await handle.inspect()).status === "awaiting");
      return async (number) => {
        await machine.mailbox(id).send(number);
        return handle.result();
      };
    },
  };
}
