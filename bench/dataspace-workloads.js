// Usage: dataspace-workloads.js WORKLOAD DATABASE

import assert from "node:assert/strict";
import { any, capture } from "cursor-machine";
import { formatCount, inParallel, median, timeMs, untilIdle } from "./measure.js";
import { open, report, serve } from "./workload.js";

const [FEW, MANY] = [1000, 1_000_000];
const ROUNDS = 11;
const PER_ROUND = 300;
const FILLING_LANES = 5000;
const SELECT_UNFILLED = "SELECT 1 FROM indexed_shapes WHERE filled_from > 0";

/**
 * Each of `phases` does `PER_ROUND` operations. They are timed on each body in turn, so that noise falls on both, and
 * the medians are reported.
 */
async function compare(bodies, phases) {
  const timed = Object.entries(phases).map(([what, work]) => ({ what, work, samples: bodies.map(() => []) }));
  for (let turn = 0; turn < ROUNDS; turn++) {
    for (const [index, body] of bodies.entries()) {
      for (const { work, samples } of timed) samples[index].push(await timeMs(() => work(body, turn)));
    }
  }
  for (const { what, samples } of timed) {
    const medians = samples.map((times) => (1000 * median(times)) / PER_ROUND);
    const figures = bodies.map(({ size }, index) => `${medians[index].toFixed(0)} us among ${formatCount(size)}`);
    report(`${what}: ${figures.join(", ")} (${(medians[1] / medians[0]).toFixed(2)}x)`);
  }
}

/** Jumps about the whole range, so that a large body is not read from a few warm pages. */
const scattered = (turn, index, size) => ((turn * PER_ROUND + index) * 7919) % size;

/** Each is shared by many tuples, spread over the whole range, and they single one out only together. */
const cellOf = (number, size) => {
  const side = Math.ceil(Math.sqrt(size));
  return [number % side, number % (side + 1)];
};

const tupleOf = (number, size) => [`key-${number}`, "job", ...cellOf(number, size), { owner: number }];

const PLACES = {
  "constant first": (number) => [`key-${number}`, any, any, any, any],
  "constant last, nested": (number) => [any, "job", any, any, { owner: number }],
  "two common constants": (number, size) => [any, any, ...cellOf(number, size), any],
};

const TAKER = `
  local job, any = ..., cursors.any
  local pattern = job.place == 0 and { "key-" .. job.number, any, any, any, any }
    or job.place == 1 and { any, "job", any, any, { owner = job.number } }
    or { any, any, job.cell[1], job.cell[2], any }
  while true do cursors.take(pattern) end`;

async function filled(sizes, fill, options) {
  const bodies = [];
  for (const size of sizes) {
    const machine = await open(options);
    await fill(machine, size);
    bodies.push({ machine, size });
  }
  return bodies;
}

