import { Command } from "commander";
import { addServe } from "../../src/cli/commands/serve.ts";
import { reportError } from "../../src/cli/errors.ts";
import { exitWhenFlushed } from "../../src/cli/output.ts";

const cursors = new Command("cursors");
addServe(cursors);
await cursors.parseAsync().catch((error) => {
  process.exitCode = reportError(error, false);
});
await exitWhenFlushed();
