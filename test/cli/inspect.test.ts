import { existsSync } from "node:fs";
import { join } from "node:path";
import { openMachine } from "cursor-machine";
import { expect, test } from "vitest";
import { project } from "../support/command.ts";

const NAP = `local order = ...
local guard <close> = setmetatable({}, { __close = function() print("cleaned up") end })
cursors.checkpoint({ stage = "napping" })
print("going to sleep")
cursors.sleep("3d")`;

async function napping() {
  const user = project({ "nap.lua": NAP });
  const running = user.launch("run", "nap.lua", "--id", "nap-1", "--args", '{"cents":9007199254740993}');
  await running.printed("going to sleep");
  return { ...user, running };
}

test("ps, show, logs and history read a body that another process is running", async () => {
  const { cursors, json } = await napping();
  expect((await cursors("ps")).stdout).toMatch(
    /^ID +PROGRAM +STATUS.*\nnap-1 +nap +sleeping +2 .* ago +3d more, until .*\n$/,
  );
  expect(await json("ps", "--status", "done", "failed")).toEqual([]);

  const { stdout } = await cursors("show", "nap-1");
  expect(stdout).toMatch(/status +sleeping 3d more, until /);
  expect(stdout).toContain('5 | cursors.sleep("3d")');
  expect(stdout).toMatch(/order +{"cents":9007199254740993}/);
  expect(await json("show", "nap-1")).toMatchObject({ status: "sleeping", line: 5, state: { stage: "napping" } });

  expect((await cursors("logs", "nap-1")).stdout).toBe("going to sleep\n");
  expect(await json("logs", "nap-1")).toMatchObject([{ cursor: 2, message: "going to sleep" }]);
  expect((await cursors("history", "nap-1")).stdout).toMatch(/ start .*\n.* checkpoint .*napping.*\n.* sleep +until /);
  expect(await json("history", "nap-1", "--limit", "1")).toMatchObject([{ kind: "sleep" }]);
});

test("cancel reaches a running process, and a follower sees the cleanup", async () => {
  const { cursors, launch, running } = await napping();
  const follower = launch("logs", "nap-1", "--follow");
  await follower.printed("going to sleep", "stdout");
  expect(await cursors("cancel", "nap-1")).toMatchObject({ status: 0 });
  expect(await running.ended).toMatchObject({ status: 1, stderr: expect.stringMatching(/cleaned up\n.*cancelled/) });
  expect(await follower.ended).toMatchObject({ status: 0, stdout: "going to sleep\ncleaned up\n" });
});

test.each([
  [[], "going to sleep\ncleaned up\n"],
  [["--force"], "going to sleep\n"],
])("cancel %j works with no process running", async (flags, log) => {
  const { cursors, json, running } = await napping();
  running.child.kill("SIGKILL");
  await running.ended;
  expect(await json("cancel", "nap-1", ...flags)).toEqual({ id: "nap-1", status: "cancelled" });
  expect((await cursors("logs", "nap-1")).stdout).toBe(log);
});

test("a finished continuation cannot be cancelled, and an unknown id is a wrong call", async () => {
  const { cursors } = project({ "job.lua": "return 1" });
  await cursors("run", "job.lua", "--id", "job");
  expect(await cursors("cancel", "job")).toMatchObject({ status: 1, stderr: expect.stringContaining("it is done") });
  for (const command of ["show", "logs", "history", "cancel"]) {
    expect(await cursors(command, "nope")).toMatchObject({ status: 2, stderr: expect.stringContaining('"nope"') });
  }
});

test("reading never makes a database", async () => {
  const { folder, cursors } = project();
  expect(await cursors("ps")).toMatchObject({ status: 2, stderr: expect.stringContaining("--db") });
  expect(await cursors("cancel", "job")).toMatchObject({ status: 2 });
  expect(existsSync(join(folder, ".cursors"))).toBe(false);
});

test("ps lists past one page", async () => {
  const { folder, json } = project();
  const machine = await openMachine({ path: join(folder, ".cursors/body.db"), mode: "manual" });
  const program = await machine.install("return 1");
  const ids = Array.from({ length: 2001 }, (_, index) => `job-${index}`);
  await Promise.all(ids.map((id) => machine.spawn(program, null, { id })));
  await machine.close();
  expect((await json("ps")).map(({ id }) => id)).toEqual(ids);
  expect((await json("ps", "--limit", "2")).map(({ id }) => id)).toEqual(ids.slice(-2));
});

test("check reports on every file", async () => {
  const { cursors, json } = project({ "bad.lua": "return os.time()", "good.lua": 'cursors.effect("mail.send", {})' });
  expect(await cursors("check", "bad.lua", "good.lua")).toEqual({
    status: 2,
    stdout: "good.lua: ok, needs mail.send\n",
    stderr: expect.stringMatching(/^bad.lua:1:8: .*\n.*os.time.*\n.*\^\^\n {2}hint: /),
  });
  expect(await json("check", "good.lua")).toMatchObject({ name: "good", needs: ["mail.send"] });
});

test("help is a success only when it is asked for", async () => {
  const { cursors } = project();
  expect(await cursors("run", "--help")).toMatchObject({ status: 0, stdout: expect.stringContaining("Examples:") });
  expect(await cursors()).toMatchObject({ status: 2, stderr: expect.stringContaining("Usage:") });
  expect(await cursors("rnu")).toMatchObject({ status: 2, stderr: expect.stringContaining("Did you mean run?") });
});
