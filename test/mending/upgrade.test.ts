import { expect, test } from "vitest";
import { connectMachine } from "../../src/rpc/connect.ts";
import { serveMachine } from "../../src/rpc/serve-machine.ts";
import { failureOf, gate, linesOf, start, statusOf, testBody, turns } from "../machine/harness.ts";
import { portPair } from "../rpc/harness.ts";
import { edit, kindsOf, workshop } from "./harness.ts";

const to = (source, ...edits) => ({ source: edit(source, ...(edits.length > 0 ? edits : ['"old"', '"new"'])) });

test.each([
  ["sleep", 'cursors.sleep("1h")', ({ advance }) => advance(3_600_000)],
  ["take", 'cursors.take({ "go" })', ({ machine }) => machine.space.out(["go"])],
  ["timeout", 'cursors.take({ "go" }, { timeout = "1h" })', ({ advance }) => advance(3_600_000)],
  ["receive", 'cursors.mailbox("m"):receive()', ({ machine }) => machine.mailbox("m").send(1)],
  ["observe", 'for _ in cursors.observe({ "go" }) do break end', ({ machine }) => machine.space.out(["go"])],
  [
    "join",
    'cursors.join(cursors.split(function() cursors.take({ "go" }) end))',
    ({ machine }) => machine.space.out(["go"]),
  ],
  [
    "select",
    'cursors.select({ { take = { "no" } }, { join = cursors.split(function() cursors.sleep(9) end) } })',
    ({ advance }) => advance(9),
  ],
])("a wait stays in force across upgrades: %s", async (_, wait, end) => {
  const shop = await workshop();
  const source = `${wait} return "old"`;
  const handle = await shop.run(source);
  const { waitingFor, cursor } = await handle.inspect();
  await handle.upgrade(to(source, '"old"', '"between"'));
  expect(await handle.upgrade(to(`\n${source}`))).toEqual({ isChanged: true, cursor: cursor + 2 });
  expect(await handle.inspect()).toMatchObject({ waitingFor, cursor: cursor + 2, line: 2 });
  await end(shop);
  expect(await handle.result()).toBe("new");
  const history = await handle.history();
  expect(history.map((entry) => entry.cursor)).toEqual(history.map((_, index) => index));
  expect(history.slice(1).map(({ parents }) => parents[0])).toEqual(history.slice(0, -1).map(({ id }) => id));
  expect(history.slice(-3).map(({ kind }) => kind)).toEqual(["upgrade", "upgrade", "done"]);
  expect(await handle.history({ limit: 2 })).toEqual(history.slice(-2));
});

test.each([
  [{}, ""],
  [{}, 'cursors.effect("note", "old")'],
  [{}, "for _ = 1, 3e6 do end"],
  [{ limits: { warmBytes: 0 } }, ""],
  [{ workers: 2 }, 'cursors.effect("note", "old")'],
])("an effect in flight in another process answers the new source, once: %j %s", async (options, next) => {
  const slow = gate();
  const shop = await workshop({ ...options, effects: { slow } });
  const source = `local got = cursors.effect("slow") ${next} return { got, "old" }`;
  const handle = await start(shop.machine, source);
  await expect.poll(() => slow.calls.length).toBe(1);
  const other = await shop.open({ mode: "inspect" });
  await (await other.get(handle.id)).upgrade({
    source: `local function unused() end ${source.replaceAll("old", "new")}`,
  });
  slow.calls[0].resolve(7);
  expect(await handle.result()).toEqual([7, "new"]);
  expect(slow.calls).toHaveLength(1);
  expect(shop.calls.map(({ payload }) => payload)).not.toContain("old");
});

test("a step that is running is taken again by the new source", async () => {
  const { machine } = await workshop({ limits: { fuel: 2 ** 50 } });
  const source = 'cursors.checkpoint(1) while true do end return "old"';
  const handle = await start(machine, source);
  await expect.poll(() => handle.inspect()).toMatchObject({ cursor: 1, status: "leased" });
  await handle.upgrade(to(source, "while true do end", "", '"old"', '"new"'));
  expect(await handle.result()).toBe("new");
});

