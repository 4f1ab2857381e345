import { expect, test } from "vitest";
import { openDriver } from "../../src/hosts/node/sqlite.ts";
import { createToken } from "../../src/hub.ts";
import { any } from "../../src/index.ts";
import { failureOf, gate, linesOf, statusOf } from "../machine/harness.ts";
import { eventually, member, scope, TOKEN, testHub, tuplesOf } from "./harness.ts";

const onServer = (body, options = "") =>
  `
  local given = ...
  local function work(args) ${body} end
  --! the origin holds nothing
  return cursors.join(cursors.exec(work, { needs = { "nvme" }, args = given, ${options} }))`.replace(
    /^/,
    "--! needs:\n",
  );

async function server(hub, source, options = {}) {
  const nvme = gate();
  const joined = await member(hub, { offer: ["nvme"], ...options, effects: { nvme, ...options.effects } });
  if (source !== undefined) await joined.machine.install(source, { name: "installed" });
  const called = async (count) => {
    await eventually(() => expect(nvme.calls).toHaveLength(count));
    return nvme.calls[count - 1];
  };
  return Object.assign(joined, { nvme, called });
}

const childOf = async ({ machine }) => machine.get((await machine.list()).find(({ parent }) => parent !== null).id);

async function reasonOf(handle, pattern) {
  await eventually(async () => expect((await handle.inspect()).waitingFor.unplaced[0].reason).toMatch(pattern));
}

/** Cuts a runner off for longer than its lease, while the others go on being heard. */
async function lose(hub, runner, others) {
  await runner.cut();
  for (let round = 0; round < 2; round++) {
    for (const other of others) await other.settle();
    hub.clock.advance(8000);
  }
}

test("a closure runs with its state where the capability is, and its signed history comes back", async () => {
  const source = `local base, seen = 40, { "kept" }
    local reading = cursors.exec(function(block)
      print("reading", seen[1])
      local bytes = cursors.effect("nvme", { block = block })
      cursors.checkpoint({ read = bytes })
      return base + bytes, 2.0, { [true] = "any table" }
    end, { needs = { "nvme" }, args = 7 })
    local sum, float, table = cursors.join(reading)
    return { sum, math.type(float), table[true] }`;
  const hub = await testHub();
  const [origin, runner] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  const call = await runner.called(1);
  const child = await childOf(origin);
  await eventually(async () =>
    expect(await child.inspect()).toMatchObject({
      status: "awaiting",
      line: 4,
      locals: { block: 7 },
      waitingFor: { kind: "body", body: runner.id, scope },
    }),
  );
  call.resolve(2);
  expect(await job.result()).toEqual([42, "float", "any table"]);
  const history = await child.history();
  expect(history.map(({ kind, body }) => [kind, body])).toEqual([
    ["start", undefined],
    ["effect", runner.id],
    ["checkpoint", runner.id],
    ["done", runner.id],
  ]);
  expect(history[1].effects).toMatchObject([{ id: call.context.id, payload: { block: 7 }, value: 2, attempts: 1 }]);
  expect([await linesOf(child), (await child.inspect()).state]).toEqual([["reading\tkept"], { read: 2 }]);
  expect(await origin.machine.verify(job.id)).toEqual({ signers: [{ body: runner.id, records: 3 }], faults: [] });
  expect(
    tuplesOf(await origin.space.query(["body", runner.id, any, any], { scope })).map((tuple) => tuple.slice(2)),
  ).toEqual([
    ["speaks", "lua-5.4-sandbox/1/1"],
    ["offers", "nvme"],
  ]);
});

