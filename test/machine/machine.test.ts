import { expect, test } from "vitest";
import { CompileError, check, openMachine } from "../../src/index.ts";
import { failureOf, gate, START, start, testBody, turns } from "./harness.ts";

test("a body in memory runs on the system's clock", async () => {
  const machine = await openMachine({ path: ":memory:", effects: { double: async (n) => n * 2 } });
  const program = await machine.install(`cursors.sleep(1) return cursors.effect("double", cursors.import("n"))`, {
    modules: { n: "return 21" },
  });
  expect(await (await machine.spawn(program)).result()).toBe(42);
  await machine.close();
});

test("the same id and arguments give the same continuation; anything else is refused alone", async () => {
  const machine = await testBody().open();
  await machine.install("return ...", { name: "other" });
  await machine.install("return ...");
  const outcomes = await Promise.allSettled([
    machine.spawn("main", { a: 1, b: 2 }, { id: "x" }),
    machine.spawn("main", { a: 2 }, { id: "x" }),
    machine.spawn("other", { a: 1, b: 2 }, { id: "x" }),
    machine.spawn("absent"),
    machine.spawn("main", { b: 2, a: 1 }, { id: "x" }),
  ]);
  expect(outcomes.map((each) => each.reason?.code ?? each.value.id)).toEqual([
    "x",
    "ID_CONFLICT",
    "ID_CONFLICT",
    "PROGRAM_NOT_FOUND",
    "x",
  ]);
  expect(await machine.list()).toMatchObject([{ id: "x", status: "done" }]);
  expect(await machine.get("y")).toBeUndefined();
});

test("new source never disturbs a continuation, and a name means what was installed last", async () => {
  const body = testBody();
  const machine = await body.open({ limits: { warmBytes: 0 } });
  const old = `cursors.sleep(1) return "old"`;
  await start(machine, old, null, { id: "x" });
  const same = await start(machine, `return "new"`, null, { id: "x" });
  expect(await (await machine.spawn("main")).result()).toBe("new");
  await machine.install(old);
  const reverted = await machine.spawn("main");
  await body.advance(1);
  expect([await same.result(), await reverted.result()]).toEqual(["old", "old"]);
  expect(body.query("SELECT CAST(source AS TEXT) AS source FROM programs")).toEqual([
    { source: old },
    { source: `return "new"` },
  ]);
});

test("source that does not compile changes nothing, and a module is part of the hash", async () => {
  const body = testBody();
  await expect((await body.open()).install("return os.time()")).rejects.toThrow(CompileError);
  expect(body.query("SELECT * FROM programs")).toEqual([]);
  const hashWith = (m) => check(`return cursors.import("m")`, { modules: () => m }).hash;
  expect(hashWith("return 1")).not.toBe(hashWith("return 2"));
});

test("inspect shows where a program waits, its stack and its locals", async () => {
  const source = `local order = ...
local function pay(cents)
  local loop = { run = pay, n = 1 } loop.self = loop
  local receipt = cursors.effect("charge", { cents = cents })
end
cursors.checkpoint({ phase = "paying" })
cursors.checkpoint()
pay(order.cents)`;
  const handle = await start(await testBody().open({ effects: { charge: gate() } }), source, { cents: 900 });
  await turns();
  expect(await handle.inspect()).toMatchObject({
    status: "awaiting",
    args: { cents: 900 },
    state: { phase: "paying" },
    line: 4,
    sourceLine: source.split("\n")[3],
    stack: [{ line: 4, name: expect.stringContaining("pay") }, { line: 8 }],
    locals: { order: { cents: 900 }, cents: 900, loop: { run: "<function>", n: 1, self: "<cycle>" } },
    effects: [{ name: "charge", payload: { cents: 900 }, status: "leased", attempts: 1 }],
  });
});

test("a failure has Lua's message, traceback and source line, and no JavaScript stack", async () => {
  const machine = await testBody().open();
  const program = await machine.install("local t = {}\ncursors.checkpoint()\nreturn t.a.b", { chunkName: "job.lua" });
  const handle = await machine.spawn(program);
  const error = await failureOf(handle.result());
  expect(error).toMatchObject({
    code: "PROGRAM_FAILED",
    message: "job.lua:3: attempt to index a nil value (field 'a')",
  });
  expect(error.failure).toMatchObject({ chunk: "job.lua", line: 3, sourceLine: "return t.a.b" });
  expect(error.stack).toContain("job.lua:3: in main chunk");
  expect(error.stack).not.toMatch(/\.ts:/);
  expect(await handle.inspect()).toMatchObject({ status: "failed", line: 3, error: error.failure });
});