test("one that has not started, or is blocked on a need that has gone, runs the new source", async () => {
  const { run, advance } = await workshop();
  const delayed = await run("return ...", 4, { delay: 10 });
  await delayed.upgrade({ source: "local n = ... cursors.checkpoint() return n + 1" });
  const blocked = await run('return cursors.effect("nowhere")');
  await blocked.upgrade({ source: 'return cursors.effect("note", 1)' });
  expect(await blocked.result()).toBe(1);
  await advance(10);
  expect(await delayed.result()).toBe(5);
});

test("a new need blocks the next step until it is granted", async () => {
  const { machine, run, advance } = await workshop();
  const handle = await run('cursors.sleep(1) return "old"');
  await handle.upgrade({ source: '--! needs: audit\ncursors.sleep(1) return "new"' });
  await advance(1);
  expect((await handle.inspect()).blockedOn).toEqual(["audit"]);
  await machine.grant("audit");
  expect(await handle.result()).toBe("new");
});

test("`allow` is kept unless the host names another, and a child's never widens", async () => {
  const { machine } = await workshop();
  const source = `local function try() cursors.interest({ "go" }) return (pcall(cursors.effect, "ship")) end
    local child = cursors.split(try)
    return { try(), cursors.join(child) }`;
  const confined = await machine.install(source, { allow: ["note"] });
  const [kept, widened] = [await machine.spawn(confined), await machine.spawn(confined)];
  await turns();
  await machine.upgrade({ source: `\n${source}` });
  const family = (await machine.list()).filter(({ id }) => id.startsWith(widened.id));
  expect(family).toHaveLength(2);
  for (const { id } of family) await (await machine.get(id)).upgrade({ source, allow: ["note", "ship"] });
  await machine.space.out(["go"]);
  expect([await kept.result(), await widened.result()]).toEqual([
    [false, false],
    [true, false],
  ]);
});

test("no function crosses between two versions", async () => {
  const { run, machine } = await workshop();
  const source = `local h = cursors.split(function() cursors.interest({ "a" }) return function() return 1 end end)
    cursors.interest({ "b" })
    return cursors.join(h)()`;
  const [early, late] = [await run(source), await run(source)];
  const edited = { source: `local function first() return 0 end ${source}` };
  await early.upgrade(edited);
  await machine.space.out(["a"]);
  await turns();
  expect((await failureOf(late.upgrade(edited))).reason).toMatch(/result holds a function of the old source/);
  await machine.space.out(["b"]);
  expect((await failureOf(early.result())).message).toMatch(/returned a function of another version/);
  expect(await late.result()).toBe(1);
});

test("a bulk upgrade reports on each, moves those that it can, and its dry run stores nothing", async () => {
  const { machine, run, query } = await workshop();
  const source = `if ... == "odd" then
      cursors.take({ "odd" })
    end
    return cursors.map({ 1, 2, 3 }, function(n) cursors.interest({ "go" }) return n end, { concurrency = 1 })`;
  const [odd, even] = [await run(source, "odd"), await run(source, "even")];
  await run("return 1");
  const edited = to(source, 'cursors.take({ "odd" })', "", "return n", "return -n");
  const report = {
    upgraded: 4,
    unchanged: 0,
    refused: [{ id: odd.id, chunk: "main", line: 2, reason: expect.any(String) }],
  };
  const stored = () =>
    query("SELECT (SELECT count(*) FROM programs) AS programs, (SELECT count(*) FROM upgrades) AS moves");
  expect(await machine.upgrade(edited, { dryRun: true })).toEqual(report);
  expect(await even.upgrade(edited, { dryRun: true })).toEqual({ isChanged: true, cursor: 1 });
  expect(stored()).toEqual([{ programs: 2, moves: 0 }]);
  expect(await machine.upgrade(edited)).toEqual(report);
  expect(await machine.upgrade("main")).toEqual({ ...report, upgraded: 0, unchanged: 4 });
  await machine.space.out(["go"]);
  expect(await even.result()).toEqual([-1, -2, -3]);
});

