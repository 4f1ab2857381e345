import { expect, test } from "vitest";
import { any, capture } from "../../src/index.ts";
import { linesOf, statusOf, testBody } from "../machine/harness.ts";
import { eventually, member, scope, TOKEN, testHub, tuplesOf } from "./harness.ts";

async function pair(options) {
  const hub = await testHub(options);
  return [await member(hub), await member(hub), hub];
}

test("an assertion wakes a program on another body, which learns who made it", async () => {
  const [ada, bob] = await pair();
  const waiting = await bob.run(`return cursors.interest({ "playing", cursors.capture("at") }, { scope = "party" })`);
  await bob.settle();
  await ada.run(
    `cursors.assert({ "playing", 12 }, { scope = "party", attributes = { rate = 1.5 } }) cursors.sleep("1d")`,
    null,
    { id: "dj" },
  );
  expect(await waiting.result()).toMatchObject({ at: 12, publisher: ada.id, attributes: { rate: 1.5 } });
  expect(bob.view()).toEqual([]);
});

test("a body is sent what it observes and nothing else, and lets go of it when it stops", async () => {
  const [ada, bob] = await pair();
  await ada.space.out(["wanted", 1], { scope });
  for (let count = 0; count < 50; count++) await ada.space.out(["other", "x".repeat(10_000)], { scope });
  await ada.settle();
  const changes = bob.space.observe(["wanted", any], { scope });
  const next = async () => (({ change, match }) => [change, match.tuple[1]])((await changes.next()).value);
  expect(await next()).toEqual(["added", 1]);
  const assertion = await ada.space.assert(["wanted", 2], { scope });
  expect(await next()).toEqual(["added", 2]);
  await assertion.replace(["wanted", 3]);
  expect([await next(), await next()]).toEqual([
    ["removed", 2],
    ["added", 3],
  ]);
  expect(bob.line.bytesDown).toBeLessThan(10_000);
  expect(await bob.machine.query("SELECT body FROM live_tuples WHERE kind = 'wanted'")).toEqual([
    { body: ada.id },
    { body: ada.id },
  ]);
  await changes.return();
  expect(bob.view()).toEqual([]);
});

test("each tuple goes to exactly one of many takers, oldest first", async () => {
  const hub = await testHub();
  const bodies = [await member(hub), await member(hub), await member(hub)];
  const source = `local got = json.array{}
    while true do
      local job = cursors.take({ "job", cursors.capture("n") }, { scope = "party" })
      if job.n == 0 then return got end
      got[#got + 1] = job.n
    end`;
  const takers = await Promise.all([...bodies, ...bodies].map((body) => body.run(source)));
  const numbers = Array.from({ length: 200 }, (_, index) => index + 1);
  await Promise.all(
    [...numbers, ...takers.map(() => 0)].map((number) => bodies[0].space.out(["job", number], { scope })),
  );
  const shares = await Promise.all(takers.map((taker) => taker.result()));
  expect(shares.flat().sort((left, right) => left - right)).toEqual(numbers);
  for (const share of shares) expect(share).toEqual(share.toSorted((left, right) => left - right));
  await eventually(() => expect(bodies[0].view()).toEqual([]));
});

test("a wait with no time at all still looks at the hub, and a program reads its own writes", async () => {
  const [ada, bob] = await pair();
  await ada.space.out(["job", 1], { scope });
  await ada.space.assert(["up", "ada"], { scope });
  await ada.settle();
  const looking = await bob.run(`
    local here, once, n = { scope = "party" }, { scope = "party", timeout = 0 }, cursors.capture("n")
    cursors.out({ "job", 2 }, here)
    local seen = { #cursors.query({ "job", n }, here), cursors.interest({ "up", n }, once).n }
    for _ = 1, 3 do
      local job, why = cursors.take({ "job", n }, once)
      seen[#seen + 1] = job and job.n or why
    end
    for change, match in cursors.observe({ "up", n }, once) do seen[#seen + 1] = change .. " " .. match.n end
    return seen`);
  expect(await looking.result()).toEqual([2, "ada", 1, 2, "timeout", "added ada"]);

  await ada.space.out(["job", 3], { scope });
  await ada.settle();
  const once = { scope, timeout: 0 };
  expect(tuplesOf(await bob.space.query(["job", any], { scope }))).toEqual([["job", 3]]);
  expect((await bob.space.take(["job", capture("n")], once)).captures.n).toBe(3);
  expect(await bob.space.take(["job", any], once)).toBeUndefined();
  const observed = [];
  for await (const { match } of bob.space.observe(["up", any], once)) observed.push(match.tuple);
  expect(observed).toEqual([["up", "ada"]]);
});

