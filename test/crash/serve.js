// Runs whatever the body holds, until it is killed.

import { openMachine } from "cursor-machine";

await openMachine({ path: "body.db" });
console.log("working");
process.stdin.resume();
