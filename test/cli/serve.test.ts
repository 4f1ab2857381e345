import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startHub } from "../../src/hub.ts";
import { openMachine } from "../../src/index.ts";
import { COMMAND, project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

const launch = (folder, ...args) =>
  start(process.execPath, [COMMAND, "serve", "--port", "0", ...args], { cwd: folder });

const FILES = {
  "package.json": '{ "type": "module" }',
  "programs/pay.lua": 'return cursors.import("lib.words").paid .. cursors.effect("charge", ...)',
  "programs/lib/words.lua": 'return { paid = "paid " }',
  "programs/._pay.lua": "\0\x05",
  "programs/notes.txt": "not Lua",
  "effects.js": `
    import { once } from "node:events";
    export default {
      async charge(how) {
        console.log("charging");
        if (how === "stray") setImmediate(() => { throw new Error("a stray one"); });
        if (how === "slowly") await once(process, "SIGUSR2");
        return how;
      },
    };`,
};

async function serve(folder, ...args) {
  const running = launch(folder, "programs", "--effects", "effects.js", ...args);
  const [url] = (await running.printed("listening on", "stdout")).match(/http:\S+/);
  const token = readFileSync(join(folder, ".cursors/body.db-token"), "utf8").trim();
  async function call(path, fields, more) {
    const headers = { authorization: `Bearer ${token}`, ...more };
    const method = fields ? "POST" : "GET";
    return (await fetch(`${url}/api/continuations${path}`, { method, headers, body: JSON.stringify(fields) })).json();
  }
  return { ...running, token, call };
}

test("it serves a folder, drains on SIGTERM, and goes on at its next start", async () => {
  const { folder } = project(FILES);
  const first = await serve(folder);
  await first.call("", { program: "pay", args: "slowly", id: "p" });
  await first.printed("charging");
  first.child.kill("SIGTERM");
  await first.printed("draining");
  first.child.kill("SIGUSR2");
  const { status, stdout, stderr } = await first.ended;
  expect(status).toBe(0);
  expect(stdout).toContain("programs: pay\n");
  expect(stdout + stderr).not.toContain(first.token);

  const second = await serve(folder);
  expect(await second.call("/p/result")).toEqual({ id: "p", status: "done", result: "paid slowly" });
  await second.call("", { program: "pay", args: "stray" });
  expect(await second.ended).toMatchObject({ status: 1, stderr: expect.stringMatching(/^charging\n.*a stray one/) });
});

test("a second signal stops it at once, and the effect that was running is tried again", async () => {
  const { folder } = project(FILES);
  const first = await serve(folder, "--grace", "1h");
  await first.call("", { program: "pay", args: "slowly" });
  await first.printed("charging");
  first.child.kill("SIGTERM");
  await first.printed("draining");
  first.child.kill("SIGTERM");
  expect((await first.ended).status).toBe("SIGTERM");
  expect(await (await serve(folder)).printed("charging")).toBe("charging\n");
});

test("a wrong call is named before a database is made", async () => {
  const { folder } = project({ ...FILES, "broken/bad.lua": "return os.time()", "empty/notes.txt": "" });
  const wrongCalls = [
    [["missing"], "cannot read missing: no such file or directory"],
    [["empty"], "there is no .lua file in empty"],
    [["broken"], "bad.lua:1:8: `os` is not available"],
    [["programs", "--token", "secret"], "--api-token"],
    [["programs", "--offer", "charge"], "--offer needs --hub"],
  ];
  for (const [args, words] of wrongCalls)
    expect(await launch(folder, ...args).ended).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
  expect(existsSync(join(folder, ".cursors"))).toBe(false);
});

test("it joins a hub, and runs what it offers for other bodies", async () => {
  const hub = await startHub({ path: ":memory:", port: 0 });
  onTestFinished(() => hub.close());
  const { folder } = project(FILES);
  await serve(folder, "--hub", hub.url, "--scope", "farm", "--token", hub.token, "--offer", "charge");
  const machine = await openMachine({ path: ":memory:" });
  onTestFinished(() => machine.close());
  await machine.connect(hub.url, { scope: "farm", token: hub.token });
  await machine.install(FILES["programs/pay.lua"], {
    name: "pay",
    modules: { "lib.words": FILES["programs/lib/words.lua"] },
  });
  const source = 'return cursors.join(cursors.exec("pay", { args = "far", needs = { "charge" }, scope = "farm" }))';
  expect(await (await machine.spawn(await machine.install(source))).result()).toBe("paid far");
});

test("--trace uses the SDK of the effects module, and sends its last batch before the exit", async () => {
  const { folder } = project({
    ...FILES,
    "effects.js": `
      import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
      const exporter = {
        export(spans, done) {
          for (const span of spans) console.log(span.name, span.spanContext().traceId);
          done({ code: 0 });
        },
      };
      new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] }).register();
      export default { charge: (how) => how };`,
  });
  symlinkSync(join(ROOT, "node_modules/@opentelemetry"), join(folder, "node_modules/@opentelemetry"));
  const { call, child, ended } = await serve(folder, "--trace");
  const traceId = "a".repeat(32);
  await call("?wait=30s", { program: "pay", args: "now" }, { traceparent: `00-${traceId}-${"b".repeat(16)}-01` });
  child.kill("SIGINT");
  const { stderr } = await ended;
  for (const name of ["spawn pay", "effect charge", "run pay"]) expect(stderr).toContain(`${name} ${traceId}`);
});
