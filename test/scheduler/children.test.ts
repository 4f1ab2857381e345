import { describe, expect, test } from "vitest";
import { failureOf, gate, linesOf, start, statusOf, turns } from "../machine/harness.ts";
import { familyLines, GUARD, open, resultOf, statuses } from "./family-harness.ts";

describe("split and join", () => {
  test("give results in order, from copies of what the functions close over", async () => {
    const source = `local shared = {n = 1}
      function bump(by) shared.n = shared.n + by cursors.checkpoint() return shared.n end
      function string.twice(text) return text .. text end
      local a, b, c = cursors.split(function() return bump(10) end, function() return bump(100) end, function() return ("x"):twice() end)
      shared.n = 5
      return {cursors.join(b, a, c)}, shared.n`;
    expect(await resultOf(source)).toEqual([[101, 11, "xx"], 5]);
  });

  test("carry any Lua value back, and all values of a single child", async () => {
    const source = `local float, sparse, add, cycle = cursors.join(cursors.split(function()
        local t = {} t.self = t
        return 2.0, {[5] = true, x = 1}, function(n) return n + 1 end, t
      end))
      cursors.checkpoint()
      return {math.type(float), sparse[5], add(1), cycle.self == cycle}`;
    expect(await resultOf(source)).toEqual(["float", true, 2, true]);
  });

  test("give each child its own id and random numbers", async () => {
    const source = `local function draw() return {cursors.id(), math.random(0)} end
      local a, b = cursors.split(draw, draw)
      local x, y = cursors.join(a, b)
      return {x[1] == a.id, x[1] ~= y[1], x[2] ~= y[2]}`;
    expect(await resultOf(source)).toEqual([true, true, true]);
  });

  test("raise a child's error in the parent as soon as it fails, at the child's line", async () => {
    const { machine } = await open();
    const handle = await start(
      machine,
      `local ok, raised = pcall(cursors.join, cursors.split(function() error({code = 7}) end))
      print(ok, raised.code)
      cursors.join(cursors.split(function() cursors.sleep("1h") end, function()
        error("second")
      end))`,
    );
    const { failure } = await failureOf(handle.result());
    expect(failure).toMatchObject({
      message: "main:4: second",
      line: 4,
      sourceLine: expect.stringContaining("second"),
    });
    expect(await linesOf(handle)).toEqual(["false\t7"]);
  });

  test("let a parent catch a child that ran out of fuel", async () => {
    const source = "return {pcall(cursors.join, cursors.split(function() while true do end end))}";
    expect(await resultOf(source, { limits: { fuel: 1e6 } })).toEqual([false, expect.stringContaining("out of fuel")]);
  });

  test("record the fork and the join as causal parents", async () => {
    const { machine } = await open();
    const parent = await start(machine, "return cursors.join(cursors.split(function() return 1 end))");
    await parent.result();
    const [, summary] = await machine.list();
    const [own, child] = [await parent.history(), await (await machine.get(summary.id)).history()];
    expect(summary.parent).toBe(parent.id);
    expect(child[0].parents).toEqual([own[1].id]);
    expect(own[2].parents).toEqual([own[1].id, child[1].id]);
  });

  test("go on after a restart", async () => {
    const { body, machine } = await open();
    const source = 'return cursors.join(cursors.split(function() cursors.sleep("1h") return "late" end))';
    const { id } = await start(machine, source);
    await turns();
    expect((await (await machine.get(id)).inspect()).waitingFor).toEqual({ kind: "children", ids: [`${id}/1.1.1`] });
    await machine.close();
    body.clock.advance(3_600_000);
    expect(await (await (await body.open()).get(id)).result()).toBe("late");
  });

  test.each([
    ["cursors.split(1)", "bad argument #1 to 'split' (function expected, got number)"],
    ["cursors.join({})", "bad argument #1 to 'join' (handle of a continuation expected)"],
    ['cursors.join({id = "nobody"})', 'there is no continuation "nobody" that this one may join'],
    ["cursors.join({id = cursors.id()})", "that this one may join"],
    ["cursors.cancel()", "handle of a continuation expected"],
    ["cursors.race()", "needs at least one handle"],
    ["cursors.map({1}, print, {concurency = 2})", "cursors.map has no option 'concurency'"],
    ["cursors.map({1}, print, {concurrency = 0})", "concurrency must be a whole number, 1 or more"],
    ["cursors.map({a = 1}, print)", "takes a list"],
    ["cursors.map({1, 2, 3, 4}, print)", "one step may start 3 continuations at most"],
    ['cursors.spawn("main", 1, {id = "\\xff"})', "id must be text"],
    ['cursors.spawn("main", 1, {id = "victim/1.2.1"})', "is kept for children"],
    ['cursors.spawn("missing")', 'the program "missing" is not installed'],
    ['cursors.spawn("main", 1, {id = cursors.id()})', "is already in use with other arguments"],
    ['cursors.exec(print, {body = "cedar"})', "must be the id of one"],
    ['cursors.exec(print, {needs = {"two words"}})', "is not a capability"],
  ])("refuse %s with an error that can be caught", async (call, message) => {
    const options = { limits: { childrenPerStep: 3 } };
    expect(await resultOf(`return {pcall(function() ${call} end)}`, options)).toEqual([
      false,
      expect.stringContaining(message),
    ]);
  });

  test.each([
    ["local n = 0 cursors.split(function() n = 1 end)", "assigns to `n`"],
    ["local all = {} cursors.map({}, function(i) all[i].x = 1 end)", "assigns into `all`"],
    ["pcall(cursors.exec, function() return function() total = 1 end end) print(total)", "assigns to `total`"],
    ["cursors.split(function() local n cursors.during({}, function() n = 1 end) end)", "cursors.during assigns to `n`"],
  ])("do not compile %s", async (source, message) => {
    const { machine } = await open();
    const { diagnostics } = await failureOf(machine.install(source));
    expect(diagnostics[0]).toMatchObject({
      message: expect.stringContaining(message),
      hint: "return the value, or publish a tuple",
    });
  });

  test("let a child assign to what is its own", async () => {
    const source =
      "return cursors.map({{}}, function(item) local n = 1 n = 2 item.n = n function own() end return item end)";
    expect(await resultOf(source)).toEqual([{ n: 2 }]);
  });
});

