import { describe, expect, test } from "vitest";
import { any } from "../../src/index.ts";
import { failureOf, gate, linesOf, start, statusOf, testBody, turns } from "../machine/harness.ts";

const GUARD = `local function guard(name)
  return setmetatable({}, {__close = function() cursors.checkpoint() print(name) end})
end\n`;

const familyLines = async (handle) => (await handle.logs({ family: true })).map(({ message }) => message);
const statuses = (body) => body.query("SELECT status FROM continuations ORDER BY key").map(({ status }) => status);

/** With no warm states, so that every step is restored from what was stored. */
async function open(options = {}) {
  const body = testBody();
  return { body, machine: await body.open({ limits: { warmBytes: 0 }, ...options }) };
}

async function resultOf(source, options) {
  const { machine } = await open(options);
  return (await start(machine, source)).result();
}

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
    ['cursors.spawn("main", 1, {id = "\\xff"})', "id must be UTF-8 text"],
    ['cursors.spawn("missing")', 'the program "missing" is not installed'],
    ['cursors.spawn("main", 1, {id = cursors.id()})', "is already in use with other arguments"],
    ['cursors.exec(print, {scope = "lan"})', "can run only here"],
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

describe("a facet", () => {
  const child =
    'cursors.split(function() local _ <close> = guard("child closed") cursors.sleep("1h") end) cursors.sleep(1)';

  test.each([
    ["returns", 'return "result", 2', "true\tresult\t2"],
    ["raises", 'error("raised", 0)', "false\traised"],
  ])("that %s cancels its children and waits for their cleanup", async (_, ending, printed) => {
    const { body, machine } = await open();
    const handle = await start(machine, `${GUARD} print(pcall(cursors.facet, function() ${child} ${ending} end))`);
    await body.advance(1);
    await handle.result();
    expect(await familyLines(handle)).toEqual(["child closed", printed]);
  });

  test("leaves the children of the facet around it alone", async () => {
    const source = `local outer = cursors.split(function() for _ = 1, 9 do cursors.checkpoint() end return "alive" end)
      cursors.facet(function() cursors.split(print) end)
      return cursors.join(outer)`;
    expect(await resultOf(source)).toBe("alive");
  });

  test("ends one that a suspended coroutine opened inside it", async () => {
    const source = `local _, raised = pcall(cursors.join, cursors.facet(function()
        return coroutine.wrap(cursors.facet)(function() coroutine.yield(cursors.split(function() cursors.sleep("1h") end)) end)
      end))
      return raised.code`;
    expect(await resultOf(source)).toBe("CANCELLED");
  });

  test("at the root holds the result back until its children have cleaned up", async () => {
    const undo = gate();
    const { body, machine } = await open({ effects: { undo } });
    const handle = await start(
      machine,
      `cursors.split(function()
        local _ <close> = setmetatable({}, {__close = function() cursors.effect("undo") end})
        cursors.sleep("1h")
      end)
      cursors.sleep(1) return "over"`,
    );
    await body.advance(1);
    await turns();
    expect([await statusOf(handle), undo.calls.length]).toEqual(["awaiting", 1]);
    undo.calls[0].resolve();
    expect(await handle.result()).toBe("over");
  });
});

