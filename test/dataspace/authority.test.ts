import fc from "fast-check";
import { expect, test } from "vitest";
import { isAllowed, narrowAllow } from "../../src/executor/capabilities.ts";
import { requireSpaceGrant } from "../../src/executor/space-authority.ts";
import { begin, openBody, run } from "./harness.ts";

const TENANT = ["tuple:acme.*", "tuple:shared", "mailbox:acme.inbox"];
const NOW = "{ timeout = 0 }";

test.each([
  [["http"], `cursors.query(ANY, { scope = "far" }) cursors.mailbox("any"):send(1)`, true],
  [[], `cursors.out{ "any" }`, true],
  [TENANT, `cursors.out{ "acme.job" } cursors.take{ "acme.job" } cursors.assert{ "shared" }`, true],
  [TENANT, `cursors.mailbox("acme.inbox"):send(1)`, true],
  [TENANT, `cursors.out{ "acme" }`, "tuple:acme"],
  [TENANT, `cursors.assert{ "shared.x" }`, "tuple:shared.x"],
  [TENANT, `cursors.replace(cursors.assert{ "shared" }, { "other" })`, "tuple:other"],
  [TENANT, `cursors.take({ "other", ANY }, ${NOW})`, "tuple:other"],
  [TENANT, `cursors.observe{ "other" }`, "tuple:other"],
  [TENANT, `cursors.during({ "other" }, print)`, "tuple:other"],
  [TENANT, `cursors.query{ C"kind", 1 }`, "tuple:*"],
  [TENANT, "cursors.query(ANY)", "tuple:*"],
  [TENANT, "cursors.query{ kind = ANY }", "tuple:*"],
  [TENANT, `cursors.select({ { take = { "shared" } }, { receive = "other" } }, ${NOW})`, "mailbox:other"],
  [TENANT, `cursors.exchange("other", 1, ${NOW})`, "mailbox:other"],
  [TENANT, `local box = cursors.mailbox("acme.inbox") box.address = "other" box:receive${NOW}`, "mailbox:other"],
  [TENANT, `cursors.out({ "shared" }, { scope = "far" })`, "scope:far"],
  [TENANT, `cursors.join(cursors.split(function() cursors.out{ "other" } end))`, "tuple:other"],
  [["tuple:*", "scope:acme.*"], `cursors.query(ANY, { scope = "acme.1" })`, true],
  [["tuple:*", "scope:acme.*"], "cursors.query(ANY)", "scope:local"],
  [["scope:a"], `cursors.out({ "any" }, { scope = "a" }) cursors.mailbox("any", { scope = "a" }):send(1)`, true],
  [["scope:a"], `cursors.out{ "any" }`, "scope:local"],
  [["tuple:"], `cursors.out{ "any" }`, "tuple:any"],
  [["tuple:a/*"], `cursors.out{ "a/b" } cursors.join(cursors.exec(print, { needs = { "tuple:a/b" } }))`, true],
  [TENANT, `cursors.spawn("main")`, "program:main"],
  [["scope:a"], `cursors.exec("main")`, "program:main"],
  [["*", "tuple:a"], `cursors.mailbox("b"):send(1)`, "mailbox:b"],
])("under %j, %s", async (allow, call, verdict) => {
  const { machine } = await openBody();
  const result = await run(machine, `local ok, why = pcall(function() ${call} end) return ok or why`, { allow });
  if (verdict === true) expect(result).toBe(true);
  else expect(result.split(";")[0].split("not allowed the capability ")[1]).toBe(verdict);
});

test("a match shows its publisher's grant and confers none", async () => {
  const { machine } = await openBody();
  await run(machine, `cursors.out{ "acme.job" }`, { allow: TENANT });
  const source = `local m = cursors.take{ "acme.job" } return m.grant, (pcall(cursors.out, { "acme.other" }))`;
  expect(await run(machine, source, { allow: ["tuple:acme.job"] })).toEqual(["tuple:acme.*", false]);
});

test("a confined program may reply, but a forged envelope reaches no mailbox", async () => {
  const { machine } = await openBody();
  const victim = await begin(machine, `return (cursors.mailbox("other"):receive())`);
  const asker = await begin(machine, `return cursors.exchange("acme.inbox", 1)`);
  const source = `cursors.reply({ reply_to = "other" }, "forged")
    cursors.reply(select(2, cursors.mailbox("acme.inbox"):receive()), "answer")`;
  await run(machine, source, { allow: TENANT });
  await machine.mailbox("other").send("real");
  expect([await asker.result(), await victim.result()]).toEqual(["answer", "real"]);
});

test("a spawned program stays within its spawner's allow", async () => {
  const { machine } = await openBody();
  await machine.install(`return (pcall(cursors.out, { "other" })), (pcall(cursors.out, { "shared" }))`, {
    name: "open",
  });
  expect(
    await run(machine, `return cursors.join(cursors.spawn("open"))`, { allow: [...TENANT, "program:open"] }),
  ).toEqual([false, true]);
});

test.each(["tuple", "tuples:a", "Mailbox"])("the near miss %s is refused, not read as an effect", async (entry) => {
  const { machine } = await openBody();
  await expect(machine.install("", { allow: [entry] })).rejects.toThrow("would confine nothing");
});

test("a narrowed allow permits exactly what both do", () => {
  const names = ["a", "a.b", "a.b.c", "b", "local"];
  const families = ["tuple", "scope", "mailbox", "program"];
  const entries = [
    "*",
    "a.*",
    "a.b",
    "b",
    "tuple",
    ...families.flatMap((family) => ["*", "a.*", "a.b.*", ...names].map((name) => `${family}:${name}`)),
  ];
  const allows = fc.option(fc.uniqueArray(fc.constantFrom(...entries), { maxLength: 4 }), { nil: undefined });
  function permits(allow, family, name) {
    try {
      return family === "effect" ? isAllowed(allow, name) : Boolean(requireSpaceGrant(allow, family, name));
    } catch {
      return false;
    }
  }
  const property = fc.property(allows, allows, allows, (...lists) => {
    const narrowed = lists.reduce((outer, inner) => narrowAllow(outer, inner));
    return [...families, "effect"].every((family) =>
      names.every((name) => permits(narrowed, family, name) === lists.every((list) => permits(list, family, name))),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
