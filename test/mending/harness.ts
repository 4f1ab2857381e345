import { PermanentError } from "../../src/index.ts";
import { failureOf, start, testBody, turns } from "../machine/harness.ts";

/** Applies edits, given in pairs, each of which must find its text. */
export function edit(source, ...pairs) {
  let text = source;
  for (let index = 0; index < pairs.length; index += 2) {
    if (!text.includes(pairs[index])) throw new Error(`the source has no ${pairs[index]}`);
    text = text.replace(pairs[index], () => pairs[index + 1]);
  }
  return text;
}

/** A machine whose effects echo their payloads and are listed in `calls`. Those named in `broken` give up. */
export async function workshop(options = {}) {
  const body = testBody();
  const calls = [];
  const broken = new Set();
  function echo(payload, { name, id }) {
    calls.push({ name, payload, id });
    if (broken.has(name) || payload === "bad") throw new PermanentError(`${name} is down`);
    return payload;
  }
  const effects = { charge: echo, ship: echo, refund: echo, note: echo, ...options.effects };
  const machine = await body.open({ workers: 1, ...options, effects });
  return {
    ...body,
    machine,
    calls,
    broken,
    names: () => calls.map(({ name }) => name),
    /** Runs a program until it can do no more. */
    async run(source, args, spawnOptions) {
      const handle = await start(machine, source, args, spawnOptions);
      await turns(30);
      return handle;
    },
    async fail(source, args) {
      const handle = await start(machine, source, args);
      await failureOf(handle.result());
      return handle;
    },
  };
}

export const kindsOf = async (handle) => (await handle.history()).map(({ kind }) => kind);
