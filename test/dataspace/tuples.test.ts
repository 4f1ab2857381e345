import { describe, expect, test } from "vitest";
import { any, capture } from "../../src/index.ts";
import { failureOf, START, statusOf, turns } from "../machine/harness.ts";
import { begin, listen, openBody, run, tuplesOf } from "./harness.ts";

const TAKE = `return cursors.take({ "job", C"n" }).n`;

describe.each([{ warmBytes: 0 }, {}])("with the limits %o", (limits) => {
  test("a program reads its own writes, oldest first, and a take removes one", async () => {
    const { machine } = await openBody({ limits });
    const result = await run(
      machine,
      `cursors.out({ "job", 1 }, { attributes = { by = "ada" } })
       cursors.assert{ "job", 2 }
       cursors.out{ "job", 3 } cursors.out{ "job", 3 }
       local function all(options)
         local list = json.array{}
         for i, m in ipairs(cursors.query({ "job", C"n" }, options)) do list[i] = m.n end
         return list
       end
       local before, two, none = all(), all{ limit = 2 }, all{ limit = 0 }
       local first, second = cursors.take{ "job", C"n" }, cursors.take{ "job", C"n" }
       return { before, two, none, first, second.n, all(), cursors.interest{ "job", C"n" }.lease_until, cursors.query{ "x" } }`,
    );
    const publisher = expect.stringMatching(/^[0-9a-f]{64}$/);
    const first = { n: 1, tuple: ["job", 1], attributes: { by: "ada" }, publisher, grant: "tuple:*" };
    expect(result).toEqual([[1, 2, 3, 3], [1, 2], [], first, 3, [2, 3], START + 15_000, []]);
    expect(await tuplesOf(machine)).toEqual([["job", 3]]);
  });

  test("select consumes exactly one arm", async () => {
    const { body, machine } = await openBody({ limits });
    const handle = await begin(
      machine,
      `local child = cursors.split(function() cursors.take{ "finish" } return "x", "y" end)
       local arms = { { take = { "a", C"n" } }, { interest = { "b", C"n" } }, { receive = "box" }, { join = child } }
       local seen = {}
       for turn = 1, 5 do
         local index, value, more = cursors.select(arms, { timeout = "1m" })
         seen[turn] = table.concat({ tostring(index), type(value) == "table" and value.n or value, more and (more.address or more) }, " ")
       end
       return seen`,
    );
    expect((await handle.inspect()).waitingFor).toEqual({
      kind: "select",
      until: START + 60_000,
      arms: [
        { kind: "take", pattern: ["a", "?n"], scope: "local" },
        { kind: "interest", pattern: ["b", "?n"], scope: "local" },
        { kind: "receive", address: "box", scope: "local" },
        { kind: "children", ids: [expect.any(String)] },
      ],
    });
    await Promise.all([machine.mailbox("box").send("mail"), machine.space.out(["a", 1])]);
    await turns();
    await machine.space.out(["b", 2], { ttl: 0 });
    await body.advance(60_000);
    await machine.space.out(["finish"]);
    expect(await handle.result()).toEqual(["3 mail box", "1 1", "2 2", "nil timeout", "4 x y"]);
    expect(await tuplesOf(machine)).toEqual([]);
  });
});

test("the oldest waiter wins whatever its shape, and every reader sees the tuple too", async () => {
  const { machine } = await openBody();
  const takers = [];
  for (const pattern of [`{ "job", ANY }`, "{ ANY, 1 }", `{ "job", 1 }`, `{ "job", ANY }`]) {
    takers.push(await begin(machine, `return cursors.take(${pattern}).attributes.n`));
  }
  const reader = await begin(machine, `return cursors.interest{ "job", 1 }.attributes.n`);
  const host = machine.space.take(["job", any]);
  await Promise.all([0, 1, 2, 3, 4].map((n) => machine.space.out(["job", 1], { attributes: { n } })));
  expect(await Promise.all([...takers, reader].map((handle) => handle.result()))).toEqual([0, 1, 2, 3, 0]);
  expect((await host).attributes).toEqual({ n: 4 });
});

