// Serves `commands.js` to the process that forked it. A command that fails ends the process, and so the benchmark.

import { commands } from "./commands.js";

process.on("message", async ({ id, name, args }) => process.send({ id, result: await commands[name](...args) }));
// An orderly exit lets `--cpu-prof` write its profile.
for (const event of ["disconnect", "SIGTERM"]) process.on(event, () => process.exit());
