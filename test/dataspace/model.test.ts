import fc from "fast-check";
import { expect, test } from "vitest";
import { parsePattern } from "../../src/values/pattern.ts";
import { gate, linesOf, START, statusOf, testBody, turns } from "../machine/harness.ts";
import { openMortal } from "./harness.ts";
import { Reference } from "./reference.ts";

const SEEDS = Number(process.env.MODEL_SEEDS ?? 16);
const OPERATIONS = 120;
const SCOPES = ["local", "other"];

const AGENT = `
  local task = ...
  local function pattern(part)
    if part == "?" then return cursors.any end
    if type(part) == "string" and part:sub(1, 1) == "?" then return cursors.capture(part:sub(2)) end
    if type(part) == "table" then for key, each in pairs(part) do part[key] = pattern(each) end end
    return part
  end
  local function show(match) return { x = match.x, y = match.y, tuple = match.tuple } end

  if task.kind == "out" then
    cursors.out(task.tuple, { scope = task.scope, ttl = task.ttl, id = task.id })
  elseif task.kind == "hold" then
    cursors.facet(function()
      local held = cursors.assert(task.tuple, { scope = task.scope, lease = task.lease })
      while true do cursors.replace(held, (cursors.mailbox(task.name):receive())) end
    end, { republish = task.republish })
  elseif task.kind == "observe" then
    for change, match in cursors.observe(pattern(task.pattern), { scope = task.scope }) do
      print(json.encode{ change, show(match) })
    end
  else
    local arms = {}
    for index, arm in ipairs(task.arms) do arms[index] = { [arm.mode] = pattern(arm.pattern), scope = arm.scope } end
    local index, match = cursors.select(arms, { timeout = task.timeout })
    return index and { index, show(match) } or match
  end`;

const oneOf = fc.constantFrom;
const record = (fields) => fc.record(fields, { noNullPrototype: true });
const maybe = (...choices) => oneOf(undefined, undefined, ...choices);
const listOf = (first, rest) =>
  fc.tuple(first, fc.array(rest, { minLength: 1, maxLength: 2 })).map((parts) => parts.flat());

const scope = oneOf("local", "local", "local", "other");
const tuple = listOf(oneOf("a", "b"), oneOf(1, 1, 2, "a", { k: 1 }, { k: 2, j: 1 }, [1]));
const pattern = fc.oneof(
  { weight: 1, arbitrary: oneOf("?") },
  {
    weight: 9,
    arbitrary: listOf(
      oneOf("a", "b", "?", "?x"),
      oneOf(1, 2, "?", "?", "?x", "?x", "?y", { k: 1 }, { k: "?x" }, ["?y"]),
    ),
  },
);
const arm = record({ mode: oneOf("take", "take", "interest"), pattern, scope });
const out = record({ tuple, scope, ttl: maybe(500, 5000), id: maybe("p", "q", undefined) });
const pick = fc.nat(1000);

const operation = fc.oneof(
  ...[
    [4, { kind: oneOf("out", "outByHost"), out }],
    [2, { kind: oneOf("hold"), tuple, scope, lease: oneOf(10_000, 3_600_000), republish: fc.boolean() }],
    [1, { kind: oneOf("assertByHost"), tuple, scope, ms: oneOf(500, 5000) }],
    [2, { kind: oneOf("replace"), pick, tuple }],
    [4, { kind: oneOf("wait"), arms: fc.array(arm, { minLength: 1, maxLength: 2 }), timeout: maybe(0, 500, 5000) }],
    [1, { kind: oneOf("reserve"), pattern, scope }],
    [1, { kind: oneOf("settle"), pick, isSuccess: fc.boolean() }],
    [1, { kind: oneOf("observe"), pattern, scope }],
    [2, { kind: oneOf("cancel"), pick, force: fc.boolean() }],
    [2, { kind: oneOf("advance"), ms: oneOf(1, 499, 500, 4000, 60_000) }],
    [1, { kind: oneOf("crash"), ms: oneOf(0, 1000, 60_000), out: fc.option(out) }],
  ].map(([weight, fields]) => ({ weight, arbitrary: record(fields) })),
);