test("when one tuple matches two arms of a select, the first is chosen", async () => {
  const { machine } = await openBody();
  const takes = await begin(machine, `return (cursors.select{ { take = { "a" } }, { interest = { "a" } } })`);
  const reads = await begin(machine, `return (cursors.select{ { interest = { "b" } }, { take = { "b" } } })`);
  await Promise.all([machine.space.out(["a"]), machine.space.out(["b"])]);
  expect([await takes.result(), await reads.result(), await tuplesOf(machine)]).toEqual([1, 1, [["b"]]]);
});

test("an assertion cannot be taken, and a timeout of zero looks once", async () => {
  const { machine } = await openBody();
  await machine.space.assert({ tuple: ["job", 1] });
  expect(await run(machine, `return { select(2, cursors.take({ "job", ANY }, { timeout = 0 })) }`)).toEqual([
    "timeout",
  ]);
  expect(await machine.space.take(["job", any], { timeout: 0 })).toBeUndefined();
});

test("a reservation beats a timeout, and a tuple that comes late is left", async () => {
  const { body, machine } = await openBody({ mode: "manual" });
  const source = `local m, why = cursors.take({ ... }, { timeout = "1m" }) return why or "taken"`;
  const [early, late] = [await begin(machine, source, { args: "a" }), await begin(machine, source, { args: "b" })];
  await machine.tick();
  await machine.space.out(["a"]);
  body.clock.advance(60_000);
  await machine.space.out(["b"]);
  await machine.tick();
  expect([await early.result(), await late.result(), await tuplesOf(machine)]).toEqual(["taken", "timeout", [["b"]]]);
});

test.each([false, true])("a cancel (force: %s) puts a reserved tuple back in its place", async (force) => {
  const { machine } = await openBody({ mode: "manual" });
  const heard = listen(machine.space, ["job", any]);
  const taker = await begin(machine, TAKE);
  await machine.tick();
  await machine.space.out(["job", 1]);
  await machine.space.out(["job", 2]);
  expect(await tuplesOf(machine)).toEqual([["job", 2]]);
  await taker.cancel({ force });
  await machine.tick();
  await turns();
  expect([await statusOf(taker), await tuplesOf(machine)]).toEqual([
    "cancelled",
    [
      ["job", 1],
      ["job", 2],
    ],
  ]);
  expect(heard).toEqual(["+job,1", "-job,1", "+job,2", "+job,1"]);
});

test("a cancelled waiter wins nothing, and what it had reserved goes to the next", async () => {
  const { machine } = await openBody({ mode: "manual" });
  const [first, second, third] = [await begin(machine, TAKE), await begin(machine, TAKE), await begin(machine, TAKE)];
  await machine.tick();
  await first.cancel();
  await machine.space.out(["job", 1]);
  await second.cancel();
  await machine.runFor(1);
  expect(await third.result()).toBe(1);
});

test("a tuple wakes nothing that waits for something else", async () => {
  const { machine } = await openBody();
  const handle = await begin(machine, `local next = cursors.observe{ "job" } cursors.take{ "other" }`);
  await machine.space.out(["job"]);
  await turns();
  expect(await handle.inspect()).toMatchObject({ cursor: 1, waitingFor: { kind: "take", pattern: ["other"] } });
});

test("a step that fails still publishes, and has consumed what it took", async () => {
  const { machine } = await openBody();
  await machine.space.out(["job", 1]);
  await failureOf(
    run(machine, `cursors.take{ "job", ANY } cursors.out{ "note" } cursors.assert{ "here" } error("no")`),
  );
  expect(await tuplesOf(machine)).toEqual([["note"]]);
});

test("an id is used once for a kind, even after its tuple is taken", async () => {
  const { machine } = await openBody();
  expect(await machine.space.out(["job", 1], { id: "a" })).toBe(true);
  await machine.space.take(["job", any]);
  expect(await machine.space.out(["job", 2], { id: "a" })).toBe(false);
  await run(machine, `cursors.out({ "job", 3 }, { id = "a" }) cursors.out({ "other" }, { id = "a" })`);
  expect(await tuplesOf(machine)).toEqual([["other"]]);
});

