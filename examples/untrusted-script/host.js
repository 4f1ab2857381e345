// Runs a script that nobody has reviewed. Each call works for as long as it can and then exits, so the script waits for
// its approval with no process at all.

import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { CompileError, CursorsError, capture, openMachine } from "cursor-machine";
import effects from "./tools.js";

const USAGE = "usage: host.js start ID FILE | host.js approve ID NUMBER | host.js reject ID NUMBER | host.js resume ID";

/** What one step may use. A script that goes beyond its fuel or memory fails, and cannot catch that. */
const LIMITS = {
  fuel: 50_000_000,
  memoryBytes: 16 * 2 ** 20,
  valueBytes: 65_536,
  tupleBytes: 4096,
  logBytesPerStep: 65_536,
  effectsPerStep: 10,
  childrenPerStep: 10,
  intentsPerStep: 10,
};
const LIFETIME = "7d";
/** How long one call of this host works. It bounds a script that takes steps for ever. */
const SHIFT = "5s";

/** A script's text must not steer the terminal of the person who decides. */
function say(text) {
  console.log(text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " "));
}

const show = (value) => inspect(value, { depth: null, maxArrayLength: null, breakLength: Infinity, compact: true });

async function start(machine, id, file) {
  const desk = `desk.${id}`;
  // Naming one mailbox closes the rest of the dataspace, so the script cannot publish a decision.
  const allow = ["tools.orders", `mailbox:${desk}`];
  const script = await machine.install(readFileSync(file), { name: "script", allow });
  const trusted = await machine.install(readFileSync(new URL("desk.lua", import.meta.url)), { name: "desk" });
  await machine.transaction((transaction) => {
    transaction.spawn(script, { desk }, { id, deadline: LIFETIME });
    transaction.spawn(trusted, { desk, script: id }, { id: desk, deadline: LIFETIME });
  });
}

async function decide(machine, id, number, verdict) {
  const asked = await machine.space.query(["question", id, number, capture("request")]);
  if (asked.length === 0) throw new CursorsError("NO_QUESTION", `${id} has no open question ${number}`);
  await machine.space.out(["decision", id, number, verdict], { id: `${id} ${number}` });
}

async function work(machine, id) {
  const script = await machine.get(id);
  if (script === undefined) throw new CursorsError("NO_SCRIPT", `no script has the id ${id}`);
  const [lastLine] = await script.logs({ last: 1 });
  await machine.runFor(SHIFT);
  for (const { message } of await script.logs({ after: lastLine?.sequence, limit: 100 })) say(`  script: ${message}`);

  const { status, result, error } = await script.inspect();
  if (["done", "failed", "cancelled"].includes(status)) {
    await (await machine.get(`desk.${id}`)).cancel();
    return say(`${status}: ${error?.message ?? show(result)}`);
  }
  const [question] = await machine.space.query(["question", id, capture("number"), capture("request")]);
  say(question ? `question ${question.captures.number}: refund ${show(question.captures.request)}?` : status);
}

const [command, id, word] = process.argv.slice(2);
const isComplete = command === "resume" ? id : ["start", "approve", "reject"].includes(command) && word;
if (!isComplete || !/^[\w-]+$/.test(id)) {
  console.error(USAGE);
  process.exit(2);
}

const machine = await openMachine({ path: ".cursors/scripts.db", mode: "manual", effects, limits: LIMITS });
try {
  if (command === "start") await start(machine, id, word);
  else if (command !== "resume") await decide(machine, id, Number(word), command);
  await work(machine, id);
} catch (error) {
  if (!(error instanceof CursorsError || error instanceof CompileError || error.syscall)) throw error;
  for (const line of error.message.split("\n")) say(line);
  process.exitCode = 2;
} finally {
  await machine.close();
}
