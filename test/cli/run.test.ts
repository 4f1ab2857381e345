import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { openMachine } from "cursor-machine";
import { describe, expect, test } from "vitest";
import { project } from "../support/command.ts";
import { writeFiles } from "../support/folder.ts";

const containing = (text) => expect.stringContaining(text);

describe("results", () => {
  test("the log goes to stderr, and the result to stdout as exact JSON", async () => {
    const { folder, cursors } = project({ "job.lua": 'print("got", ...) cursors.sleep(1) return { ... + 1 }' });
    expect(await cursors("run", "job.lua", "--args", "9007199254740992")).toEqual({
      status: 0,
      stdout: "[9007199254740993]\n",
      stderr: "got\t9007199254740992\n",
    });
    expect(existsSync(join(folder, ".cursors/body.db"))).toBe(true);
  });

  test("files as Windows saves them work", async () => {
    const { cursors } = project({
      "my job.lua": '\ufefflocal args = ...\r\nreturn args.name .. " é"\r\n',
      "args.json": '\ufeff{\r\n"name": "Zoë"\r\n}\r\n',
    });
    expect(await cursors("run", "my job.lua", "--args", "@args.json")).toMatchObject({ stdout: '"Zoë é"\n' });
  });

  test("modules are found beside the program", async () => {
    const { cursors } = project({
      "app/job.lua": 'return cursors.import("a.b") + cursors.import("c")',
      "app/a/b.lua": "return 1",
      "app/c/init.lua": 'return cursors.import("a.b") + 10',
    });
    expect(await cursors("run", "app/job.lua")).toMatchObject({ status: 0, stdout: "12\n" });
  });

  test("a handler's logging stays off stdout, and its timers do not hold the command", async () => {
    const { cursors } = project({
      "job.lua": 'return cursors.effect("echo", 5)',
      "effects.mjs": 'setInterval(() => {}, 1000); export default { echo: (n) => (console.log("echoing"), n) };',
    });
    const ended = await cursors("run", "job.lua", "--effects", "effects.mjs");
    expect(ended).toEqual({ status: 0, stdout: "5\n", stderr: "echoing\n" });
  });

  test("a large result arrives whole, and a reader may leave early", async () => {
    const { cursors, launch } = project({ "job.lua": 'print("big") return ("x"):rep(2000000)' });
    expect((await cursors("run", "job.lua")).stdout).toHaveLength(2_000_003);
    const { child, ended } = launch("run", "job.lua");
    child.stdout.destroy();
    expect(await ended).toMatchObject({ status: 0, stderr: "big\n" });
  });

  test("control characters cannot steer a terminal, and JSON keeps them", async () => {
    const { cursors } = project({ "job.lua": 'local text = "\\27[2J\\r\\u{9b}\\u{202e}" print(text) return text' });
    const { stdout, stderr } = await cursors("run", "job.lua");
    expect(stderr).toBe("\\u001b[2J\\u000d\\u009b\\u202e\n");
    expect(stdout).toMatch(/^[ -~]+\n$/);
    expect(JSON.parse(stdout)).toBe("\x1b[2J\r\x9b\u202e");
  });
});

describe("failures", () => {
  test("an error shows the source line and a Lua traceback", async () => {
    const { cursors } = project({ "job.lua": "local function total(order)\n  return order.cents\nend\ntotal()" });
    const { status, stdout, stderr } = await cursors("run", "job.lua");
    expect([status, stdout]).toEqual([1, ""]);
    expect(stderr).toContain("job.lua:2: attempt to index a nil value (local 'order')\n  2 | return order.cents\n");
    expect(stderr).toContain("job.lua:4: in main chunk");
    expect(stderr).not.toContain(".js");
  });

  test("an error that is a table shows its contents", async () => {
    const { cursors } = project({ "job.lua": "error({ code = 5 })" });
    expect(await cursors("run", "job.lua")).toMatchObject({ status: 1, stderr: containing('{"code":5}') });
  });

  test("--fuel bounds a step", async () => {
    const { cursors } = project({ "job.lua": "local n = 0 while n < 1e6 do n = n + 1 end return n" });
    expect(await cursors("run", "job.lua", "--fuel", "1000")).toMatchObject({
      status: 1,
      stderr: containing("--fuel"),
    });
    expect(await cursors("run", "job.lua")).toMatchObject({ status: 0, stdout: "1000000\n" });
  });

  test("with --json, every line of stderr is JSON", async () => {
    const { cursors } = project({ "job.lua": 'print("a") error("b")' });
    const lines = (await cursors("run", "job.lua", "--json")).stderr.trim().split("\n");
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { type: "log", message: "a" },
      { error: { code: "PROGRAM_FAILED", message: containing("job.lua:1: b") } },
    ]);
  });

  test.each([
    [["broken.lua"], "broken.lua:1:"],
    [["missing.lua"], "cannot read missing.lua: no such file"],
    [["imports.lua"], "nowhere"],
    [["job.lua", "--args", "{a: 1}"], "--args is not valid JSON"],
    [["job.lua", "--args", "@missing.json"], "cannot read missing.json"],
    [["job.lua", "--args", "@latin.json"], "latin.json is not UTF-8"],
    [["job.lua", "--fuel", "lots"], "--fuel"],
    [["job.lua", "--id", ""], "must not be empty"],
    [["job.lua", "--id", "a\nb"], "--id must be text"],
    [["job.lua", "--db", ""], "must not be empty"],
    [["job.lua", "--arg", "1"], "Did you mean --args?"],
    [["job.lua", "--effects", "missing.mjs"], "cannot read missing.mjs"],
    [["job.lua", "--effects", "named.mjs"], "the default export of named.mjs"],
    [["job.lua", "--effects", "throws.mjs"], "cannot load throws.mjs: no key"],
    [["fetch.lua"], "--grant http"],
    [["mail.lua"], "--effects"],
    [["fetch.lua", "--grant", "http:example.com"], "must name an origin"],
    [[], "missing required argument"],
  ])("run %j is a wrong call that changes nothing", async (args, message) => {
    const { folder, cursors } = project({
      "job.lua": "return 1",
      "broken.lua": "return (",
      "imports.lua": 'cursors.import("nowhere")',
      "fetch.lua": 'cursors.effect("http", ...)',
      "mail.lua": 'cursors.effect("mail.send", {})',
      "latin.json": Buffer.from('"é"', "latin1"),
      "named.mjs": "export const send = () => {};",
      "throws.mjs": 'throw new Error("no key");',
    });
    const before = readdirSync(folder);
    const ended = await cursors("run", ...args);
    expect(ended).toEqual({ status: 2, stdout: "", stderr: containing(message) });
    expect(ended.stderr).not.toContain("    at ");
    expect(readdirSync(folder)).toEqual(before);
  });

  test.each([
    ["text", (path) => writeFiles("/", { [path]: "notes\n".repeat(200) }), /not a/],
    ["another program's", (path) => execute(path, "CREATE TABLE notes (text)"), /not a/],
    ["a newer release's", makeNewer, /newer/],
  ])("%s file is refused and left as it was", async (_, make, message) => {
    const { folder, cursors } = project({ "job.lua": "return 1" });
    const path = join(folder, "other.db");
    await make(path);
    const snapshot = () => [readdirSync(folder), readFileSync(path, "hex")];
    const before = snapshot();
    for (const args of [["run", "job.lua"], ["ps"], ["cancel", "job"]]) {
      expect(await cursors(...args, "--db", path)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    }
    expect(snapshot()).toEqual(before);
  });
});

