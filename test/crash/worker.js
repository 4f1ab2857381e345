// Usage: worker.js LIFE
// Keeps the body busy with new jobs, on top of whatever earlier lives left, until it is killed.

import { readFileSync } from "node:fs";
import { openMachine } from "cursor-machine";
import effects, { record } from "./effects.js";

const LANES = 8;
const life = process.argv[2];

const machine = await openMachine({ path: "body.db", effects });
const program = await machine.install(readFileSync(new URL("job.lua", import.meta.url)), { name: "job" });

let count = 0;
async function lane() {
  for (;;) {
    const seed = ++count;
    const handle = await machine.spawn(program, { seed, rounds: 3 }, { id: `${life}-${seed}` });
    record({ accepted: handle.id });
    if (seed === 1) console.log("working");
    await handle.result();
  }
}
await Promise.all(Array.from({ length: LANES }, lane));
