// What is the Worker's own: its settings, and the limits of a Durable Object's storage.

import { any, openMachine } from "cursor-machine";
import { createToken, manageScope } from "cursor-machine/hub";
import { expect, onTestFinished, test } from "vitest";
import { startWorkerd } from "../../scripts/workerd.ts";
import { folderWith } from "../support/folder.ts";
import { admitted } from "../sync/raw.ts";
import { eventually } from "./bodies.ts";
import { launchHub, TOKEN } from "./hubs.ts";

const scope = "party";

async function joined(hub, token = TOKEN) {
  const machine = await openMachine({ path: ":memory:" });
  onTestFinished(() => machine.close({ grace: 0 }));
  return { space: machine.space, connection: await machine.connect(hub.url, { scope, token }) };
}

test.each([
  [{}, /has no token yet/],
  [{ token: TOKEN, limits: { bodys: 1 } }, /has no limit "bodys"/],
])("a Worker with the settings %j says what is wrong with them", async (settings, problem) => {
  const { miniflare } = await startWorkerd({ folder: folderWith(), ...settings });
  onTestFinished(() => miniflare.dispose());
  const response = await miniflare.dispatchFetch("http://hub/?scope=party", { headers: { upgrade: "websocket" } });
  expect([response.status, await response.text()]).toEqual([503, expect.stringMatching(problem)]);
});

test("an object takes the largest tuple and the longest life, obeys orders, and makes room when it is full", async () => {
  const hub = await launchHub("workerd", { limits: { storageBytes: 3_000_000 } });
  const token = createToken(TOKEN, { scope, rights: ["read", "assert", "take"] });
  const [ada, bob] = [await joined(hub), await joined(hub, token)];
  const large = ["large", "x".repeat(2 ** 20 - 20)];
  for (let round = 0; round < 5; round++) {
    await ada.space.out(large, { scope, ttl: "365000d" });
    expect((await bob.space.take(["large", any], { scope })).tuple).toEqual(large);
    await bob.connection.flush();
  }
  const odd = await admitted(hub);
  const most = Number.MAX_SAFE_INTEGER;
  await odd.send({ now: -most, batch: odd.batch([odd.publish(["odd"], { at: most, expiresAt: most })]) });
  expect((await bob.space.take(["odd"], { scope })).tuple).toEqual(["odd"]);

  await manageScope(hub.url, { scope, token: TOKEN, revoke: token });
  await eventually(async () => expect((await bob.connection.status()).state).toBe("refused"));
  expect(hub.errors()).toEqual([]);
});
