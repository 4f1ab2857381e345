import { describe, expect, test } from "vitest";
import { any } from "../../src/index.ts";
import { intercept, linesOf, START, testBody, turns } from "../machine/harness.ts";
import { begin, listen, openBody, openMortal, run, tuplesOf } from "./harness.ts";

const WATCH = `for change, m in cursors.observe({ "at", C"x" }, ...) do print(change .. " " .. m.x) end`;

describe.each([{ warmBytes: 0 }, {}])("with the limits %o", (limits) => {
  test("an observer hears present matches first, and misses nothing while its loop waits", async () => {
    const { body, machine } = await openBody({ limits });
    const first = await machine.space.assert({ tuple: ["at", 1] });
    const handle = await begin(
      machine,
      `local ids = {}
       for change, m, id in cursors.observe({ "at", C"x" }, { timeout = "1h" }) do
         assert(ids[id] == (change == "removed" and m.x or nil))
         ids[id] = m.x
         print(change .. " " .. m.x)
         cursors.sleep("1s")
       end`,
    );
    await first.replace(["at", 2]);
    await first.retract();
    for (let second = 0; second < 4; second++) await body.advance(1000);
    expect((await handle.inspect()).waitingFor).toMatchObject({ kind: "observe", pattern: ["at", "?x"] });
    await body.advance(3_600_000);
    await handle.result();
    expect(await linesOf(handle)).toEqual(["added 1", "removed 1", "added 2", "removed 2"]);
  });

  test("more changes than a batch holds arrive once each, in order", async () => {
    const { machine } = await openBody({ limits });
    const source = `for n = 1, 200 do cursors.out{ "at", n } end
      local last = 0
      for _, m in cursors.observe({ "at", C"n" }, { timeout = 0 }) do assert(m.n == last + 1) last = m.n end
      return last`;
    expect(await run(machine, source)).toBe(200);
  });
});

test("observations keep apart, and end with their loop or their facet", async () => {
  const { body, machine } = await openBody();
  const handle = await begin(
    machine,
    `cursors.out{ "a" } cursors.out{ "b" }
     local a, b = cursors.observe{ "a" }, cursors.observe{ "b" }
     print(select(2, b()).tuple[1], select(2, a()).tuple[1])
     for _ in cursors.observe{ "a" } do break end
     local ended = cursors.facet(function() return (cursors.observe{ "b" }) end)
     print(ended())
     print(pcall(cursors.join, cursors.split(function() a() end)))
     cursors.sleep("1h")`,
  );
  await turns();
  expect(await linesOf(handle)).toEqual(["b\ta", "nil", expect.stringContaining("only the continuation that began")]);
  expect(body.query("SELECT pattern FROM cursor_interests")).toEqual([{ pattern: '["a"]' }, { pattern: '["b"]' }]);
});

test("equal assertions are counted, and differ by publisher and attributes", async () => {
  const { machine } = await openBody();
  const heard = listen(machine.space, any);
  const hold = `cursors.assert{ "at", 1 } cursors.sleep("1h")`;
  const [first, second] = [await begin(machine, hold), await begin(machine, hold)];
  await first.cancel();
  await turns();
  expect(heard).toEqual(["+at,1"]);
  await machine.space.assert({ tuple: ["at", 1], publisher: "ada" });
  await machine.space.assert({ tuple: ["at", 1], attributes: { a: 1, b: 2 } });
  await machine.space.assert({ tuple: ["at", 1], attributes: { b: 2, a: 1 } });
  await second.cancel();
  await turns();
  expect(heard).toEqual(["+at,1", "+at,1", "+at,1", "-at,1"]);
});

test("replace keeps the attributes and the handle, and an ended assertion cannot be replaced", async () => {
  const { machine } = await openBody();
  const heard = listen(machine.space, any);
  const result = await run(
    machine,
    `local h = cursors.assert({ "at", 1 }, { attributes = { v = 1 } })
     cursors.replace(h, { "at", 1 })
     cursors.replace(cursors.replace(h, { "at", 2 }), { "at", 3 })
     local kept = cursors.query{ "at", 3 }[1].attributes.v
     local _, ofChild = pcall(cursors.join, cursors.split(function() cursors.retract(h) end))
     cursors.retract(h) cursors.retract(h)
     local inner = cursors.facet(function() return cursors.assert{ "at", 4 } end)
     return { kept, ofChild, select(2, pcall(cursors.replace, h, { "x" })), select(2, pcall(cursors.replace, inner, { "x" })) }`,
  );
  await turns();
  const ended = expect.stringContaining("has ended");
  expect(result).toEqual([1, expect.stringContaining("only the continuation"), ended, ended]);
  expect(heard).toEqual([1, 2, 3, 4].flatMap((n) => [`+at,${n}`, `-at,${n}`]));
});