test("history links each cursor to its parent, with its effects", async () => {
  const machine = await testBody().open({ effects: { work: () => "w" } });
  const handle = await start(machine, `cursors.checkpoint(1) return cursors.effect("work")`, "args");
  await handle.result();
  const history = await handle.history();
  expect(history).toMatchObject([
    { cursor: 0, kind: "start", value: "args", at: START, parents: [] },
    { cursor: 1, kind: "checkpoint", value: 1, parents: [history[0].id] },
    { cursor: 2, kind: "effect", effects: [{ status: "succeeded", value: "w" }] },
    { cursor: 3, kind: "done", value: "w", parents: [history[2].id] },
  ]);
  expect(await handle.history({ limit: 2 })).toEqual(history.slice(2));
});

test("logs are read in pages, or from the end", async () => {
  const handle = await start(await testBody().open(), "for i = 1, 5 do print(i) end");
  const read = async (options) => (await handle.logs(options)).map(({ message }) => message).join("");
  const [{ sequence }] = await handle.logs({ limit: 1 });
  expect([await read({ after: sequence, limit: 2 }), await read({ last: 2 }), await read({ last: 9 })]).toEqual([
    "23",
    "45",
    "12345",
  ]);
});

test("list filters and pages in either direction", async () => {
  const machine = await testBody().open();
  await machine.install("if ... then cursors.sleep(1) end");
  for (const id of "abcd") await machine.spawn("main", id === "b", { id });
  const ids = async (filter) => (await machine.list(filter)).map(({ id }) => id).join("");
  expect(await ids({ status: "done", limit: 2 })).toBe("ac");
  expect(await ids({ after: "b" })).toBe("cd");
  expect(await ids({ order: "newest", after: "d", status: ["sleeping", "done"] })).toBe("cba");
  expect(await ids({ program: "other" })).toBe("");
});

test("watch follows another connection's work by its hints alone, each line once and before the end", async () => {
  const body = testBody();
  const work = gate();
  const { id } = await start(
    await body.open({ effects: { work } }),
    `print(0) cursors.effect("work") for i = 1, 2500 do print(i) end`,
  );
  const handle = await (await body.open({ mode: "inspect" })).get(id);
  const result = handle.result();
  const events = [];
  for await (const event of handle.watch()) {
    events.push(event.message ?? event.status);
    if (event.status === "awaiting") work.calls[0].resolve();
  }
  expect(events.filter((event) => event !== "leased")).toEqual([
    "0",
    "awaiting",
    ...Array.from({ length: 2500 }, (_, n) => `${n + 1}`),
    "done",
  ]);
  expect(await result).toBeNull();
});

test("a watch that is waiting can be ended", async () => {
  const handle = await start(await testBody().open(), `cursors.sleep("1d")`);
  const controller = new AbortController();
  const watches = [handle.watch(), handle.watch({ signal: controller.signal })];
  for (const watch of watches) await watch.next();
  const waiting = watches.map((watch) => watch.next());
  await watches[0].return();
  controller.abort();
  expect(await Promise.all(waiting)).toMatchObject([{ done: true }, { done: true }]);
});

test("closing stores what was asked before it, and leaves no call hanging", async () => {
  const body = testBody();
  const machine = await body.open();
  const handle = await start(machine, `cursors.sleep("1d")`);
  const watch = handle.watch();
  await watch.next();
  const waiting = [handle.result(), watch.next()].map(failureOf);
  const late = machine.spawn("main", null, { id: "late" });
  await machine.close();
  const refused = [machine.spawn("main"), handle.inspect(), handle.result(), machine.tick()].map(failureOf);
  expect((await Promise.all([...waiting, ...refused])).map((error) => error.code)).toEqual(
    Array(6).fill("MACHINE_CLOSED"),
  );
  expect(body.query("SELECT status FROM continuations WHERE id = ?", (await late).id)).toEqual([
    { status: "runnable" },
  ]);
});

test.each([
  [() => openMachine({ path: ":memory:", effect: {} }), 'no option "effect"'],
  [() => openMachine({}), "path must"],
  [() => openMachine({ path: ":memory:", limits: { feul: 1 } }), 'no option "feul"'],
  [() => openMachine({ path: ":memory:", durability: "none" }), "durability must"],
  [() => openMachine({ path: ":memory:", effects: { a: 1 } }), "must be a function"],
  [() => openMachine({ path: ":memory:", grants: "http" }), "grants must be a list"],
  [(machine) => machine.install(7), "the source must"],
  [(machine) => machine.spawn("main", null, { ID: "x" }), 'no option "ID"'],
  [(machine) => machine.spawn("main", null, { id: "a\0b" }), "id must"],
  [(machine) => machine.list({ status: "running" }), "status must"],
  [(machine) => machine.grant("a", { until: "tomorrow" }), "until must"],
])("a wrong call is refused with its cause: %#", async (call, message) => {
  const error = await failureOf(call(await testBody().open()));
  expect(error).toMatchObject({ code: "INVALID_ARGUMENT", message: expect.stringContaining(message) });
});
