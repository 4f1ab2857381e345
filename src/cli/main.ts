#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { addBackup } from "./commands/backup.ts";
import { addCancel } from "./commands/cancel.ts";
import { addCheck } from "./commands/check.ts";
import { addHistory } from "./commands/history.ts";
import { addHub } from "./commands/hub.ts";
import { addLogs } from "./commands/logs.ts";
import { addMending } from "./commands/mending.ts";
import { addOut } from "./commands/out.ts";
import { addPauseAndResume } from "./commands/pause.ts";
import { addPrune } from "./commands/prune.ts";
import { addPs } from "./commands/ps.ts";
import { addQueueAndThrottle } from "./commands/queue.ts";
import { addRun } from "./commands/run.ts";
import { addSchedules } from "./commands/schedule.ts";
import { addScopeCommand } from "./commands/scope.ts";
import { addSearch } from "./commands/search.ts";
import { addSend } from "./commands/send.ts";
import { addServe } from "./commands/serve.ts";
import { addShow } from "./commands/show.ts";
import { addSpawn } from "./commands/spawn.ts";
import { addSql } from "./commands/sql.ts";
import { addToken } from "./commands/token.ts";
import { addTuples } from "./commands/tuples.ts";
import { addVerify } from "./commands/verify.ts";
import { EXIT_WRONG_CALL, reportError } from "./errors.ts";
import { exitWhenFlushed, writeErr, writeOut } from "./output.ts";

const HELP = `
Examples:
  cursors run job.lua --args '{"count": 3}' --id job-1
  cursors ps
  cursors show job-1

Exit status: 0 done, 1 the program failed or was cancelled, 2 a wrong call or source that does not compile.`;

const cursors = new Command("cursors")
  .description("Run ordinary Lua durably: kill a program at any moment, and it goes on where it stopped.")
  .version(manifest.version)
  .addHelpText("after", HELP)
  .showHelpAfterError("(add --help to see what is accepted)")
  .configureOutput({ writeOut: (text) => writeOut(text.trimEnd()), writeErr: (text) => writeErr(text.trimEnd()) })
  .exitOverride();

const COMMANDS = [addRun, addCheck, addPs, addShow, addLogs, addHistory, addCancel, addOut, addTuples, addSend, addSql];
const OPERATING_COMMANDS = [
  addSpawn,
  addPauseAndResume,
  addQueueAndThrottle,
  addSchedules,
  addSearch,
  addBackup,
  addPrune,
];
const SHARING_COMMANDS = [addHub, addToken, addScopeCommand, addVerify];
for (const add of [...COMMANDS, addMending, addServe, ...OPERATING_COMMANDS, ...SHARING_COMMANDS]) add(cursors);

let asJson = false;
cursors.hook("preAction", (_, command) => {
  asJson = command.opts().json === true;
});

try {
  await cursors.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_WRONG_CALL;
  else process.exitCode = reportError(error, asJson);
}
// An effects module may hold sockets or timers that would keep the process alive.
await exitWhenFlushed();
