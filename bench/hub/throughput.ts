// How many records, takes and execs pass through one hub.

import assert from "node:assert/strict";
import { formatFigure } from "../durable-figures.ts";
import { formatCount, median, timeMs } from "../measure.js";
import { type Bodies, callEach } from "./bodies.ts";
import { type HubKind, Stage } from "./stage.ts";

interface Stream {
  scope: string;
  count: number;
  bytes?: number;
  isLua?: boolean;
}

const WARM_UP = 3000;
const STREAMS = [
  { count: 5000, bytes: 0, isLua: false },
  { count: 50_000, bytes: 0, isLua: false },
  { count: 5000, bytes: 0, isLua: true },
  { count: 50_000, bytes: 0, isLua: true },
  { count: 300, bytes: 10_000, isLua: false },
  { count: 3000, bytes: 10_000, isLua: false },
  { count: 3000, bytes: 10_000, isLua: true },
];

const rateOf = (count: number, ms: number): string => `${formatCount((1000 * count) / ms)} a second`;

/** From before the first is published until the observer has stored and been handed the last. */
export async function timeStream(publisher: Bodies, observer: Bodies, stream: Stream): Promise<string> {
  await callEach([publisher, observer], "join", stream.scope);
  await observer.call("observe", stream);
  const [startMs, endMs] = await Promise.all([publisher.momentOf("publish", stream), observer.momentOf("outcome")]);
  await callEach([publisher, observer], "settle", stream.scope);
  await callEach([publisher, observer], "leave", stream.scope);
  return rateOf(stream.count, endMs - startMs);
}

export async function* records(kind: HubKind): AsyncIterable<string> {
  await using stage = await Stage.open(kind);
  const [publisher, observer] = await Promise.all([stage.bodies(), stage.bodies()]);
  for (const isLua of [false, true])
    await timeStream(publisher, observer, { scope: `warm-${isLua}`, count: WARM_UP, isLua });
  for (const [index, stream] of STREAMS.entries()) {
    const rate = await timeStream(publisher, observer, { ...stream, scope: `stream-${index}` });
    const size = stream.bytes > 0 ? `${stream.bytes / 1000} KB` : "small";
    yield `${formatCount(stream.count)} ${size} tuples, from ${stream.isLua ? "Lua" : "the library"}: ${rate}`;
  }
}

export async function* takes(kind: HubKind): AsyncIterable<string> {
  await using stage = await Stage.open(kind);
  const [publisher, ...others] = await Promise.all([stage.bodies(), stage.bodies(), stage.bodies()]);

  /** The takers are waiting when the tuples begin to be published. */
  async function timeTakes(scope: string, count: number, bodies: Bodies[], takersEach: number): Promise<string> {
    const takers = bodies.length * takersEach;
    await callEach([publisher, ...bodies], "join", scope);
    await callEach(bodies, "startTakers", scope, takersEach);
    const startMs = await publisher.momentOf("publish", { scope, count });
    await publisher.call("publish", { scope, count: takers, from: -takers });
    const taken = (await callEach<number[]>(bodies, "outcome")).flat();
    const rate = rateOf(count, performance.now() - startMs);
    assert.deepEqual(
      taken.sort((left, right) => left - right),
      [...Array(count).keys()],
    );
    return rate;
  }

  await timeTakes("warm", 1000, others, 8);
  yield `one taker: ${await timeTakes("one", 500, others.slice(1), 1)}`;
  yield `128 takers on two bodies: ${await timeTakes("many", 5000, others, 64)}`;
}

export async function* exec(kind: HubKind): AsyncIterable<string> {
  const [scope, steps, many] = ["exec", 50, 500];
  await using stage = await Stage.open(kind);
  const [origin] = await Promise.all([stage.members(scope), stage.members(scope, { offer: ["increment"] })]);
  const place = (job: object): Promise<number[]> => origin.call("place", { scope, lanes: 1, ...job });
  await place({ count: 100, steps: 3, lanes: 8 });
  const roundTripMs = median(await place({ count: 100, steps: 0 }));
  yield `a round trip with no effect: ${formatFigure(roundTripMs)} ms`;
  const longMs = median(await place({ count: 7, steps }));
  yield `each effect step of a placed exec: ${formatFigure((longMs - roundTripMs) / steps)} ms`;
  yield `round trips, 64 in flight: ${rateOf(many, await timeMs(() => place({ count: many, steps: 0, lanes: 64 })))}`;
}
