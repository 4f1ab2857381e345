import { describe, expect, test } from "vitest";
import { createToken, manageScope, startHub } from "../../src/hub.ts";
import { any } from "../../src/index.ts";
import { helloText } from "../../src/sync/seals.ts";
import { encodeValue } from "../../src/values/encoding.ts";
import { failureOf, linesOf, testBody } from "../machine/harness.ts";
import { eventually, member, scope, TOKEN, testHub, tuplesOf } from "./harness.ts";
import { admitted, askFor, dial, identity, rowsOf } from "./raw.ts";

const ALL = ["read", "assert", "take", "exec"];
const tokenFor = (rights, more) => createToken(TOKEN, { scope, rights, ...more });
const order = (hub, more) => manageScope(hub.url, { scope, token: TOKEN, ...more });
const codeOf = async (promise) => (await failureOf(promise)).code;

async function refusedWith(body, message) {
  await eventually(async () =>
    expect(await body.connection.status()).toMatchObject({
      state: "refused",
      problem: { code: "UNAUTHORIZED", message },
      retryAt: undefined,
    }),
  );
}

describe("a stranger is refused, and makes the hub store nothing", () => {
  const withClaims = (rights) =>
    tokenFor(["read"]).replace(/\.\w+\./, `.${Buffer.from(encodeValue([scope, rights, null, 0])).toString("hex")}.`);

  test.each([
    ["no token", undefined, /needs a token/],
    ["a wrong token", `${TOKEN}!`, /does not accept/],
    ["another hub's token", createToken("another owner", { scope, rights: ALL }), /does not accept/],
    ["a token whose rights were altered", withClaims(ALL), /does not accept/],
    ["another scope's token", tokenFor(ALL, { scope: "other" }), /for the scope "other"/],
    ["an expired token", tokenFor(ALL, { ttl: "1h" }), /expired/],
  ])("with %s", async (_, token, message) => {
    const hub = await testHub();
    hub.clock.time = Date.now() + 3_600_000;
    const body = testBody();
    const refused = await failureOf((await body.open()).connect(hub.url, { scope, token }));
    expect(refused).toMatchObject({ code: "UNAUTHORIZED", message: expect.stringMatching(message) });
    expect([await rowsOf(hub), body.query("SELECT * FROM shared_scopes")]).toEqual([{}, []]);
  });

  test.each([
    ["another body's id", (raw) => raw.hello({ body: identity().id }), "UNAUTHORIZED"],
    ["an id that is no key", (raw) => raw.hello({ body: "f".repeat(64) }), "UNAUTHORIZED"],
    [
      "a signature for another challenge",
      (raw) => raw.hello({ signature: raw.sign(helloText(scope, new Uint8Array(16))) }),
      "UNAUTHORIZED",
    ],
    [
      "a signature for another scope",
      (raw) => raw.hello({ signature: raw.sign(helloText("other", raw.hello().nonce)) }),
      "UNAUTHORIZED",
    ],
    ["a hello that is too large", (raw) => raw.hello({ token: "x".repeat(9000) }), "LIMIT_EXCEEDED"],
    ["no hello", () => ({ type: "stored", bytes: 0 }), "MALFORMED"],
    [
      "an order under a token that is not the owner's",
      () => ({ type: "order", token: tokenFor(ALL), isPublic: true }),
      "UNAUTHORIZED",
    ],
  ])("with %s", async (_, frameOf, code) => {
    const hub = await testHub();
    const raw = await dial(hub);
    raw.say(frameOf(raw));
    expect([await raw.refusal(), await rowsOf(hub)]).toEqual([code, {}]);
  });
});

test("a token that expires or is revoked ends its connection, for good, and no other", async () => {
  const hub = await testHub();
  hub.clock.time = Date.now();
  const [revoked, kept] = [tokenFor(ALL), tokenFor(ALL)];
  const [brief, doomed, spared] = await Promise.all(
    [tokenFor(ALL, { ttl: "20s" }), revoked, kept].map((token) => member(hub, { token })),
  );
  await order(hub, { revoke: revoked });
  await refusedWith(doomed, "the token has been revoked");
  expect(await brief.state()).toBe("online");
  hub.clock.advance(25_000);
  await refusedWith(brief, "the token has expired");
  await spared.settle();
  await hub.restart();
  expect(await codeOf(member(hub, { token: revoked }))).toBe("UNAUTHORIZED");
  expect(await codeOf(order(hub, { revoke: TOKEN }))).toBe("INVALID_ARGUMENT");
});