const parse = (spelled) => parsePattern(JSON.stringify(spelled));
const show = ({ captures, tuple }) => ({ ...captures, tuple });
const choose = (list, index) => list[index % list.length];

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "the dataspace agrees with a naive one (seed %i)",
  async (seed) => {
    const body = testBody();
    const options = { durability: "relaxed", limits: { warmBytes: seed % 2 === 0 ? 0 : 2 ** 24 } };
    const reference = new Reference(START);
    const visitor = await body.open({ mode: "inspect", ...options });
    let machine = await openMortal(body, options);
    await machine.install(AGENT, { name: "agent" });
    const agents = [];
    const hostResults = new Map();
    let reservations = [];

    const outBy = ({ space }, { tuple, ...rest }) => space.out(tuple, rest);
    async function spawn(task) {
      agents.push(task);
      await machine.spawn("agent", task, { id: task.name });
    }

    const perform = {
      async out({ name, out }) {
        reference.out(out);
        await machine.spawn("agent", { kind: "out", ...out }, { id: name });
      },
      async outByHost({ out }) {
        reference.out(out);
        await outBy(machine, out);
      },
      async hold(task) {
        reference.assert(task);
        await spawn(task);
      },
      async assertByHost({ tuple, scope, ms }) {
        reference.assert({ tuple, scope, endsAt: reference.now + ms });
        await machine.space.assert({ tuple, scope, leaseUntil: reference.now + ms });
      },
      async replace({ pick, tuple }) {
        const { name = "nobody" } =
          choose(
            agents.filter(({ kind }) => kind === "hold"),
            pick,
          ) ?? {};
        reference.replace(name, tuple);
        await machine.mailbox(name).send(tuple);
      },
      async wait(task) {
        reference.wait(task);
        await spawn(task);
      },
      reserve({ name, pattern, scope }) {
        reference.wait({ name, arms: [{ mode: "take", pattern, scope }], isTentative: true });
        const work = gate();
        const hold = (match) => {
          hostResults.set(name, [1, show(match)]);
          reservations.push({ name, work });
          return work(match);
        };
        machine.space.take(parse(pattern), hold, { scope }).catch(() => {});
      },
      settle({ pick, isSuccess }) {
        for (const { name, work } of reservations.splice(pick % (reservations.length || 1), 1)) {
          reference.settle(name, isSuccess);
          work.calls[0][isSuccess ? "resolve" : "reject"]();
        }
      },
      async observe(task) {
        reference.observe(task);
        await spawn(task);
      },
      async cancel({ pick, force }) {
        const { name = "nobody" } = choose(agents, pick) ?? {};
        reference.end(name);
        await (await machine.get(name))?.cancel({ force });
      },
      advance({ ms }) {
        reference.advance(ms);
        body.clock.advance(ms);
      },
      async crash({ ms, out }) {
        reference.crash(ms, () => out && reference.out(out));
        machine.crash();
        reservations = [];
        body.clock.advance(ms);
        if (out) await outBy(visitor, out);
        machine = await openMortal(body, options);
      },
    };

    try {
      for (const [index, step] of fc.sample(operation, { seed, numRuns: OPERATIONS }).entries()) {
        await perform[step.kind]({ ...step, name: `agent-${index}` });
        await turns(24);
        const [probe] = fc.sample(pattern, { seed: seed * OPERATIONS + index, numRuns: 1 });
        for (const [spelled, scope] of SCOPES.flatMap((scope) => [
          ["?", scope],
          [probe, scope],
        ])) {
          const found = await machine.space.query(parse(spelled), { scope });
          expect(found.map(show), `after operation ${index}, ${JSON.stringify(step)}`).toEqual(
            reference.query(spelled, scope),
          );
        }
      }
      const [results, events] = [new Map(hostResults), new Map()];
      for (const { kind, name } of agents) {
        const handle = await machine.get(name);
        const status = await statusOf(handle);
        if (status === "done" || status === "failed") results.set(name, await handle.result());
        if (kind === "observe")
          events.set(
            name,
            (await linesOf(handle)).map((line) => JSON.parse(line)),
          );
      }
      expect(results.size).toBeGreaterThan(5);
      expect(results).toEqual(reference.results);
      expect(events).toEqual(reference.events);
    } finally {
      await machine.close();
    }
  },
);