function execute(path, sql) {
  const database = new DatabaseSync(path);
  database.exec(sql);
  database.close();
}

/** In another process, because a connection of this one may keep its log until it is collected as garbage. */
async function makeNewer(path) {
  await project().cursors("out", "[1]", "--db", path);
  execute(path, "PRAGMA user_version = 999");
}

describe("going on", () => {
  const GATED = {
    "job.lua": 'print("before") cursors.effect("gate", {}) print("after") return ...',
    "effects.mjs": `import { existsSync } from "node:fs";
      export default {
        gate: (_, { signal }) => existsSync("open") || new Promise((_, reject) => signal.onabort = () => reject(signal.reason)),
      };`,
  };

  test("an interrupted run says how to go on, and that keeps the stored program", async () => {
    const { folder, launch, cursors } = project(GATED);
    const { child, printed, ended } = launch("run", "job.lua", "--args", "[1]", "--effects", "effects.mjs");
    await printed("before");
    child.kill("SIGINT");
    const { status, stderr } = await ended;
    expect(status).toBe(130);
    const [, id] = stderr.match(/to go on: cursors run job.lua --args '\[1\]' --effects effects.mjs --id (job-\w+)\n$/);

    writeFiles(folder, { open: "", "job.lua": 'return "edited"' });
    const resumed = await cursors("run", "job.lua", "--effects", "effects.mjs", "--id", id);
    expect(resumed).toMatchObject({ status: 0, stdout: "[1]\n", stderr: containing("keeps its stored program") });
    expect(resumed.stderr.match(/^(before|after)$/gm)).toEqual(["after"]);
  });

  test("the same id prints the stored result, and refuses other arguments or another program", async () => {
    const { cursors } = project({ "job.lua": 'print("ran") return math.random(1 << 50)', "other.lua": "" });
    const run = (file, args) => cursors("run", file, "--id", "once", "--args", args);
    const { stdout } = await run("job.lua", '{"a":1,"b":2}');
    expect(await run("job.lua", '{"b":2,"a":1}')).toEqual({ status: 0, stdout, stderr: "" });
    expect(await run("job.lua", "{}")).toMatchObject({ status: 2, stderr: containing("arguments") });
    expect(await run("other.lua", "{}")).toMatchObject({ status: 2, stderr: containing("a run of job") });
  });

  test("an effect named only at run time stops the run until it has a handler", async () => {
    const { folder, cursors } = project({ ...GATED, "late.lua": 'return cursors.effect("ga" .. ..., {})' });
    const call = ["run", "late.lua", "--args", '"te"', "--id", "late"];
    expect(await cursors(...call)).toMatchObject({ status: 2, stderr: containing("--effects") });
    expect(await cursors(...call, "--grant", "gate")).toMatchObject({
      status: 2,
      stderr: containing("nothing handles"),
    });
    writeFiles(folder, { open: "" });
    expect(await cursors(...call, "--effects", "effects.mjs")).toMatchObject({ status: 0, stdout: "true\n" });
  });

  test("a run leaves other continuations alone, and honours stored grants", async () => {
    const { folder, cursors, json } = project({ "job.lua": "--! needs: http\nreturn 1" });
    const machine = await openMachine({ path: join(folder, ".cursors/body.db"), mode: "manual" });
    await machine.grant("http");
    await machine.spawn(await machine.install("return 2"), null, { id: "other" });
    await machine.close();
    expect(await cursors("run", "job.lua")).toMatchObject({ status: 0 });
    expect(await json("show", "other")).toMatchObject({ status: "runnable" });
  });
});
