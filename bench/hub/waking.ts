// From one body's assertion to the handler that a waiting program on another body calls next.

import assert from "node:assert/strict";
import { formatFigure } from "../durable-figures.ts";
import { median, sleep, timeMs } from "../measure.js";
import { type Bodies, callEach } from "./bodies.ts";
import { readMeter } from "./meter.ts";
import { type HubKind, Stage } from "./stage.ts";

/** Lets the waiting program store its handler's answer and come to its next wait. */
const PAUSE_MS = 2;
/** workerd evicts an object after ten seconds without an event. */
const HIBERNATION_MS = 11_000;

async function timeWakeMs(signaller: Bodies, waiters: Bodies[], scope: string, round: number): Promise<number> {
  const word = `${scope} ${round}`;
  await callEach(waiters, "expectWake", word);
  const [startMs, ...endsMs] = await Promise.all([
    signaller.momentOf("signal", scope, round, word),
    ...waiters.map((bodies) => bodies.momentOf("outcome")),
  ]);
  return Math.max(...endsMs) - startMs;
}

/** The first fifth of the rounds warms up, and is left out. */
export async function timeWakes(signaller: Bodies, waiters: Bodies[], scope: string, count: number): Promise<string> {
  await callEach(waiters, "startWaiters", scope);
  const times: number[] = [];
  for (let round = 0; round < 1.25 * count; round++) {
    await sleep(PAUSE_MS);
    await callEach(waiters, "settle", scope);
    times.push(await timeWakeMs(signaller, waiters, scope, round));
  }
  return describeTimes(times.slice(-count));
}

function describeTimes(times: number[]): string {
  const tailMs = times.toSorted((left, right) => left - right)[Math.ceil(0.99 * times.length) - 1];
  const tail = times.length < 100 ? "at worst" : "p99";
  return `p50 ${formatFigure(median(times))} ms, ${tail} ${formatFigure(tailMs)} ms, of ${times.length}`;
}

export async function* wake(kind: HubKind): AsyncIterable<string> {
  await using stage = await Stage.open(kind);
  const [signaller, waiter] = await Promise.all([stage.members("wake"), stage.members("wake")]);
  yield await timeWakes(signaller, [waiter], "wake", 300);
}

/** Each sample needs an object that has hibernated, so each has a scope of its own. */
export async function* hibernation(kind: HubKind): AsyncIterable<string> {
  await using stage = await Stage.open(kind, { isMetered: true });
  const [signaller, waiter] = await Promise.all([stage.bodies(), stage.bodies()]);
  const scopes = Array.from({ length: 20 }, (_, index) => `asleep-${index}`);
  for (const scope of scopes) {
    await callEach([signaller, waiter], "join", scope);
    await waiter.call("startWaiters", scope);
    await waiter.call("settle", scope);
  }
  await sleep(HIBERNATION_MS);
  const times: number[] = [];
  for (const scope of scopes) {
    times.push(await timeWakeMs(signaller, [waiter], scope, 0));
    assert.equal((await readMeter(stage, scope)).constructions, 2, "the object had hibernated");
  }
  yield describeTimes(times);
}

export async function* crowd(kind: HubKind): AsyncIterable<string> {
  const [scope, processes, count] = ["crowd", 4, 50];
  await using stage = await Stage.open(kind);
  const signaller = await stage.members(scope);
  const waiters = await Promise.all(Array.from({ length: processes }, () => stage.bodies({ count })));
  const joinMs = await timeMs(() => callEach(waiters, "join", scope));
  yield `${processes * count} bodies in ${processes} processes connect at once in ${formatFigure(joinMs)} ms`;
  yield `one assertion wakes the last of them: ${await timeWakes(signaller, waiters, scope, 8)}`;
}