describe("race", () => {
  test("gives the first to end, and cancels the rest, whose cleanup runs", async () => {
    const { body, machine } = await open();
    const handle = await start(
      machine,
      `${GUARD} local slow, quick = cursors.split(
        function() local _ <close> = guard("slow closed") cursors.sleep("1h") end,
        function() cursors.sleep(5) return "quick", "more" end)
      print(cursors.race(slow, quick))
      local _, raised = pcall(cursors.join, slow)
      return raised.code`,
    );
    await body.advance(5);
    expect(await handle.result()).toBe("CANCELLED");
    expect(await familyLines(handle)).toEqual(["2\tquick\tmore", "slow closed"]);
  });

  test("leaves one that had finished to be joined", async () => {
    const source = `local a, b = cursors.split(function() cursors.checkpoint() return "a" end, function() return "b" end)
      cursors.join(a, b)
      return {cursors.race(a, b)}, cursors.join(a)`;
    expect(await resultOf(source)).toEqual([[2, "b"], "a"]);
  });
});

describe("map", () => {
  test("keeps to its concurrency, and gives results in order", async () => {
    const work = gate();
    const { machine } = await open({ effects: { work } });
    const source =
      'return cursors.map({"a", "b", "c", "d"}, function(item, i) return cursors.effect("work", item) .. i end, {concurrency = 2})';
    const handle = await start(machine, source);
    const started = [];
    for (const index of [1, 2, 0, 3]) {
      await turns();
      started.push(work.calls.length);
      work.calls[index].resolve(work.calls[index].payload.toUpperCase());
    }
    expect(await handle.result()).toEqual(["A1", "B2", "C3", "D4"]);
    expect(started).toEqual([2, 3, 4, 4]);
  });

  test("reads a list through its metamethods", async () => {
    const list = "setmetatable({}, {__len = function() return 2 end, __index = function(_, i) return -i end})";
    expect(await resultOf(`return cursors.map(${list}, math.abs)`)).toEqual([1, 2]);
  });

  test.each([
    ["leaves out a global that only the top level names", "factor", false],
    ["copies every global once _G is named", '_G["fac" .. "tor"]', true],
  ])("%s", async (_, factor, isCopied) => {
    const { body, machine } = await open();
    const source = `ballast, factor = ("x"):rep(5000), 2 return cursors.map({#ballast}, function(n) return n * ${factor} end)`;
    expect(await (await start(machine, source)).result()).toEqual([10_000]);
    expect(body.query("SELECT length(state) > 5000 AS isCopied FROM forks")).toEqual([{ isCopied: Number(isCopied) }]);
  });

  test("raises one error when several items fail", async () => {
    const source = `${GUARD} return {pcall(cursors.map, {1, 2, 3}, function(i) local _ <close> = guard(i) error(i) end)}`;
    expect(await resultOf(source)).toEqual([false, 1]);
  });

  test("of nothing is an empty list", async () => {
    expect(await resultOf("return cursors.map({}, error)")).toEqual([]);
  });

  test("stores what its children close over once", async () => {
    const { body, machine } = await open();
    const source = `local words, items = {}, {}
      for i = 1, 2000 do words[i] = "word " .. i end
      for i = 1, 50 do items[i] = i end
      return cursors.map(items, function(i) cursors.checkpoint() return words[i] end)[50]`;
    expect(await (await start(machine, source)).result()).toBe("word 50");
    const [{ shared, own }] = body.query(`SELECT (SELECT sum(length(state)) FROM forks) AS shared,
      (SELECT sum(length(state)) FROM checkpoints WHERE continuation > 1) AS own`);
    expect(shared).toBeGreaterThan(15_000);
    expect(own).toBeLessThan(50 * 100);
  });

  test("at a failure starts no more, and raises once the rest have cleaned up", async () => {
    const { body, machine } = await open();
    const handle = await start(
      machine,
      `${GUARD} print(pcall(cursors.map, {1, 2, 3, 4}, function(i)
        local _ <close> = guard("closed " .. i)
        if i == 2 then error("bad item", 0) end
        cursors.sleep("1h")
      end, {concurrency = 2}))`,
    );
    await handle.result();
    expect(await familyLines(handle)).toEqual(["closed 2", "closed 1", "false\tbad item"]);
    expect(statuses(body)).toEqual(["done", "cancelled", "failed", "cancelled", "cancelled"]);
  });
});

