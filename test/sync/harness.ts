// Bodies and a hub in this process, over real sockets, each on a clock that the test moves.

import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { startHub } from "../../src/hub.ts";
import { ManualClock, testBody } from "../machine/harness.ts";
import { folderWith } from "../support/folder.ts";
import { tap } from "./tap.ts";

export { tap };

export const TOKEN = "the-token-of-the-owner";
export const scope = "party";

/** Waits for what is on its way over a socket. */
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 2 });

export const tuplesOf = (matches) => matches.map(({ tuple }) => tuple);

/** A hub that can be stopped, and started again at the same address. */
export async function testHub(options = {}) {
  const path = join(folderWith(), "hub.db");
  const clock = new ManualClock();
  const errors = [];
  const start = (more) =>
    startHub({ path, token: TOKEN, port: 0, clock, onError: (error) => errors.push(error), ...options, ...more });
  let running = await start();
  const { url } = running;
  onTestFinished(async () => {
    await running.close();
    expect(errors).toEqual([]);
    expect(clock.timers.size, "timers left at the hub").toBe(0);
  });
  return {
    url,
    path,
    clock,
    errors,
    stop: () => running.close(),
    async restart(more) {
      await running.close();
      running = await start({ port: Number(new URL(url).port), ...more });
    },
  };
}

/** A body that has joined the scope through a line of its own, which the test can cut and mend. A null token is none. */
export async function member(hub, { token = TOKEN, offer, ...options } = {}) {
  const line = await tap(hub.url);
  const body = testBody();
  const joined = {
    ...body,
    line,
    state: async () => (await joined.connection.status()).state,
    /** `token` is kept for later joins. */
    async join({ token: another, ...more } = {}) {
      token = another ?? token;
      joined.machine = await body.open({ ...options, ...more });
      joined.space = joined.machine.space;
      joined.id = await joined.machine.bodyId();
      joined.connection = await joined.machine.connect(line.url, { scope, token: token ?? undefined, offer });
    },
    async cut() {
      line.cut();
      await eventually(() => expect(body.query("SELECT lost_at FROM shared_scopes")[0].lost_at).not.toBeNull());
    },
    /** Moves the clock as far as the next try at connecting, if one is waited for. */
    async retry() {
      const { retryAt } = await joined.connection.status();
      if (retryAt !== undefined) body.clock.advance(Math.max(0, retryAt - body.clock.time));
    },
    async mend() {
      line.isCut = false;
      await eventually(async () => {
        await joined.retry();
        expect(await joined.state()).toBe("online");
      });
    },
    async run(source, args, spawning) {
      return joined.machine.spawn(await joined.machine.install(source), args, spawning);
    },
    /** Resolves once the hub has all that the body has asked and sent, and the body has all that was sent to it. */
    async settle() {
      await joined.connection.flush();
      await joined.space.query(["nothing"], { scope });
    },
    /** What it holds of the scope, without asking the hub. */
    view: () =>
      body
        .query("SELECT tuple FROM cursor_tuples WHERE status = 'live' AND scope = ? ORDER BY name", scope)
        .map(({ tuple }) => JSON.parse(tuple)),
  };
  await joined.join();
  return joined;
}
