import { expect, test } from "vitest";
import { openSocket } from "../../src/hosts/node/socket.ts";
import { any } from "../../src/index.ts";
import { failureOf, testBody } from "../machine/harness.ts";
import { NOTES } from "../tables/harness.ts";
import { eventually, member, scope, TOKEN, testHub } from "./harness.ts";
import { admitted, dial } from "./raw.ts";

/** Moves a body's clock on by one beat, and waits for the hub's pong. */
async function beat(body, beatMs) {
  const pongs = body.line.pongCount;
  await body.advance(beatMs);
  await eventually(() => expect(body.line.pongCount).toBe(pongs + 1));
  await body.advance(0);
}

/** Stalls the line, and counts the beats after which the body gives it up. */
async function beatsToGiveUp(body, beatMs) {
  body.line.stall();
  let beats = 0;
  for (; (await body.state()) === "online"; beats++) await body.advance(beatMs);
  body.line.flow();
  await body.mend();
  await body.settle();
  return beats;
}

test("a body is more patient with a hub that has gone silent, until it has answered promptly for a while", async () => {
  const ada = await member(await testHub());
  await ada.settle();
  expect([await beatsToGiveUp(ada, 5000), await beatsToGiveUp(ada, 5000)]).toEqual([4, 7]);
  for (let count = 0; count < 16; count++) await beat(ada, 5000);
  await ada.settle();
  expect(await beatsToGiveUp(ada, 5000)).toBe(4);
});

test("a body gives up a socket on which only its pings are answered", async () => {
  const ada = await member(await testHub());
  await ada.settle();
  const { up } = ada.line;
  const lost = new Promise((resolve) => (ada.line.up = () => resolve() ?? []));
  await Promise.all([ada.space.out(["job"], { scope }), lost]);
  for (let count = 0; count < 6; count++) await beat(ada, 5000);
  await ada.advance(5000);
  expect(await ada.connection.status()).toMatchObject({
    state: "offline",
    problem: { message: expect.stringMatching(/nothing but pings/) },
  });
  ada.line.up = up;
  await ada.mend();
  expect((await ada.space.take(["job"], { scope })).tuple).toEqual(["job"]);
});

test("a challenge that comes before the host has handed over its socket is answered", async () => {
  const hub = await testHub();
  async function openLate(url, listener) {
    let socket = null;
    await new Promise((resolve) => {
      socket = openSocket(url, { ...listener, onMessage: (message) => resolve(listener.onMessage(message)) });
    });
    // Signatures are made in turn, so the hello is ready before another body's has been.
    await member(hub);
    return socket;
  }
  const machine = await testBody().openWith({ host: { openSocket: openLate } });
  expect((await (await machine.connect(hub.url, { scope, token: TOKEN })).status()).state).toBe("online");
});

test("a hello for an earlier challenge is passed over, and a second connection of a body replaces its first", async () => {
  const hub = await testHub();
  const earlier = await dial(hub);
  const raw = await dial(hub, { me: earlier.me });
  raw.say(earlier.hello());
  raw.say(raw.hello());
  await raw.frame("welcome");
  await admitted(hub, { me: raw.me });
  expect(await raw.refusal()).toBe("REPLACED");
});

test.each(["online", "stalled", "cut"])(
  "closing a machine that is %s ends all that waits on the scope, and loses nothing",
  async (state) => {
    const hub = await testHub();
    const [ada, bob] = [await member(hub), await member(hub)];
    const changes = bob.space.observe(["n", any], { scope });
    const waits = [bob.space.take(["job"], { scope }), bob.machine.mailbox("box", { scope }).receive(), changes.next()];
    const failures = waits.map(failureOf);
    await bob.settle();
    if (state === "cut") await bob.cut();
    if (state === "stalled") {
      bob.line.stall();
      await bob.space.out(["note"], { scope });
      failures.push(...[bob.space.query([any], { scope }), bob.connection.flush()].map(failureOf));
      // This is granted to Bob, who never hears of it.
      await ada.space.out(["job"], { scope });
      await ada.settle();
    }
    await bob.machine.close({ grace: state === "online" ? "20s" : 0 });
    for (const { code } of await Promise.all(failures)) expect(code).toMatch(/^(MACHINE|CONNECTION)_CLOSED$/);
    if (state === "stalled") {
      bob.line.flow();
      await bob.join();
    } else await ada.space.out(["job"], { scope });
    expect((await ada.space.take(["job"], { scope })).tuple).toEqual(["job"]);
  },
);

test("shared tables converge through a hub, across a cut, and take changes only from the bodies named", async () => {
  const hub = await testHub();
  const [ada, bob, eve] = await Promise.all([1, 2, 3].map(() => member(hub, { grants: ["changes:notes"] })));
  const write = ({ machine }, run) => machine.transaction([{ run }]);
  const notes = ({ query }) => query("SELECT id, text FROM notes ORDER BY id").map(Object.values);
  for (const [body, to] of [
    [ada, "bob"],
    [bob, "ada"],
    [eve, "bob"],
  ]) {
    await body.machine.transaction([{ exec: NOTES }]);
    await body.machine.tables.share("notes", { to, scope });
  }
  await ada.machine.tables.receive("ada", { scope, from: [bob.id] });
  const receiver = await bob.machine.tables.receive("bob", { scope, from: [ada.id] });
  await write(eve, "INSERT INTO notes VALUES (9, 'forged', 0)");
  await eve.settle();
  await write(ada, "INSERT INTO notes VALUES (1, 'milk', 0)");
  await eventually(() => expect(notes(bob)).toEqual([[1, "milk"]]));

  await bob.cut();
  await write(ada, "UPDATE notes SET text = 'earlier'");
  await write(ada, "INSERT INTO notes VALUES (2, 'eggs', 0)");
  await bob.advance(1000);
  await write(bob, "UPDATE notes SET text = 'later'");
  await bob.mend();
  const agreed = [
    [1, "later"],
    [2, "eggs"],
  ];
  await eventually(() => expect([notes(ada), notes(bob)]).toEqual([agreed, agreed]));
  expect(await receiver.status()).toMatchObject({ applied: 3, refused: 1 });
  expect(bob.query("SELECT code FROM table_refusals")).toEqual([{ code: "UNKNOWN_PUBLISHER" }]);
});