test.each([
  ["read", ["query", "interest", "observe"]],
  ["assert", ["exchange", "assertion", "tuple", "mail"]],
  ["take", ["take", "receive", "reply"]],
  ["exec", ["place"]],
])("the hub lets the right %s do this alone: %j", async (right, permitted) => {
  const hub = await testHub();
  const raw = await admitted(hub, { token: tokenFor([right]) });
  const modes = ["query", "interest", "observe", "take", "receive", "exchange"];
  await raw.send({ asks: modes.map((mode, id) => askFor(id, mode, ["none", any], { isTimed: true, limit: [1, 99] })) });
  await eventually(() => expect(raw.news("answered")).toHaveLength(modes.length));
  const done = raw.news("answered").flatMap(({ ask, problem }) => (problem === undefined ? [modes[ask]] : []));
  const job = raw.name();
  const writes = {
    assertion: [raw.publish(["a", 1], { sort: "assertion", leaseMs: 1000 })],
    ...Object.fromEntries(["tuple", "mail", "reply"].map((sort) => [sort, [raw.publish(["a", 1], { sort })]])),
    place: [
      { type: "place", job, abi: "any", needs: [] },
      { type: "log", fence: [job, 0], bytes: new Uint8Array(1), ends: "message" },
    ],
  };
  if (right === "read") {
    raw.post({ batch: raw.batch(writes.tuple) });
    expect(await raw.refusal()).toBe("NOT_ALLOWED");
  } else {
    for (const [what, records] of Object.entries(writes))
      if ((await raw.write(...records)).length === 0) done.push(what);
  }
  const { entries, jobs } = await rowsOf(hub);
  expect(done).toEqual(permitted);
  expect([...entries.map(({ sort }) => sort), ...jobs.map(() => "place")]).toEqual(
    permitted.filter((what) => what in writes),
  );
});

test("a host is told at once what its token lacks, and a program in its log", async () => {
  const ada = await member(await testHub(), { token: tokenFor(["take"]) });
  expect(await codeOf(ada.space.out(["job", 1], { scope }))).toBe("NOT_ALLOWED");
  expect(await codeOf(ada.space.query(["job", any], { scope }))).toBe("NOT_ALLOWED");
  const program = await ada.run(
    `cursors.out({ "job", 1 }, { scope = "party" }) cursors.interest({ "up" }, { scope = "party" })`,
  );
  await eventually(async () =>
    expect(await linesOf(program)).toEqual([
      expect.stringMatching(/refused its tuple.*"assert"/),
      expect.stringMatching(/refused a wait.*"read"/),
    ]),
  );
  expect([ada.view(), await codeOf(ada.connection.flush())]).toEqual([[], "NOT_ALLOWED"]);
});

test("the right to send a request is no right to take the replies to others", async () => {
  const hub = await testHub();
  const [owner, thief] = [await admitted(hub), await admitted(hub, { token: tokenFor(["assert"]) })];
  await owner.write(owner.publish(["not to be guessed", 42], { sort: "reply" }));
  thief.post({ asks: [askFor(1, "exchange", [any, any])] });
  expect([await thief.refusal(), thief.news("granted")]).toEqual(["MALFORMED", []]);
});

test("a public scope shows its tuples to anyone, but not its mail, and lets them change nothing", async () => {
  const hub = await testHub();
  const ada = await member(hub);
  await ada.space.out(["notice", 1], { scope });
  await ada.machine.mailbox("notice", { scope }).send("private");
  await ada.settle();
  expect(await order(hub, { public: true })).toEqual({ isPublic: true, holders: [] });
  const before = await rowsOf(hub);

  const reader = await member(hub, { token: null });
  expect(tuplesOf(await reader.space.query(any, { scope }))).toEqual([["notice", 1]]);
  const raw = await admitted(hub, { token: null });
  await raw.send({
    asks: ["observe", "interest", "query", "take", "receive"].map((mode, id) =>
      askFor(id, mode, ["notice", "private"], { isTimed: true, limit: [9, 999] }),
    ),
  });
  await eventually(() =>
    expect(raw.news("answered").map(({ problem }) => problem?.code)).toEqual([
      undefined,
      undefined,
      undefined,
      "NOT_ALLOWED",
      "NOT_ALLOWED",
    ]),
  );
  expect(["added", "matched", "listed", "granted"].flatMap(raw.news)).toEqual([]);
  raw.post({ batch: raw.batch([raw.publish(["graffiti"])]) });
  expect(await raw.refusal()).toBe("NOT_ALLOWED");
  expect(await codeOf(reader.machine.connect(hub.url, { scope: "other" }))).toBe("UNAUTHORIZED");

  await order(hub, { public: false });
  await refusedWith(reader, "the scope is not public, so it needs a token");
  expect(await rowsOf(hub)).toEqual({ ...before, scope: [{ ...before.scope[0], is_public: 0 }] });
});