test("a tuple expires, and history still shows it", async () => {
  const { body, machine } = await openBody();
  const heard = listen(machine.space, any);
  const handle = await begin(machine, `cursors.out({ "job", 1 }, { ttl = "1s" })`);
  await body.advance(999);
  expect((await machine.space.query(any))[0].leaseUntil).toBe(START + 1000);
  body.clock.time++;
  expect(await tuplesOf(machine)).toEqual([]);
  await turns();
  expect(heard).toEqual(["+job,1", "-job,1"]);
  expect((await handle.history()).at(-1).tuples).toMatchObject([{ tuple: ["job", 1], status: "expired" }]);
});

test("a person can see what a program waits for, and what it took", async () => {
  const { machine } = await openBody();
  const handle = await begin(machine, `local wanted = { "approval", C"by", ANY } cursors.take(wanted)`);
  expect((await handle.inspect()).locals.wanted).toEqual(["approval", "?by", "?"]);
  await machine.space.out(["approval", "ada", 1], { publisher: "desk" });
  await handle.result();
  const taken = { tuple: ["approval", "ada", 1], publisher: "desk", isConsumed: true };
  expect((await handle.history())[1]).toMatchObject({ kind: "take", tuples: [taken] });
});

test("scopes are apart", async () => {
  const { machine } = await openBody();
  const taker = await begin(machine, `return cursors.take({ "job", C"n" }, { scope = "b" }).n`);
  for (const [n, scope] of [undefined, "a", "b"].entries()) await machine.space.out(["job", n], { scope });
  expect(await taker.result()).toBe(2);
  expect([await tuplesOf(machine), await tuplesOf(machine, any, { scope: "a" })]).toEqual([[["job", 0]], [["job", 1]]]);
});

test("values keep their form through a match", async () => {
  const { machine } = await openBody();
  const data = {
    big: 2n ** 62n + 1n,
    bytes: new Uint8Array([255]),
    none: null,
    list: [],
    text: "?é",
    ["__proto__"]: 1,
  };
  await machine.space.out(["data", 1, data]);
  const pattern = `{ "data", 1.0, { big = (1 << 62) + 1, bytes = "\\255", text = "?é", list = json.array{}, __proto__ = C"p" } }`;
  expect(await run(machine, `local m = cursors.interest(${pattern}) return { m.p, m.tuple[3] }`)).toEqual([1, data]);
  expect((await machine.space.take([any, any, capture("__proto__")])).captures).toEqual({ ["__proto__"]: data });
});

test("data cannot pose as a variable", async () => {
  const { machine } = await openBody();
  await machine.space.out(["secret", 1]);
  for (const args of ["?", "?x", { name: "x" }]) {
    expect(await run(machine, `return #cursors.query{ "secret", (...) }`, { args })).toBe(0);
  }
});