test("a cancel still unwinds one that has been upgraded", async () => {
  const { run } = await workshop();
  const source = 'local _ <close> = setmetatable({}, { __close = function() print("old") end }) cursors.sleep("1d")';
  const handle = await run(source);
  await handle.upgrade(to(source));
  await handle.cancel();
  await failureOf(handle.result());
  expect([await statusOf(handle), await linesOf(handle)]).toEqual(["cancelled", ["new"]]);
  expect((await failureOf(handle.upgrade("main"))).message).toMatch(/cannot be upgraded: it is cancelled/);
});

test("what runs on or for another body is refused", async () => {
  const { run, machine, query } = await workshop();
  const source = "cursors.join(cursors.split(function() cursors.sleep(5) end))";
  const guest = await run(source);
  const child = await machine.get((await machine.list()).at(-1).id);
  const reasons = (handle) =>
    Promise.all(
      [handle.upgrade({ source: `\n${source}` }), handle.retry(), handle.fork()].map(
        async (call) => (await failureOf(call)).reason,
      ),
    );
  query(
    "INSERT INTO placements (continuation, scope, job) SELECT key, 1, 'job' FROM continuations WHERE id = ?",
    child.id,
  );
  expect(await reasons(child)).toEqual(Array(3).fill("`exec` has placed it on another body"));
  query("INSERT INTO guests VALUES (?, 'job', 1, 1, 1)", guest.id);
  expect(await reasons(guest)).toEqual(Array(3).fill(expect.stringMatching(/runs it for another/)));
});

test("bad arguments are named", async () => {
  const handle = await (await workshop()).run("cursors.sleep(5)");
  const messageOf = async (call) => (await failureOf(call)).message;
  expect(await messageOf(handle.upgrade(5))).toMatch(/the new program must be/);
  expect(await messageOf(handle.upgrade("absent"))).toMatch(/"absent" is not installed/);
  expect(await messageOf(handle.upgrade({ source: "return (" }))).toMatch(/main:1:/);
  expect(await messageOf(handle.upgrade("main", { local: {} }))).toMatch(/no option "local"/);
  expect(await messageOf(handle.upgrade("main", { locals: [] }))).toMatch(/locals must be an object/);
  expect(await messageOf(handle.fork({ at: -1 }))).toMatch(/^at must be/);
  expect(await messageOf(handle.fork({ at: 9 }))).toMatch(/no cursor 9: its latest is 1/);
});

test("upgrade, retry and fork work over a port", async () => {
  const body = testBody();
  const { near, far } = portPair();
  void serveMachine(far, () => body.open());
  const machine = await connectMachine(near, {});
  const handle = await start(machine, 'local n = 1 cursors.checkpoint() error("no")');
  await failureOf(handle.result());
  expect(await failureOf(handle.upgrade({ source: "return 1" }))).toMatchObject({ code: "UPGRADE_REFUSED", line: 1 });
  const program = {
    source: 'local n = 1 cursors.checkpoint() return n + cursors.import("m")',
    modules: () => "return 2",
  };
  expect(await (await handle.fork({ at: 1, locals: { n: 5 }, program })).result()).toBe(7);
  expect(await machine.upgrade(program)).toMatchObject({ upgraded: 1 });
  await handle.retry();
  expect(await handle.result()).toBe(3);
  expect(await kindsOf(handle)).toEqual(["start", "checkpoint", "failed", "upgrade", "retry", "done"]);
  await machine.close();
});

test("upgrades that race a busy machine lose and repeat no step", async () => {
  const { machine, calls } = await workshop({ durability: "relaxed" });
  const source =
    'local sum = 0 for n = 1, 40 do sum = sum + cursors.effect("note", n) cursors.effect("ship") end return sum';
  const handles = await Promise.all(Array.from({ length: 10 }, () => start(machine, source)));
  let moves = 0;
  for (let round = 0; calls.length < 800 && round < 200; round++) {
    const report = await machine.upgrade({ source: `${"local function f() end ".repeat(round % 3)}${source}` });
    expect(report.refused).toEqual([]);
    moves += report.upgraded;
    await turns(round % 4);
  }
  expect(await Promise.all(handles.map((handle) => handle.result()))).toEqual(Array(10).fill(820));
  expect([calls.length, moves > 10]).toEqual([800, true]);
});