/** Leaves the hub with a reservation for a body that has consumed the tuple, and has not been able to say so. */
async function takeUnheard(ada, bob) {
  await ada.space.out(["job", 1], { scope });
  await bob.space.take(["job", any], () => bob.cut(), { scope });
  await bob.machine.close();
  bob.line.isCut = false;
}

test("a body that comes back as a reader does not have what it took put back", async () => {
  const hub = await testHub();
  const [ada, bob] = [await member(hub), await member(hub)];
  await takeUnheard(ada, bob);
  await bob.join({ token: tokenFor(["read"]) });
  expect(await bob.space.query(["job", any], { scope })).toEqual([]);
  await bob.machine.close();
  await bob.join({ token: TOKEN });
  await bob.settle();
  expect([await ada.space.take(["job", any], { scope, timeout: 0 }), (await order(hub)).holders]).toEqual([
    undefined,
    [],
  ]);
});

test("what is reserved for a silent body stays so, until the owner releases it", async () => {
  const hub = await testHub();
  const [ada, bob] = [await member(hub), await member(hub)];
  await takeUnheard(ada, bob);
  hub.clock.time += 86_400_000;
  await hub.restart();
  const cyd = await member(hub);
  expect(await cyd.space.take(["job", any], { scope, timeout: 0 })).toBeUndefined();
  expect((await order(hub)).holders).toEqual([{ body: bob.id, count: 1 }]);
  expect((await order(hub, { release: bob.id })).holders).toEqual([]);
  // Its word comes too late, and must not end what is now anyone's.
  await bob.join();
  await bob.settle();
  expect((await cyd.space.take(["job", any], { scope, timeout: 0 })).tuple).toEqual(["job", 1]);
});

test("an observer that is given back the right to read learns what it missed", async () => {
  const hub = await testHub();
  const [ada, bob] = [await member(hub), await member(hub)];
  await bob.run(`for _ in cursors.observe({ "n", cursors.any }, { scope = "party" }) do end`);
  await ada.space.out(["n", 1], { scope });
  await eventually(() => expect(bob.view()).toEqual([["n", 1]]));
  await bob.machine.close();
  await ada.space.take(["n", 1], { scope });
  await ada.space.out(["n", 2], { scope });
  await ada.settle();
  for (const token of [tokenFor(["assert"]), TOKEN]) {
    await bob.machine.close();
    await bob.join({ token });
  }
  expect(bob.view()).toEqual([["n", 2]]);
});

test("no query reaches a private key", async () => {
  const [body, other] = [testBody(), testBody()];
  await other.open();
  const machine = await body.open({ grants: ["sql"] });
  await machine.attachLocal(other.path, "other");
  await machine.attachLocal(body.path, "self");
  const program = await machine.install(`return cursors.effect("sql", { sql = ... })`);
  expect(await machine.query("SELECT count(*) AS count FROM other.bodies")).toEqual([{ count: 1 }]);
  for (const from of [
    "body_secrets",
    '"BODY_SECRETS"',
    "main.[body_secrets]",
    "other.body_secrets",
    "self.'body_secrets'",
    "sqlite_dbpage",
  ]) {
    for (const sql of [`SELECT * FROM ${from}`, `WITH s AS (SELECT * FROM ${from}) SELECT * FROM s`]) {
      expect(await codeOf(machine.query(sql)), sql).toBe("QUERY_DENIED");
      expect(await codeOf(machine.transaction([{ all: sql }])), sql).toBe("QUERY_DENIED");
      expect((await failureOf((await machine.spawn(program, sql)).result())).message, sql).toMatch(/private key/);
    }
  }
});

test("every flush of a reader is refused while what it had published stays queued", async () => {
  const machine = await testBody().open();
  await machine.space.out(["note"], { scope });
  const connection = await machine.connect((await testHub()).url, { scope, token: tokenFor(["read"]) });
  expect([await codeOf(connection.flush()), await codeOf(connection.flush())]).toEqual(["NOT_ALLOWED", "NOT_ALLOWED"]);
  expect(await connection.status()).toMatchObject({ state: "online", queued: 1 });
  await machine.close();
});

test.each([
  [{ token: tokenFor(["read"]) }, /a token for one scope/],
  [{ limits: null }, /limits must be an object/],
])(
  "a hub does not start with a limited token as its own, or with no object of limits: %#",
  async (options, message) => {
    expect((await failureOf(startHub({ path: ":memory:", port: 0, ...options }))).message).toMatch(message);
  },
);
