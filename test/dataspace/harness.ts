import { any } from "../../src/index.ts";
import { testBody, turns } from "../machine/harness.ts";

/** On the first line, so that line numbers hold. */
const PRELUDE = "local C, ANY = cursors.capture, cursors.any; ";

/** Spawns a program and lets it run as far as it can. */
export async function begin(machine, source, { args, id, ...installOptions } = {}) {
  const handle = await machine.spawn(await machine.install(PRELUDE + source, installOptions), args, { id });
  await turns();
  return handle;
}

export const run = async (machine, source, options) => (await begin(machine, source, options)).result();

export async function openBody(options) {
  const body = testBody();
  return { body, machine: await body.open(options) };
}

export const tuplesOf = async (machine, pattern = any, options) =>
  (await machine.space.query(pattern, options)).map((match) => match.tuple);

/** Collects an observation in the background, as "+" or "-" and the tuple's parts. */
export function listen(space, pattern, options) {
  const heard = [];
  const observation = space.observe(pattern, options);
  const done = (async () => {
    for await (const { change, match } of observation) heard.push(`${change === "added" ? "+" : "-"}${match.tuple}`);
  })();
  done.catch(() => {});
  return Object.defineProperties(heard, { done: { value: done }, stop: { value: () => observation.return() } });
}

/**
 * Opens a machine that `crash` stops dead, as a kill would: it writes nothing more, and its proof of life is gone.
 * Its waits never settle.
 */
export async function openMortal(body, options) {
  let isDead = false;
  let closeHost = () => {};
  const timers = new Set();
  const clock = {
    now: () => body.clock.now(),
    setTimer(callback, delayMs) {
      const cancel = body.clock.setTimer(callback, delayMs);
      timers.add(cancel);
      return cancel;
    },
  };
  let connection = null;
  const machine = await body.openAndForget(
    {
      driver: (real) => (connection = real),
      host(real) {
        closeHost = () => real.close();
        return { ...real, defer: (callback) => real.defer(() => isDead || callback()) };
      },
    },
    { clock, ...options },
  );
  function crash() {
    isDead = true;
    for (const cancel of timers) cancel();
    connection.close();
    closeHost();
  }
  return Object.assign(machine, { crash });
}
