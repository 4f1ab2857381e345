import { join } from "node:path";
import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { createToken, manageScope } from "../../src/hub.ts";
import { any } from "../../src/index.ts";
import { COMMAND, project, start } from "../support/command.ts";
import { joinHere, launchHub } from "../support/hub-command.ts";

const scope = "party";
const FILES = {
  "exec.lua": `return cursors.join(cursors.exec(function()
    print("reading")
    return cursors.effect("nvme", 20)
  end, { needs = { "nvme" } }))`,
  "take.lua": 'print("waiting") return cursors.take({ "go", cursors.any }, { scope = "party" }).tuple[2]',
  "out.lua": 'cursors.out({ "note" }, { scope = "party" }) return ... or error("it failed")',
};

async function party() {
  const user = project(FILES);
  const hub = await launchHub(user.launch);
  return { ...user, hub, joining: ["--hub", hub.url, "--scope", scope, "--token"] };
}

test("an exec says why it waits, runs once a body offers to, and is verified until it is tampered with", async () => {
  const { folder, launch, cursors, hub, joining } = await party();
  const reason = 'no body in the scope "party" offers nvme';
  const running = launch("run", "exec.lua", "--id", "job", ...joining, hub.token);
  await running.printed(`is waiting: ${reason}`);
  for (const call of [["ps"], ["show", "job"]]) expect((await cursors(...call)).stdout).toContain(reason);

  const { machine: server } = await joinHere(hub, { nvme: (block) => block + 1 });
  await server.install(FILES["exec.lua"]);
  expect(await running.ended).toMatchObject({ status: 0, stdout: "21\n", stderr: expect.stringContaining("reading") });
  expect(await cursors("verify", "job")).toEqual({
    status: 0,
    stdout: `2 records signed by ${await server.bodyId()}\nok: all is as it was signed\n`,
    stderr: "",
  });
  expect(await cursors("verify", "another")).toMatchObject({ status: 2, stdout: "" });

  const driver = openDriver(join(folder, ".cursors/body.db"));
  driver.exec("UPDATE logs SET message = 'writing'");
  driver.close();
  expect(await cursors("verify")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/its log differs from what was signed\nFAILED: 1 fault\n$/),
  });
});

test("a run ends when its token is wrong or is revoked, and never prints it", async () => {
  const { launch, cursors, hub, joining } = await party();
  expect(await cursors("run", "take.lua", ...joining, "mistaken")).toEqual({
    status: 2,
    stdout: "",
    stderr: "error: the hub does not accept the token\n",
  });
  const token = createToken(hub.token, { scope, rights: ["read", "take"] });
  const call = ["run", "take.lua", "--id", "job", ...joining];
  const interrupted = launch(...call.slice(0, -1), `--token=${token}`);
  await interrupted.printed("waiting");
  const revoked = launch(...call, token, "--db", "other.db");
  await revoked.printed("waiting");
  interrupted.child.kill("SIGINT");
  const endings = [await interrupted.ended];
  await manageScope(hub.url, { scope, token: hub.token, revoke: token });
  endings.push(await revoked.ended);
  expect(endings).toMatchObject([
    { status: 130, stderr: expect.stringContaining("--token=TOKEN") },
    { status: 2, stderr: expect.stringMatching(/revoked.*\n.*job is saved; to go on: .*--token TOKEN/) },
  ]);
  expect(JSON.stringify(endings)).not.toContain(token);
});

test("what other processes put out and send goes through the run that holds the connection", async () => {
  const { folder, cursors, hub, joining } = await party();
  const { machine } = await joinHere(hub);
  const env = { ...process.env, CURSORS_TOKEN: hub.token };
  const running = start(process.execPath, [COMMAND, "run", "take.lua", ...joining.slice(0, -1)], { cwd: folder, env });
  await running.printed("waiting");
  await cursors("out", '["note", 1]', "--scope", scope);
  expect((await machine.space.take(["note", any], { scope })).tuple).toEqual(["note", 1]);
  await cursors("send", "box", '"hello"', "--scope", scope);
  expect((await machine.mailbox("box", { scope }).receive()).value).toBe("hello");
  await machine.space.out(["go", "home"], { scope });
  expect(await running.ended).toEqual({ status: 0, stdout: '"home"\n', stderr: "waiting\n" });
});

test("a run says what it could not deliver and why, even if it fails, and a later one delivers it", async () => {
  const { launch, cursors, hub, joining } = await party();
  const readOnly = createToken(hub.token, { scope, rights: ["read"] });
  expect((await cursors("run", "out.lua", "--args", "1", ...joining, readOnly)).stderr).toMatch(
    /lacks the right "assert".*\nnote: 1 record has yet to reach the hub/,
  );
  hub.child.kill();
  await hub.ended;
  expect(await cursors("run", "out.lua", "--args", "false", ...joining, hub.token)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/out of reach.*\nnote: 2 records have yet to reach the hub.*\nerror: .*it failed/),
  });
  await launchHub(launch, "--port", new URL(hub.url).port);
  expect(await cursors("run", "out.lua", "--args", "1", ...joining, hub.token)).toMatchObject({
    status: 0,
    stderr: "",
  });
  expect(await (await joinHere(hub)).machine.space.query(["note"], { scope })).toHaveLength(3);
});

test("without a hub, a token on the command line is a mistake, and an empty one in the environment is not", async () => {
  const { folder, cursors } = project(FILES);
  const call = ["run", "out.lua", "--args", "1"];
  expect(await cursors(...call, "--token", "secret")).toMatchObject({
    status: 2,
    stderr: "error: --token needs --hub and --scope\n",
  });
  const env = { ...process.env, CURSORS_TOKEN: "" };
  expect((await start(process.execPath, [COMMAND, ...call], { cwd: folder, env }).ended).stdout).toBe("1\n");
  expect((await cursors("verify")).stdout).toBe("ok: nothing here came from another body\n");
});
