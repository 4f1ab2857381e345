// Runs every job that the killed workers left to its end.

import { openMachine } from "cursor-machine";
import effects from "./effects.js";

const machine = await openMachine({ path: "body.db", effects });
for (const { id } of await machine.list({ limit: 1_000_000 })) await (await machine.get(id)).result();
await machine.close();
