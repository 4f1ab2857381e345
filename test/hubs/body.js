// Usage: body.js SETTINGS
// One body in a process of its own. It does what its parent asks, and notes each attempt at an effect in a file.

import { appendFileSync } from "node:fs";
import { openMachine } from "cursor-machine";

const { name, skewMs, programs, connections } = JSON.parse(process.argv[2]);

function noting(effect, answer) {
  return (payload, { id }) => {
    appendFileSync("attempts.jsonl", `${JSON.stringify({ body: name, effect, id, payload })}\n`);
    return answer(payload);
  };
}

const offers = connections.some(({ offer }) => offer !== undefined);
const nvme = (payload) => (payload.hangsOn === name ? new Promise(() => {}) : payload.block * 2);
const machine = await openMachine({
  path: `${name}.db`,
  clock: skewMs === 0 ? undefined : () => Date.now() + skewMs,
  effects: { work: noting("work", (job) => job), ...(offers ? { nvme: noting("nvme", nvme) } : {}) },
});
for (const [program, source] of Object.entries(programs)) await machine.install(source, { name: program });
const joined = new Map();
for (const { url, ...options } of connections) joined.set(options.scope, await machine.connect(url, options));

const calls = {
  id: () => machine.bodyId(),
  spawn: async (program, args, id) => void (await machine.spawn(program, args, { id })),
  result: async (id) => (await machine.get(id)).result(),
  out: (tuple, scope) => machine.space.out(tuple, { scope }),
  query: async (pattern, scope) => (await machine.space.query(pattern, { scope })).map(({ tuple }) => tuple),
  status: (scope) => joined.get(scope).status(),
  flush: (scope) => joined.get(scope).flush(),
  verify: () => machine.verify(),
};
process.on("message", ({ number, call, args }) =>
  calls[call](...args).then(
    (value) => process.send({ number, value }),
    (error) => process.send({ number, error: error.stack }),
  ),
);
process.on("disconnect", () => process.exit());
console.log("ready");