test.each([
  ["UPDATE children SET result = x'00' WHERE result IS NOT NULL", /result of cursor 2/],
  ["UPDATE receipts SET value = x'07'", /receipt of cursor 2/],
  ["UPDATE effects SET payload = x'07'", /effect of cursor 1/],
  ["UPDATE checkpoints SET state = x'00' WHERE kind = 'effect'", /state of cursor 1/],
  ["UPDATE logs SET message = 'other'", /log differs/],
  ["UPDATE seals SET signature = randomblob(64)", /seal is not its signer's/],
  ["UPDATE signed_records SET record = x'00' WHERE continuation IS NOT NULL", /not the one that was signed/],
  [
    "DELETE FROM signed_records WHERE checkpoint = (SELECT max(checkpoint) FROM signed_records)",
    /nobody signed what follows cursor 1/,
  ],
  [
    "DELETE FROM signed_records WHERE checkpoint = (SELECT min(checkpoint) FROM signed_records)",
    /cursor 2 is missing, or does not follow/,
  ],
  ["UPDATE cursor_tuples SET publisher = 'another' WHERE body <> 1", /differs from what was signed/],
  ["DELETE FROM signed_records WHERE tuple IS NOT NULL", /has no signature/],
])("verify finds: %s", async (tampering, fault) => {
  const source = onServer(`print("hello") return cursors.effect("nvme", 1)`);
  const hub = await testHub();
  const [origin] = [await member(hub), await server(hub, source, { effects: { nvme: () => 5 } })];
  expect(await (await origin.run(source)).result()).toBe(5);
  expect((await origin.machine.verify()).faults).toEqual([]);
  const driver = openDriver(origin.path, { timeout: 5000 });
  driver.exec(tampering);
  driver.close();
  expect((await origin.machine.verify()).faults.join("\n")).toMatch(fault);
});

test("it stays on a body that holds its needs, unless another is named; a program can be named too", async () => {
  const worker = `return cursors.effect("nvme", ...)`;
  const hub = await testHub();
  const origin = await member(hub, { effects: { nvme: () => "here" } });
  const runner = await server(hub, worker, { effects: { nvme: (given) => `there, with ${given}` } });
  await origin.machine.install(worker, { name: "worker" });
  const job = await origin.run(
    `return { cursors.join(cursors.exec("worker", { scope = "party" }), cursors.exec("worker", { body = ..., args = 3 })) }`,
    runner.id,
  );
  expect(await job.result()).toEqual(["here", "there, with 3"]);
});

test("a placement that cannot happen says why, until it can", async () => {
  const source = onServer(`return cursors.effect("nvme")`);
  const hub = await testHub();
  const origin = await member(hub);
  await origin.cut();
  const job = await origin.run(source);
  await reasonOf(job, /not connected to the scope "party"/);
  await origin.mend();
  await reasonOf(job, /no body in the scope "party" offers nvme/);
  const child = await childOf(origin);
  expect(await child.inspect()).toMatchObject({
    status: "blocked",
    blockedOn: ["nvme"],
    waitingFor: { kind: "placement" },
  });
  const runner = await server(hub, `${source} -- another source`);
  await reasonOf(job, new RegExp(`the body ${runner.id.slice(0, 12)} does not have the program "main" .* installed`));
  expect(await statusOf(child)).toBe("blocked");
  await runner.machine.install(source);
  (await runner.called(1)).resolve("done");
  expect(await job.result()).toBe("done");
});

test("a body runs nothing for others unless it offers to, and a token without the right can neither ask nor offer", async () => {
  const source = onServer(`return 1`);
  const hub = await testHub();
  const token = createToken(TOKEN, { scope, rights: ["read", "assert", "take"] });
  await server(hub, source, { offer: undefined });
  await reasonOf(await (await member(hub)).run(source), /no body .* offers nvme/);
  await expect(server(hub, source, { token })).rejects.toMatchObject({ code: "NOT_ALLOWED" });
  await reasonOf(await (await member(hub, { token })).run(source), /lacks the right "exec"/);
});

test("a guest has what was offered and the scope that it came from, and nothing else of its host", async () => {
  const source = onServer(`
    cursors.out({ "from guest" }, { scope = "party" })
    local function why(...) return tostring(select(2, pcall(...))):match("capability (.*)") end
    return { why(cursors.effect, "payroll"), why(cursors.query, { cursors.any }), why(cursors.spawn, "installed") }`);
  const hub = await testHub();
  const token = createToken(TOKEN, { scope, rights: ["exec"] });
  const [origin, runner] = [await member(hub, { token }), await server(hub, source, { effects: { payroll: () => 1 } })];
  expect(await (await origin.run(source)).result()).toEqual(["payroll", "scope:local", "program:installed"]);
  expect(await runner.space.query(["from guest"], { scope })).toHaveLength(1);
});

test("only data comes back, and an error keeps its fields", async () => {
  const source = `--! needs:
    local function try(f) return select(2, pcall(cursors.join, cursors.exec(f, { needs = { "nvme" } }))) end
    local failed = try(function() cursors.effect("nvme", nil, { attempts = 1 }) end)
    return { try(function() return { cursors.out } end), try(function() return string end), failed.code, tostring(failed) }`;
  const hub = await testHub();
  const nvme = () => Promise.reject(Object.assign(new Error("worn out"), { code: "EIO" }));
  const [origin] = [await member(hub), await server(hub, source, { effects: { nvme } })];
  const onlyData = expect.stringContaining("can return only data");
  expect(await (await origin.run(source)).result()).toEqual([
    onlyData,
    onlyData,
    "EIO",
    "effect nvme failed: worn out",
  ]);
});

test("a guest starts no effect until the hub has the step that asked for it", async () => {
  const source = onServer(`cursors.effect("nvme", 1) return cursors.effect("nvme", 2)`);
  const hub = await testHub();
  const [origin, runner] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  const first = await runner.called(1);
  await runner.cut();
  first.resolve();
  await eventually(() =>
    expect(runner.query("SELECT status FROM effects ORDER BY key").at(1)).toEqual({ status: "held" }),
  );
  await runner.advance(60_000);
  expect(runner.nvme.calls).toHaveLength(1);
  await runner.mend();
  (await runner.called(2)).resolve("second");
  expect(await job.result()).toBe("second");
});

test("another body goes on from the last cursor, with the same effect id, and the first is fenced", async () => {
  const source = onServer(`
    local first = cursors.effect("nvme", "first")
    local second = cursors.effect("nvme", "second")
    cursors.out({ "finished", second }, { scope = "party" })
    cursors.effect("nvme", "third")
    return first .. second`);
  const hub = await testHub();
  const [origin, stale] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  (await stale.called(1)).resolve("a");
  const lost = await stale.called(2);
  const fresh = await server(hub, source);
  await lose(hub, stale, [origin, fresh]);
  const repeated = await fresh.called(1);
  expect([repeated.payload, repeated.context.id, repeated.context.attempt]).toEqual(["second", lost.context.id, 2]);

  lost.resolve("stale");
  await eventually(() => expect(stale.view()).toContainEqual(["finished", "stale"]));
  await stale.mend();
  await eventually(async () => expect(await stale.machine.list()).toMatchObject([{ status: "cancelled" }]));
  repeated.resolve("b");
  (await fresh.called(2)).resolve();
  expect(await job.result()).toBe("ab");
  expect(stale.nvme.calls).toHaveLength(2);
  expect(tuplesOf(await origin.space.query(["finished", any], { scope }))).toEqual([["finished", "b"]]);
  const history = await (await childOf(origin)).history();
  expect(history.slice(1).map(({ body }) => body)).toEqual([stale.id, stale.id, fresh.id, fresh.id]);
  expect((await origin.machine.verify()).faults).toEqual([]);
});

test("children, assertions, a take and a sleep all move with a job, even back to a body that had it", async () => {
  const source = onServer(`
    local here = { scope = "party" }
    cursors.assert({ "working" }, here)
    local sleeper = cursors.split(function() cursors.sleep("1m") return "slept" end)
    local parts = cursors.map({ 1, 2, 3 }, function(n) return cursors.effect("nvme", n) end, { concurrency = 1 })
    return { parts, cursors.take({ "go", cursors.any }, here).tuple[2], cursors.join(sleeper) }`);
  const hub = await testHub();
  const [origin, first] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  (await first.called(1)).resolve("one");
  await first.called(2);
  const second = await server(hub, source);
  await lose(hub, first, [origin, second]);
  (await second.called(1)).resolve("two");
  await second.called(2);
  await first.mend();
  await lose(hub, second, [origin, first]);
  const last = await first.called(3);
  expect(last.payload).toBe(3);
  last.resolve("three");
  await first.settle();
  expect((await origin.space.query(["working"], { scope })).map(({ publisher }) => publisher)).toEqual([first.id]);
  await origin.space.out(["go", "went"], { scope });
  await eventually(() => expect(origin.view()).not.toContainEqual(["go", "went"]));
  first.clock.time += 60_000 - 32_000;
  await first.advance(1000);
  expect(await job.result()).toEqual([["one", "two", "three"], "went", "slept"]);
});

test.each([
  [`return select(2, pcall(cursors.effect, "nvme", 1, { attempts = 1 })).outcome`, "unknown"],
  [
    `for _ in cursors.observe({ "body", cursors.any, "speaks", cursors.any }, { scope = "party" }) do cursors.effect("nvme") end`,
    /missed changes/,
  ],
])("what cannot be repeated safely is not: %s", async (work, expected) => {
  const source = onServer(work);
  const hub = await testHub();
  const [origin, stale] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  await stale.called(1);
  const fresh = await server(hub, source);
  await lose(hub, stale, [origin, fresh]);
  expect(await job.result().catch(({ message }) => message)).toMatch(expected);
  expect(fresh.nvme.calls).toEqual([]);
});

test("a runner that comes back before any other could take over has lost nothing", async () => {
  const source = onServer(`return cursors.effect("nvme")`);
  const hub = await testHub();
  const [origin, runner] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  const call = await runner.called(1);
  await lose(hub, runner, [origin]);
  await reasonOf(job, /has gone silent/);
  call.resolve("kept");
  await runner.mend();
  expect([await job.result(), runner.nvme.calls.length]).toEqual(["kept", 1]);
});

test("the result waits at the hub for an origin that has closed", async () => {
  const source = onServer(`return #cursors.effect("nvme") + #args, ("r"):rep(3 << 20)`)
    .replace("return cursors.join(", "return (cursors.join(")
    .concat(")");
  const hub = await testHub();
  const [origin, runner] = [await member(hub), await server(hub, source)];
  await origin.run(source, "a".repeat(3_000_000), { id: "large" });
  const call = await runner.called(1);
  await origin.machine.close();
  call.resolve("four");
  await eventually(async () => expect(await runner.machine.list()).toMatchObject([{ status: "done" }]));
  await runner.settle();
  await hub.restart();
  await origin.join();
  expect(await (await origin.machine.get("large")).result()).toBe(3_000_004);
  expect((await origin.machine.verify()).faults).toEqual([]);
});

test("a cancel reaches the runner, whose cleanup runs there; a forced one just ends it", async () => {
  const source = onServer(`
    local _ <close> = setmetatable({}, { __close = function() cursors.effect("nvme", "undo") end })
    cursors.effect("nvme", "do")
    cursors.sleep("1d")`);
  const hub = await testHub();
  const [origin, runner] = [await member(hub), await server(hub, source)];
  const job = await origin.run(source);
  (await runner.called(1)).resolve();
  await job.cancel();
  const undo = await runner.called(2);
  expect([undo.payload, await statusOf(job)]).toEqual(["undo", "cancelling"]);
  undo.resolve();
  expect((await failureOf(job.result())).code).toBe("CANCELLED");

  const forced = await origin.run(source);
  (await runner.called(3)).resolve();
  await forced.cancel({ force: true });
  await eventually(async () =>
    expect(await runner.machine.list()).toMatchObject([{ status: "cancelled" }, { status: "cancelled" }]),
  );
  expect([runner.nvme.calls.length, (await origin.machine.verify()).faults]).toEqual([3, []]);
});

test("an exec that no body has begun can be cancelled, and one that its hub has lost fails", async () => {
  const source = onServer(`return 1`);
  const hub = await testHub();
  const [origin] = [await member(hub), await server(hub)];
  const [cancelled, lost] = [await origin.run(source), await origin.run(source)];
  for (const job of [cancelled, lost]) await reasonOf(job, /installed/);
  await cancelled.cancel();
  expect((await failureOf(cancelled.result())).code).toBe("CANCELLED");
  await origin.cut();
  await hub.restart({ path: ":memory:" });
  await origin.mend();
  expect((await failureOf(lost.result())).message).toMatch(/hub no longer has the exec/);
});