test.each([
  ["return", ""],
  ["error", `error("no")`],
  ["cancel", `cursors.sleep("1h")`],
])("a facet's assertions end on %s, after those of its children", async (_, ending) => {
  const { machine } = await openBody();
  const heard = listen(machine.space, any);
  const handle = await begin(
    machine,
    `cursors.assert{ "root" }
     pcall(cursors.facet, function()
       cursors.assert{ "facet" }
       cursors.split(function() cursors.assert{ "child" } cursors.sleep("1h") end)
       cursors.interest{ "child" }
       ${ending}
     end)
     cursors.sleep("1h")`,
  );
  await handle.cancel();
  await turns();
  expect(heard).toEqual(["+root", "+facet", "+child", "-child", "-facet", "-root"]);
});

test("leases renew while the program sleeps, by one row however many there are", async () => {
  const body = testBody();
  const writes = [];
  const machine = await body.openWith({
    driver: intercept((sql) => /^\s*(UPDATE|INSERT|DELETE)/.test(sql) && writes.push(sql)),
  });
  const heard = listen(machine.space, ["at", 1]);
  await begin(machine, `for n = 1, 500 do cursors.assert({ "at", n }, { lease = "3s" }) end cursors.sleep("9d")`);
  writes.length = 0;
  await body.advance(1000);
  expect(writes).toEqual(["UPDATE bodies SET renewed_at = +? WHERE key = 1"]);
  await body.advance(86_400_000);
  const matches = await (await body.open({ mode: "inspect" })).space.query(any);
  expect(matches.map(({ leaseUntil }) => leaseUntil)).toEqual(Array(500).fill(START + 86_404_000));
  expect(heard).toEqual(["+at,1"]);
});

test("a body that is only busy loses nothing", async () => {
  const { body, machine } = await openBody();
  await begin(machine, `cursors.assert({ "at", 1 }, { lease = "1s" }) cursors.sleep("1h")`);
  const visitor = await body.open({ mode: "inspect" });
  body.clock.time += 5000;
  expect(await tuplesOf(visitor)).toEqual([["at", 1]]);
});

describe("when the body dies", () => {
  async function die() {
    const body = testBody();
    const mortal = await openMortal(body);
    const watcher = await begin(mortal, WATCH, { id: "watcher" });
    await begin(
      mortal,
      `cursors.assert({ "at", "back" }, { lease = "10s" })
       cursors.assert({ "at", "long" }, { lease = "1h" })
       cursors.facet(function()
         cursors.assert({ "at", "dropped" }, { lease = "10s" })
         cursors.sleep("9d")
       end, { republish = false })`,
      { id: "holder" },
    );
    expect(await linesOf(watcher)).toHaveLength(3);
    mortal.crash();
    return body;
  }

  async function heardAfterReturn(body) {
    const machine = await body.open();
    await turns();
    return { machine, heard: (await linesOf(await machine.get("watcher"))).slice(3) };
  }

  test.each([true, false])("its leases lapse and come back unless dropped (seen meanwhile: %s)", async (isSeen) => {
    const body = await die();
    const visitor = await body.open({ mode: "inspect" });
    await body.advance(9999);
    expect(await tuplesOf(visitor)).toHaveLength(3);
    await body.advance(1);
    if (isSeen) expect(await tuplesOf(visitor)).toEqual([["at", "long"]]);
    const { machine, heard } = await heardAfterReturn(body);
    expect(heard).toEqual(["removed back", "removed dropped", "added back"]);
    const { tuples } = (await (await machine.get("holder")).history()).at(-1);
    expect(tuples.map(({ tuple, status }) => `${tuple[1]} ${status}`)).toEqual([
      "back expired",
      "long live",
      "dropped expired",
      "back live",
    ]);
  });

  test("a return within the lease changes nothing", async () => {
    const body = await die();
    await body.advance(9999);
    expect((await heardAfterReturn(body)).heard).toEqual([]);
  });
});

test("replacing an assertion that lapsed and was dropped asserts the new tuple, with its attributes", async () => {
  const { body, machine } = await openBody();
  const source = `return cursors.facet(function()
    local held = cursors.assert({ "state", 1 }, { lease = "1s", attributes = { by = "me" } })
    cursors.take{ "go" }
    local before = #cursors.query{ "state", ANY }
    cursors.replace(held, { "state", 2 })
    local match = cursors.query{ "state", C"n" }[1]
    return { before, match.n, match.attributes.by }
  end, { republish = false })`;
  const { id } = await begin(machine, source);
  await machine.close();
  body.clock.advance(2000);
  const returned = await body.open();
  await returned.space.out(["go"]);
  expect(await (await returned.get(id)).result()).toEqual([0, 2, "me"]);
});