describe("spawn and exec", () => {
  test("start a program by name, once for an id", async () => {
    const { machine } = await open();
    await machine.install("return ... * 2", { name: "double" });
    const source = `local a, b = cursors.spawn("double", 2, {id = "once"}), cursors.spawn("double", 2, {id = "once"})
      return {a.id, cursors.join(a, b, cursors.exec("double", {args = 5}), cursors.exec(function(n) return n + 1 end, {args = 1}))}`;
    expect(await (await start(machine, source)).result()).toEqual(["once", 4, 4, 10, 2]);
  });

  test("exec waits for its needs, which are not the parent's", async () => {
    const { machine } = await open();
    const source = 'return cursors.join(cursors.exec(function() return "ran" end, {needs = {"nvme"}}))';
    const handle = await start(machine, source);
    for await (const { blockedOn } of handle.watch({ family: true })) if (blockedOn?.includes("nvme")) break;
    expect(await statusOf(handle)).toBe("awaiting");
    await machine.grant("nvme");
    expect(await handle.result()).toBe("ran");
  });

  test("give no more authority than the parent's allow", async () => {
    const { machine } = await open({ effects: { "a.x": () => "a", "b.x": () => "b", "a.y": () => "y" } });
    const attempt =
      "function try(name) local ok, got = pcall(cursors.effect, name) return ok and got or got.code end\n";
    await machine.install(`${attempt} return {try("a.x"), try("a.y"), try("b.x")}`, {
      name: "wide",
      allow: ["a.x", "b.*"],
    });
    const source = `${attempt} return cursors.join(cursors.spawn("wide"), cursors.split(function() return try("b.x") end)),
      select(2, pcall(cursors.exec, print, {needs = {"b.x"}}))`;
    const confined = await machine.spawn(await machine.install(source, { allow: ["a.*"] }));
    expect(await confined.result()).toEqual([
      ["a", "NOT_ALLOWED", "NOT_ALLOWED"],
      "this program is not allowed the capability b.x",
    ]);
    expect(await (await machine.spawn("wide")).result()).toEqual(["a", "NOT_ALLOWED", "b"]);
  });

  test("keep a confined program from joining or cancelling another family", async () => {
    const { machine } = await open();
    const victim = await start(machine, 'cursors.sleep("1h")', undefined, { id: "victim" });
    const source = 'cursors.cancel({id = "victim"}) return {pcall(cursors.join, {id = "victim"})}';
    const intruder = await machine.spawn(await machine.install(source, { name: "intruder", allow: [] }));
    expect(await intruder.result()).toEqual([false, 'there is no continuation "victim" that this one may join']);
    expect(await statusOf(victim)).toBe("sleeping");
  });

  test("a machine confined to one continuation runs its descendants, with its grants, and no others", async () => {
    const { machine } = await open({ only: "mine", effects: { work: (n) => n + 1 }, limits: { effectsInFlight: 1 } });
    const program = await machine.install(
      'return cursors.map({1, 2, 3}, function(n) return cursors.effect("work", n) end)',
    );
    const other = await machine.spawn(program);
    expect(await (await machine.spawn(program, undefined, { id: "mine" })).result()).toEqual([2, 3, 4]);
    expect(await statusOf(other)).toBe("runnable");
  });
});