test.each([
  [`cursors.take{ "a", nil, 1 }`, "pattern has a hole"],
  [`cursors.take{ "a", { id = nil } }`, "pattern[2] is an empty map"],
  ["cursors.take{}", "pattern is an empty map"],
  ["cursors.query()", "pattern must be a list or a map"],
  [`cursors.observe("a")`, "pattern must be a list or a map"],
  [`cursors.interest{ "a", print }`, "pattern[2] is a function"],
  [`cursors.take{ "a", C"tuple" }`, 'cannot be named "tuple"'],
  ["C(1)", "the name of a capture must be text"],
  [`cursors.take({ "a" }, { timout = 1 })`, "has no option 'timout'"],
  [`cursors.take({ "a" }, { timeout = -1 })`, "must not be negative"],
  [`cursors.take{ "a", ("x"):rep(70000) }`, "(patternBytes)"],
  [`cursors.query({ "a" }, { limit = 1.5 })`, "limit must be a whole number"],
  [`cursors.out{ "a", ("x"):rep(1 << 20) }`, "(tupleBytes)"],
  [`cursors.mailbox("a"):send(("x"):rep(1 << 20))`, "(tupleBytes)"],
  [`local t = { 1 } for i = 1, 200 do t = { t } end cursors.assert(t)`, "nested more than 200 deep"],
  [`cursors.out{ "a", ANY }`, "tuple[2] is a variable"],
  [`cursors.out("a")`, "a tuple must be a list or a map"],
  [`cursors.out({ "a" }, { attributes = { 1 } })`, "attributes must be a map"],
  [`cursors.out({ "a" }, { scope = "" })`, "scope must be text"],
  [`cursors.assert({ "a" }, { lease = 0 })`, "must be more than zero"],
  [`for n = 1, 1001 do cursors.observe{ n } end`, "1000 observations at most"],
  ["cursors.retract{}", "handle of an assertion expected"],
  ["cursors.select{}", "a list of 1 to 1000 arms"],
  [`cursors.select{ { take = { "a" }, receive = "b" } }`, "arm 1 of cursors.select must be one of"],
  [`cursors.select{ { join = 1 } }`, "must join the handle"],
  [`cursors.mailbox("a").send(1)`, "with a colon"],
  ["cursors.reply({}, 1)", "sent by exchange"],
])("%s is a catchable error at the call", async (call, message) => {
  const { machine } = await openBody();
  const handle = await begin(machine, `return select(2, pcall(function() ${call} end))`);
  expect(await handle.result()).toContain(message);
  expect([(await handle.inspect()).cursor, await tuplesOf(machine)]).toEqual([1, []]);
});

test("a step's intents and a query's matches are bounded", async () => {
  const { machine } = await openBody({ limits: { intentsPerStep: 50, valueBytes: 400 } });
  const [tooMany, tooLarge, some] = await run(
    machine,
    `local _, tooMany = pcall(function() for n = 1, 51 do cursors.out{ "number", n } end end)
     local _, tooLarge = pcall(cursors.query, { "number", ANY })
     return { tooMany, tooLarge, #cursors.query({ "number", ANY }, { limit = 5 }) }`,
  );
  expect([tooMany, tooLarge, some]).toEqual([
    expect.stringContaining("50 changes"),
    expect.stringContaining("a limit"),
    5,
  ]);
  expect(await tuplesOf(machine)).toHaveLength(50);
});

test("a damaged tuple harms no other", async () => {
  const { body, machine } = await openBody();
  await machine.space.out(["job", 1], { ttl: 5 });
  await machine.space.out(["job", 2]);
  body.query("UPDATE cursor_tuples SET content = x'ff' WHERE key = 1");
  expect(await run(machine, TAKE)).toBe(2);
  await body.advance(5);
  expect(body.query("SELECT status FROM cursor_tuples").map(({ status }) => status)).toEqual(["expired", "taken"]);
  body.query("DELETE FROM tuple_terms");
});

test("SQL shows the present as JSON, with its cause", async () => {
  const { machine } = await openBody();
  const source = `cursors.assert({ "presence", "r1", { b = 1, a = 2 } }, { attributes = { v = 1 } })
    cursors.mailbox("box"):send{ 1 } cursors.take{ "never" }`;
  await begin(machine, source, { id: "me" });
  const [{ publisher }] = await machine.space.query(any);
  expect(
    await machine.query(
      "SELECT kind, room, tuple, attributes, body, continuation, cursor, lease_until FROM live_tuples",
    ),
  ).toEqual([
    {
      kind: "presence",
      room: "r1",
      tuple: '["presence","r1",{"a":2,"b":1}]',
      attributes: '{"v":1}',
      body: publisher,
      continuation: "me",
      cursor: 1,
      lease_until: START + 15_000,
    },
  ]);
  expect(await machine.query("SELECT address, value FROM live_mail")).toEqual([{ address: "box", value: "[1]" }]);
  expect(await machine.query("SELECT mode, pattern, continuation FROM live_interests")).toEqual([
    { mode: "take", pattern: '["never"]', continuation: "me" },
  ]);
});