const workloads = {
  async tuples() {
    const bodies = await filled([FEW, MANY], ({ space }, size) =>
      inParallel(size, (number) => space.out(tupleOf(number, size)), FILLING_LANES),
    );
    // The process that answers SQL starts here, outside the timings.
    await bodies[1].machine.query(SELECT_UNFILLED);
    for (const [place, patternOf] of Object.entries(PLACES)) {
      // A shape that proves costly gets an index of its own, which is built in the background.
      const { machine, size } = bodies[1];
      const firstMs = await timeMs(() => machine.space.query(patternOf(size - 1, size)));
      const settledMs = await timeMs(async () => {
        while ((await machine.query(SELECT_UNFILLED)).length > 0) await machine.runFor("1s");
      });
      report(
        `the first query, ${place}: ${firstMs.toFixed(1)} ms; its index is whole ${formatCount(settledMs)} ms later`,
      );
      await compare(bodies, {
        [`a query, ${place}`]: async ({ machine, size }, turn) => {
          for (let index = 0; index < PER_ROUND; index++) {
            const number = scattered(turn, index, size);
            const matches = await machine.space.query(patternOf(number, size));
            assert.deepEqual([matches.length, matches[0].tuple[0]], [1, `key-${number}`]);
          }
        },
      });
    }
  },

  /** Each interest is a continuation of its own. The body is worked by hand, to time the match apart from the step. */
  async interests() {
    const places = Object.keys(PLACES);
    async function fill(machine, size) {
      const program = await machine.install(TAKER);
      const argsOf = (number) => ({ number, place: number % places.length, cell: cellOf(number, size) });
      await inParallel(size, (number) => machine.spawn(program, argsOf(number)), FILLING_LANES);
      await untilIdle(machine, size);
    }
    const bodies = await filled([FEW, MANY], fill, { mode: "manual" });
    for (const [offset, place] of places.entries()) {
      const publishing =
        (lanes) =>
        ({ machine, size }, turn) =>
          inParallel(
            PER_ROUND,
            (index) => {
              // Takers that have been served once stand together at the end of their table, so each pass picks others.
              const round = lanes === 1 ? turn : ROUNDS + turn;
              const number = places.length * scattered(round, index, Math.floor(size / places.length)) + offset;
              return machine.space.out(tupleOf(number, size));
            },
            lanes,
          );
      const stepping = async ({ machine }) => assert.equal((await machine.runFor("1m")).steps, PER_ROUND);
      for (const lanes of [1, PER_ROUND]) {
        await compare(bodies, {
          [`a tuple is matched and reserved, ${lanes} a commit, ${place}`]: publishing(lanes),
          "  then its taker's step": stepping,
        });
      }
    }
    await compare(bodies, {
      "a tuple matches none": ({ machine, size }, turn) =>
        inParallel(
          PER_ROUND,
          (index) => {
            const number = scattered(turn, index, size) + 0.5;
            return machine.space.out([`key-${number}`, "job", number % 1000, -1, { owner: number }]);
          },
          PER_ROUND,
        ),
    });
  },

  async wake() {
    const count = 10_000;
    const machine = await open();
    const program = await machine.install('return cursors.interest({ "go", cursors.capture("word") }).word');
    const handles = await Promise.all(Array.from({ length: count }, () => machine.spawn(program)));
    await untilIdle(machine, count);
    const results = Promise.all(handles.map((handle) => handle.result()));
    const tookMs = await timeMs(() => Promise.all([machine.space.assert({ tuple: ["go", "now"] }), results]));
    assert.deepEqual(await results, Array(count).fill("now"));
    report(`${tookMs.toFixed(0)} ms from one assertion to the results of ${formatCount(count)} waiters`);
  },

  async renew() {
    const source = 'for n = 1, ... do cursors.assert({ "held", n }, { lease = "30s" }) end cursors.take({ "never" })';
    const bodies = [];
    for (const size of [1, 100_000]) {
      const clock = { time: Date.now(), now: () => clock.time };
      const machine = await open({ mode: "manual", clock });
      await machine.spawn(await machine.install(source), size);
      await untilIdle(machine, 1);
      bodies.push({ machine, size, clock });
    }
    await compare(bodies, {
      "renewing every assertion": async ({ machine, size, clock }) => {
        for (let index = 0; index < PER_ROUND; index++) {
          clock.time += 20_000;
          await machine.tick();
        }
        assert.equal((await machine.space.query(["held", size]))[0].leaseUntil, clock.time + 30_000);
      },
    });
    assert.equal((await bodies[1].machine.space.query(["held", capture("n")])).length, 100_000);
  },

  async map() {
    const source = `
      local items, sum = {}, 0
      for n = 1, ... do items[n] = n end
      for _, doubled in ipairs(cursors.map(items, function(n) return 2 * n end)) do sum = sum + doubled end
      return sum`;
    async function timeMapMs(count) {
      const machine = await open();
      const program = await machine.install(source);
      return timeMs(async () =>
        assert.equal(await (await machine.spawn(program, count)).result(), count * (count + 1)),
      );
    }
    await timeMapMs(10_000);
    const [shortMs, longMs] = [await timeMapMs(10_000), await timeMapMs(100_000)];
    const ratio = (longMs / shortMs).toFixed(1);
    report(`${formatCount(shortMs)} ms over 10,000 items, ${formatCount(longMs)} ms over 100,000 (${ratio}x)`);
  },
};

await serve(workloads);
