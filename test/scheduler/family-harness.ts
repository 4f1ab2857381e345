import { start, testBody } from "../machine/harness.ts";

export const GUARD = `local function guard(name)
  return setmetatable({}, {__close = function() cursors.checkpoint() print(name) end})
end\n`;

export const familyLines = async (handle) => (await handle.logs({ family: true })).map(({ message }) => message);
export const statuses = (body) =>
  body.query("SELECT status FROM continuations ORDER BY key").map(({ status }) => status);

/** With no warm states, so that every step is restored from what was stored. */
export async function open(options = {}) {
  const body = testBody();
  return { body, machine: await body.open({ limits: { warmBytes: 0 }, ...options }) };
}

export async function resultOf(source, options) {
  const { machine } = await open(options);
  return (await start(machine, source)).result();
}