test("a select takes from one of two scopes, and the other keeps its tuple", async () => {
  const [ada, bob, hub] = await pair();
  const lan = await Promise.all(
    [ada, bob].map(({ machine }) => machine.connect(hub.url, { scope: "lan", token: TOKEN })),
  );
  await ada.space.out(["job", "party"], { scope });
  await ada.space.out(["job", "lan"], { scope: "lan" });
  await Promise.all([ada.settle(), lan[0].flush()]);
  const choosing = await bob.run(`local job = { "job", cursors.capture("from") }
    return select(2, cursors.select{ { take = job, scope = "party" }, { take = job, scope = "lan" } }).from`);
  const other = (await choosing.result()) === "lan" ? "party" : "lan";
  expect((await ada.space.take(["job", any], { scope: other })).tuple).toEqual(["job", other]);
});

test("a callback that fails puts its tuple back for another body", async () => {
  const [ada, bob] = await pair();
  await ada.space.out(["job", 1], { scope });
  await expect(bob.space.take(["job", any], () => Promise.reject(new Error("no")), { scope })).rejects.toThrow("no");
  expect((await ada.space.take(["job", any], { scope })).tuple).toEqual(["job", 1]);
});

test("mail keeps its order, its id and its sender, and an id is used once in the whole scope", async () => {
  const [ada, bob] = await pair();
  await (
    await ada.run(`for n = 1, 3 do cursors.mailbox("box", { scope = "party" }):send(n, { id = "m" .. n }) end`, null, {
      id: "writer",
    })
  ).result();
  await ada.settle();
  const box = bob.machine.mailbox("box", { scope });
  await box.send("again", { id: "m2" });
  await box.send(4);
  const received = [await box.receive(), await box.receive(), await box.receive(), await box.receive()];
  expect(received.map(({ value }) => value)).toEqual([1, 2, 3, 4]);
  expect(received[1].envelope).toMatchObject({ id: "m2", sender: "writer", publisher: ada.id, scope });
  expect(await box.receive({ timeout: 0 })).toBeUndefined();
});

test("an exchange is answered across bodies, even if the asker is cut off when the reply is sent", async () => {
  const [ada, bob] = await pair();
  const asking = await ada.run(`return cursors.exchange("double", 21, { scope = "party" })`);
  const box = bob.machine.mailbox("double", { scope });
  const { value, envelope } = await box.receive();
  await ada.cut();
  await box.reply(envelope, 2 * value);
  await bob.settle();
  await ada.mend();
  expect(await asking.result()).toBe(42);
});

test("cut off, a body keeps its own assertions, loses the others' after their lease, and waits to take", async () => {
  const [ada, bob, hub] = await pair();
  const source = `
    cursors.assert({ "here", ... }, { scope = "party", lease = "10s" })
    for change, match in cursors.observe({ "here", cursors.capture("who") }, { scope = "party" }) do print(change, match.who) end`;
  const [atAda, atBob] = [await ada.run(source, "ada"), await bob.run(source, "bob")];
  await eventually(async () => expect([ada.view().length, bob.view().length]).toEqual([2, 2]));
  await bob.cut();
  await bob.space.out(["job", 1], { scope });
  const taking = await bob.run(`return cursors.take({ "job", cursors.any }, { scope = "party" }).tuple`);
  await bob.advance(9999);
  expect(await linesOf(atBob)).toEqual(["added\tbob", "added\tada"]);
  await bob.advance(1);
  expect((await linesOf(atBob)).slice(2)).toEqual(["removed\tada"]);
  expect(await statusOf(taking)).toBe("awaiting");
  await ada.settle();
  hub.clock.advance(10_000);
  await eventually(async () => expect((await linesOf(atAda)).slice(2)).toEqual(["removed\tbob"]));

  await bob.mend();
  expect(await taking.result()).toEqual(["job", 1]);
  await eventually(async () => expect((await linesOf(atAda)).slice(3)).toEqual(["added\tbob"]));
  expect((await linesOf(atBob)).slice(3)).toEqual(["added\tada"]);
});