describe("a child that fails with nobody joining", () => {
  const failing = 'cursors.split(function() error("lost", 0) end)';

  test.each([
    ["its handle was dropped", `${failing} cursors.sleep("1h") cursors.join()`],
    ["the program never joins", `local handle = ${failing} cursors.sleep(select(1, "1h")) -- join`],
    ["its parent waits for another", `${failing} cursors.join(cursors.split(function() cursors.sleep("1h") end))`],
    ["a pcall stands in the way", `${failing} while true do pcall(cursors.sleep, "1h") end`],
  ])("fails the program at once when %s", async (_, source) => {
    expect((await failureOf(resultOf(source))).failure).toMatchObject({ message: "lost", line: 1 });
  });

  test("fails only its own facet, and the program goes on", async () => {
    const { body, machine } = await open();
    const handle = await start(
      machine,
      `${GUARD} print(pcall(coroutine.wrap(function() cursors.facet(function()
        local _ <close> = guard("unwound")
        ${failing} ${failing}
        pcall(coroutine.wrap(cursors.sleep), "1h") print("not reached")
      end) end)))
      cursors.sleep(5) return "went on"`,
      undefined,
      { deadline: "2h" },
    );
    await turns(40);
    expect(await handle.inspect()).toMatchObject({ status: "sleeping", deadlineAt: expect.any(Number) });
    await body.advance(5);
    expect(await handle.result()).toBe("went on");
    expect(await linesOf(handle)).toEqual(["unwound", "false\tlost"]);
  });

  test.each([
    ["is joined later", "return {pcall(cursors.join, handle)}", [false, "lost"]],
    ["is cancelled later", 'cursors.cancel(handle) cursors.join() return "fine"', "fine"],
  ])("does no harm if it %s", async (_, sequel, result) => {
    expect(await resultOf(`local handle = ${failing} for _ = 1, 5 do cursors.checkpoint() end ${sequel}`)).toEqual(
      result,
    );
  });

  test.each([
    [
      "a join has raised the error of another",
      'pcall(cursors.join, cursors.split(error, function() for _ = 1, 5 do cursors.checkpoint() end error("lost", 0) end))',
    ],
    [
      "its cleanup fails after a cancel",
      `local handle = cursors.split(function()
        local _ <close> = setmetatable({}, {__close = function() error("lost", 0) end}) cursors.sleep("1h") end)
      cursors.checkpoint() cursors.checkpoint() cursors.cancel(handle)`,
    ],
    [
      "its facet could not wait for it",
      `pcall(string.gsub, "a", ".", function() cursors.facet(function() ${failing} end) end)`,
    ],
  ])("is not lost when %s", async (_, source) => {
    expect((await failureOf(resultOf(`${source} for _ = 1, 20 do cursors.checkpoint() end`))).message).toBe("lost");
  });

  test("is not the parent's concern if a sibling joins it", async () => {
    const source = `local first = cursors.split(function() for _ = 1, 5 do cursors.checkpoint() end error("lost") end)
      return cursors.join(cursors.split(function() return (pcall(cursors.join, first)) end))`;
    expect(await resultOf(source)).toBe(false);
  });

  test("is raised when its facet ends, if it could have been joined until then", async () => {
    const unjoined = `local handle = ${failing} for _ = 1, 5 do cursors.checkpoint() end print("ran on") cursors.join()`;
    const { machine } = await open();
    const inner = await start(machine, `return {pcall(cursors.facet, function() ${unjoined} end)}`);
    expect([await inner.result(), await linesOf(inner)]).toEqual([[false, "lost"], ["ran on"]]);
    expect((await failureOf((await start(machine, unjoined)).result())).message).toBe("lost");
  });
});

