import { expect, test } from "vitest";
import { covers, parseCapability } from "../../src/executor/capabilities.ts";
import { check } from "../../src/index.ts";
import { gate, linesOf, START, start, statusOf, testBody, turns } from "../machine/harness.ts";

test("a program does not start until every need is granted, and says which are not", async () => {
  const machine = await testBody().open();
  const handle = await start(
    machine,
    `print("began") if ... then cursors.effect("a") cursors.effect("b") end return 1`,
  );
  expect(await handle.inspect()).toMatchObject({ status: "blocked", blockedOn: ["a", "b"] });
  await machine.grant("a");
  expect(await handle.inspect()).toMatchObject({
    status: "blocked",
    waitingFor: { kind: "grant", capabilities: ["b"] },
  });
  expect([await linesOf(handle), await machine.missingGrants(["a", "b"])]).toEqual([[], ["b"]]);
  await machine.grant("b");
  expect(await handle.result()).toBe(1);
});

test("an expired grant admits no claim", async () => {
  const body = testBody();
  const machine = await body.open();
  await machine.grant("a", { until: START + 1000 });
  const handle = await start(machine, "--! needs: a\ncursors.sleep(999) print('in time') cursors.sleep(1)");
  await body.advance(999);
  await body.advance(1);
  expect([await statusOf(handle), await linesOf(handle)]).toEqual(["blocked", ["in time"]]);
});

test("a revoked grant blocks a retry, and granting it again lets it go", async () => {
  const body = testBody();
  const work = gate();
  const machine = await body.open({ effects: { "pay.charge": work } });
  const handle = await start(machine, `return cursors.effect("pay.charge")`);
  work.calls[0].reject(new Error("down"));
  await machine.revoke("pay.*");
  await body.advance(1000);
  expect(await handle.inspect()).toMatchObject({
    status: "blocked",
    blockedOn: ["pay.charge"],
    effects: [{ attempts: 1 }],
  });
  await machine.grant("pay.charge");
  work.calls[1].resolve(1);
  expect(await handle.result()).toBe(1);
});

test("a computed name is checked when it is used", async () => {
  const body = testBody();
  const handle = await start(await body.open(), `return cursors.effect(...)`, "late");
  expect(await handle.inspect()).toMatchObject({ status: "blocked", blockedOn: ["late"], cursor: 1 });
  await body.open({ effects: { late: () => "handled" } });
  expect(await handle.result()).toBe("handled");
});

test("one origin lets an http program start, and reaches that origin alone", async () => {
  const machine = await testBody().open({ grants: ["http:http://127.0.0.1:1"] });
  const handle = await start(machine, `cursors.effect("http", { url = ... })`, "http://127.0.0.1:2/path");
  expect(await handle.inspect()).toMatchObject({
    status: "blocked",
    cursor: 1,
    blockedOn: ["http:http://127.0.0.1:2"],
  });
  await expect((await machine.spawn("main", "not a URL")).result()).rejects.toThrow("effect http failed");
});

test("a handler's grant ends with its machine, and a stored grant does not", async () => {
  const body = testBody();
  const first = await body.open({ effects: { a: () => 1 }, grants: ["b"] });
  await first.grant("c");
  await first.close();
  expect(await (await body.open()).missingGrants(["a", "b", "c", "http"])).toEqual(["a", "b", "http"]);
});

test("a process claims only the effects that it can handle", async () => {
  const body = testBody();
  const handle = await start(await body.open({ grants: ["work"] }), `return cursors.effect("work")`);
  await turns();
  expect(await handle.inspect()).toMatchObject({ status: "awaiting", effects: [{ status: "pending", attempts: 0 }] });
  await body.open({ effects: { work: () => "elsewhere" } });
  expect(await handle.result()).toBe("elsewhere");
});

test("allow caps what a grant would permit, with an error that the program can catch", async () => {
  const effects = { "a.read": (_payload, { isGranted }) => [isGranted("a.read"), isGranted("b")], b: () => "ran" };
  const machine = await testBody().open({ effects });
  const source = `return { cursors.effect("a.read"), select(2, pcall(cursors.effect, "b")).code }`;
  const program = await machine.install(source, { allow: ["a.*"] });
  expect(await (await machine.spawn(program)).result()).toEqual([[true, false], "NOT_ALLOWED"]);
});

test("a machine confined to one continuation neither runs nor grants to any other", async () => {
  const body = testBody();
  const confined = await body.open({ only: "mine", effects: { work: () => 1 } });
  const other = await start(confined, `return cursors.effect("work")`, null, { id: "other" });
  expect(await (await confined.spawn("main", null, { id: "mine" })).result()).toBe(1);
  expect(await statusOf(other)).toBe("runnable");
  await (await body.open({ mode: "manual" })).tick();
  expect(await statusOf(other)).toBe("blocked");
});

test("declared needs replace those that are spelled out", () => {
  expect(check(`--! needs: pay.*, http\ncursors.effect("other")`).needs).toEqual(["pay.*", "http"]);
});

test.each([
  ["pay.*", "pay.charge", true],
  ["pay.*", "payroll.run", false],
  ["pay", "pay.charge", false],
  ["http", "http:https://a.test", true],
  ["http", "https", false],
  ["http:https://a.test", "http", false],
  ["http:https://a.test", "http:https://a.test.evil.test", false],
  ["http:https://a.test", "http:https://a.test:8443", false],
  ["http:", "http:https://a.test", false],
])("whether %s covers %s is %s", (grant, capability, expected) => {
  expect(covers(grant, capability)).toBe(expected);
});

test("an origin has one spelling, and a path is refused rather than widened", () => {
  expect(parseCapability("http:HTTPS://A.test:443/")).toBe("http:https://a.test");
  for (const bad of ["http:https://a.test/v1", "http:a.test", "", "a b", "pay*", 7])
    expect(() => parseCapability(bad)).toThrow();
});