test("an assertion that is not to be republished stays ended once the hub has let it lapse", async () => {
  const [ada, bob, hub] = await pair();
  await ada.space.facet({ republish: false }).assert(["leader"], { scope, lease: "2s" });
  await ada.settle();
  await ada.cut();
  await eventually(async () => {
    hub.clock.advance(100);
    expect(await bob.space.query(["leader"], { scope })).toEqual([]);
  });
  await ada.mend();
  await ada.settle();
  expect([ada.view(), await bob.space.query(["leader"], { scope })]).toEqual([[], []]);
});

test("queued mail keeps its expiry, whatever the three clocks say", async () => {
  const [ada, bob, hub] = await pair();
  await ada.cut();
  ada.clock.time += 3_600_000;
  bob.clock.time -= 3_600_000;
  const box = ada.machine.mailbox("box", { scope });
  await box.send("stale", { ttl: "1m" });
  await box.send("fresh", { ttl: "10m", id: "kept" });
  await ada.advance(120_000);
  await ada.mend();
  await ada.settle();
  const { value, envelope } = await bob.machine.mailbox("box", { scope }).receive();
  expect([value, envelope.id, envelope.expiresAt - envelope.sentAt]).toEqual(["fresh", "kept", 600_000]);
  expect(Math.round((envelope.expiresAt - bob.clock.time) / 60_000)).toBe(8);
  expect(hub.errors).toEqual([]);
});

test("a body that has been away is not shown what came and went meanwhile, and does not queue its own", async () => {
  const [ada, bob] = await pair();
  const watching = await bob.run(
    `for change, match in cursors.observe({ "n", cursors.any }, { scope = "party" }) do print(change, match.tuple[2]) end`,
  );
  await eventually(async () => expect(await statusOf(watching)).toBe("awaiting"));
  await bob.settle();
  await bob.cut();
  for (const body of [ada, bob]) {
    const assertion = await body.space.assert([body === ada ? "n" : "m", 0], { scope });
    for (let count = 1; count <= 20; count++) await assertion.replace([body === ada ? "n" : "m", count]);
  }
  await ada.settle();
  expect((await bob.connection.status()).queued).toBe(1);
  await bob.mend();
  await eventually(async () => expect(await linesOf(watching)).toEqual(["added\t20"]));
});

test("what a scope held and waited for before it was shared goes to the hub", async () => {
  const hub = await testHub();
  const [ada, early] = [await member(hub), await testBody().open()];
  await early.space.out(["note", 1], { scope });
  const taking = early.space.take(["job", any], { scope });
  await early.connect(hub.url, { scope, token: TOKEN });
  expect((await ada.space.take(["note", any], { scope })).tuple).toEqual(["note", 1]);
  await ada.space.out(["job", 2], { scope });
  expect((await taking).tuple).toEqual(["job", 2]);
});

test("closing a machine delivers what it published and ends what its host asserted", async () => {
  const [ada, bob] = await pair();
  await ada.space.assert(["up"], { scope });
  await ada.space.out(["last word"], { scope });
  await ada.machine.close({ grace: "20s" });
  expect(tuplesOf(await bob.space.query([any], { scope }))).toEqual([["last word"]]);
});

test("two processes of one body share its connection, and one takes it over from the other", async () => {
  const [ada, bob, hub] = await pair();
  const second = await ada.open();
  await expect(second.connect(hub.url, { scope, token: "wrong" })).rejects.toMatchObject({ code: "UNAUTHORIZED" });
  const standby = await second.connect(hub.url, { scope, token: TOKEN });
  expect((await standby.status()).state).toBe("standby");
  const taking = second.space.take(["job", any], { scope });
  await bob.space.out(["job", 1], { scope });
  expect((await taking).tuple).toEqual(["job", 1]);
  await ada.machine.close();
  await eventually(async () => expect((await standby.status()).state).toBe("online"));
  await second.space.out(["job", 2], { scope });
  expect((await bob.space.take(["job", any], { scope })).tuple).toEqual(["job", 2]);
});

test("connect resolves when the hub is out of reach, and what is published waits for it", async () => {
  const hub = await testHub();
  await hub.stop();
  const ada = await member(hub);
  expect(await ada.connection.status()).toMatchObject({ state: "offline", problem: { code: "HUB_UNREACHABLE" } });
  await ada.space.out(["job", 1], { scope });
  expect(await ada.space.take(["job", any], { scope, timeout: 0 })).toBeUndefined();
  await hub.restart();
  await ada.mend();
  expect((await (await member(hub)).space.take(["job", any], { scope })).tuple).toEqual(["job", 1]);
});
