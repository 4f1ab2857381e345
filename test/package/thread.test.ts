import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";

const APPLICATION = `
import { isMainThread } from "node:worker_threads";
import { capture, CursorsError, openMachine as openHere, PermanentError } from "cursor-machine";
import { openMachine } from "cursor-machine/thread";

function refuse() {
  throw new PermanentError("no", { data: isMainThread });
}
const machine = await openMachine({ path: "app.db", effects: { refuse } });
const source = 'local _, err = pcall(cursors.effect, "refuse") cursors.out{ err.attempts, err.data } cursors.take{ "go" } return 1';
await machine.spawn(await machine.install(source), null, { id: "job" });
console.log((await machine.space.take([capture("attempts"), capture("isMainThread")])).captures);
console.log(await machine.query("SELECT status FROM cursor_machine_state"));
await machine.close();
console.log(await openMachine({ path: "app.js" }).catch((error) => error instanceof CursorsError && error.code));

const here = await openHere({ path: "app.db", grants: ["refuse"] });
await here.space.out(["go"]);
console.log(await (await here.get("job")).result());
await here.close();
`;

test("a body on a thread of its own runs handlers here, and lets the process end once it is closed", async () => {
  const { folder } = project({ "package.json": '{ "type": "module" }', "app.js": APPLICATION });
  expect(await start(process.execPath, ["app.js"], { cwd: folder }).ended).toEqual({
    status: 0,
    stdout: "{ attempts: 1, isMainThread: true }\n[ { status: 'awaiting' } ]\nNOT_A_DATABASE\n1\n",
    stderr: "",
  });
});
