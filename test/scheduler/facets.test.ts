import { describe, expect, test } from "vitest";
import { any } from "../../src/index.ts";
import { failureOf, gate, linesOf, start, statusOf, turns } from "../machine/harness.ts";
import { familyLines, GUARD, open, resultOf, statuses } from "./family-harness.ts";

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

  test("does not depend on what the program has done to its library", async () => {
    const changed = `cursors.sleep, cursors.observe, cursors.split = nil
      cursors.assert{"user"} cursors.during({"user"}, function() cursors.out{"greeted"} end)
      return cursors.take{"greeted"}.tuple`;
    expect(await resultOf(changed)).toEqual(["greeted"]);
  });

  test("fails its facet when a child fails", async () => {
    const { machine } = await open();
    const handle = await start(machine, source);
    await machine.space.assert({ tuple: ["user", "mallory"] });
    expect((await failureOf(handle.result())).message).toBe("refused");
  });
});
