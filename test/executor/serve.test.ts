import { expect, test } from "vitest";
import { createServer } from "../../src/executor/serve.ts";
import { decodeAnswers, encodeTasks } from "../../src/executor/wire.ts";
import { prepareProgram } from "../../src/machine/programs.ts";
import { DEFAULT_LIMITS } from "../../src/scheduler/limits.ts";
import { decodeValue } from "../../src/values/encoding.ts";

const START = { kind: "start", answer: { args: null } };
const CHECKPOINT = { kind: "checkpoint", answer: null };

function serverOf(source) {
  const serve = createServer({ limits: { ...DEFAULT_LIMITS, fuel: 1e15 }, crowding: 1 });
  const base = { key: 1, id: "a", family: "a", seed: 1, program: 1, cursor: 0, epoch: 1, delivery: START };
  const { ir } = prepareProgram(source, {});
  const run = (tasks, now) =>
    decodeAnswers(serve({ tasks: encodeTasks(tasks.map((task) => ({ ...base, ...task }))), now }));
  return { ir, run };
}

test("a state is resumed only under the lease that follows the one which made it", () => {
  const { ir, run } = serverOf("local began = cursors.now() cursors.checkpoint() return began");
  const lastEpoch = 2 ** 32 - 1;
  const [{ header, body }] = run([{ ir, epoch: lastEpoch }], 111);
  expect([header.key, header.cursor, header.epoch, body.result.outcome.kind]).toEqual([1, 1, lastEpoch, "waiting"]);
  const next = { cursor: 1, delivery: CHECKPOINT };
  expect(run([{ ...next, epoch: lastEpoch + 2 }])[0].body.result).toBe("lacking");
  expect(decodeValue(run([{ ...next, epoch: lastEpoch + 1 }])[0].body.result.outcome.value)).toBe(111);
});

test("a task without its program is answered as lacking", () => {
  expect(serverOf("return 1").run([{}])[0].body.result).toBe("lacking");
});

test("a batch abandons a long step, and leaves the rest unanswered", () => {
  const { ir, run } = serverOf("while true do end");
  expect(run([{ ir }, { key: 2 }]).map(({ body }) => body.result)).toEqual(["overran"]);
});

test("a batch that is cut short is refused whole", () => {
  const tasks = encodeTasks([{ key: 1, cursor: 0, epoch: 1, delivery: START }]).slice(0, -1);
  expect(() => createServer({ limits: DEFAULT_LIMITS })({ tasks })).toThrow("verdict 9");
});
