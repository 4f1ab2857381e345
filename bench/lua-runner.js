// Runs one Lua file on a machine with default settings, and reports on stderr the time from install to result.

import { readFileSync } from "node:fs";
import { openMachine } from "cursor-machine";
import { timeMs } from "./measure.js";

const machine = await openMachine({ path: ":memory:" });
const source = readFileSync(process.argv[2]);
const tookMs = await timeMs(async () => {
  const handle = await machine.spawn(await machine.install(source));
  await handle.result();
  for (const { message } of await handle.logs()) console.log(message);
});
console.error(tookMs);
await machine.close();