describe("cancel", () => {
  const tree = `${GUARD} local _ <close> = guard("parent")
    cursors.spawn("other")
    cursors.join(cursors.split(function()
      local _ <close> = guard("child")
      cursors.map({1, 2}, function() local _ <close> = guard("grandchild") cursors.effect("work") end, {concurrency = 1})
    end))`;

  async function openTree() {
    const work = gate();
    const { body, machine } = await open({ effects: { work } });
    await machine.install('cursors.sleep("1h")', { name: "other" });
    const handle = await start(machine, tree);
    await turns(30);
    return { body, handle, work };
  }

  test("reaches effects in flight below, cleans up from the leaves, and spares what was spawned", async () => {
    const { body, handle, work } = await openTree();
    await handle.cancel();
    await turns();
    expect([work.calls[0].context.signal.aborted, await statusOf(handle)]).toEqual([true, "cancelling"]);
    work.calls[0].reject(new Error("aborted"));
    expect((await failureOf(handle.result())).code).toBe("CANCELLED");
    expect((await familyLines(handle)).slice(1)).toEqual(["grandchild", "child", "parent"]);
    expect(statuses(body)).toEqual(["cancelled", "sleeping", "cancelled", "cancelled", "cancelled"]);
  });

  test("never runs a child that is started after it, unless by a cleanup", async () => {
    const work = gate();
    const { machine } = await open({ effects: { work } });
    const handle = await start(
      machine,
      `do
        local _ <close> = setmetatable({}, {__close = function() cursors.map({"refund", "refund"}, print) end})
        cursors.effect("work")
        cursors.split(function() print("ship") end)
      end
      cursors.map({"ship"}, print)`,
    );
    await turns();
    await handle.cancel();
    work.calls[0].resolve();
    expect((await failureOf(handle.result())).code).toBe("CANCELLED");
    expect(await familyLines(handle)).toEqual(["refund\t1", "refund\t2"]);
  });

  test("holds if it comes while a finished program waits for its children", async () => {
    const { body, machine } = await open();
    const source = `cursors.split(function()
        local _ <close> = setmetatable({}, {__close = function() cursors.sleep(5) end}) cursors.sleep("1h") end)
      cursors.checkpoint() cursors.checkpoint() return 1`;
    const handle = await start(machine, source);
    await turns();
    expect(await handle.cancel()).toBe(true);
    await body.advance(5);
    expect((await failureOf(handle.result())).code).toBe("CANCELLED");
  });

  test("by force ends them all at once", async () => {
    const { body, handle, work } = await openTree();
    await handle.cancel({ force: true });
    expect(statuses(body)).toEqual(["cancelled", "sleeping", "cancelled", "cancelled", "cancelled"]);
    work.calls[0].reject(new Error("aborted"));
    expect(await linesOf(handle)).toEqual([]);
  });

  test("passes down a chain of 3,000 without recursion", async () => {
    const { body, machine } = await open({ effects: { bottom: () => reached() }, durability: "relaxed" });
    let reached = () => {};
    const isAtBottom = new Promise((resolve) => {
      reached = resolve;
    });
    const handle = await start(
      machine,
      `local function descend(n)
        if n == 0 then cursors.effect("bottom") cursors.sleep("1h") end
        cursors.join(cursors.split(function() descend(n - 1) end))
      end descend(3000)`,
    );
    await isAtBottom;
    await handle.cancel({ force: true });
    expect(new Set(statuses(body))).toEqual(new Set(["cancelled"]));
  });
});

describe("during", () => {
  const source = `${GUARD} local handle = cursors.during({"user", cursors.capture("name")}, function(match)
      local _ <close> = guard("left " .. match.name)
      if match.name == "mallory" then error("refused", 0) end
      cursors.assert({"seen", match.name})
      if match.name == "ada" then cursors.sleep("1h") end
    end)
    cursors.take({"stop"})
    cursors.cancel(handle)
    cursors.sleep("1h")`;

  test("keeps a child, and what it asserts, for as long as each match holds", async () => {
    const { machine } = await open();
    const seen = async () => {
      await turns(40);
      return (await machine.space.query(["seen", any])).map(({ tuple }) => tuple[1]);
    };
    const ada = await machine.space.assert({ tuple: ["user", "ada"] });
    const handle = await start(machine, source);
    expect(await seen()).toEqual(["ada"]);
    await machine.space.assert({ tuple: ["user", "bob"] });
    expect(await seen()).toEqual(["ada", "bob"]);
    await machine.space.retract(ada);
    expect(await seen()).toEqual(["bob"]);
    await machine.space.out(["stop"]);
    expect(await seen()).toEqual([]);
    expect(await familyLines(handle)).toEqual(["left bob", "left ada"]);
  });

  test("refuses a bad pattern or option at the call", async () => {
    const calls =
      "return {(pcall(cursors.during, {1, nil, 3}, print)), (pcall(cursors.during, {1}, print, {scop = 1}))}";
    expect(await resultOf(calls)).toEqual([false, false]);
  });

  test("fails its facet when a child fails", async () => {
    const { machine } = await open();
    const handle = await start(machine, source);
    await machine.space.assert({ tuple: ["user", "mallory"] });
    expect((await failureOf(handle.result())).message).toBe("refused");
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
