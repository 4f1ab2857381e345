// An observer of every item leaves, misses a few, and comes back.

import { formatFigure } from "../durable-figures.ts";
import { formatCount, median, timeMs } from "../measure.js";
import { callEach } from "./bodies.ts";
import { startRelay } from "./relay.ts";
import { type HubKind, Stage } from "./stage.ts";

const SIZES = [1000, 100_000];
const MISSED = 100;
const JOURNAL_LENGTH = 2000;
const ROUNDS = 3;

export async function* catchUp(kind: HubKind): AsyncIterable<string> {
  const scope = "catch-up";
  await using stage = await Stage.open(kind, { limits: { journalLength: JOURNAL_LENGTH } });
  const relay = await startRelay(stage);
  const [publisher, observer] = await Promise.all([stage.members(scope), stage.members(scope, { url: relay.url })]);
  await observer.call("follow", scope);
  let stored = 0;

  async function publish(count: number): Promise<void> {
    await publisher.call("publish", { scope, count, from: stored });
    await publisher.call("flush", scope);
    stored += count;
  }

  /** Endings that the observer has no interest in push its mark out of the journal. */
  async function overflowJournal(): Promise<void> {
    await publisher.call("assertItems", { scope, from: 0, count: JOURNAL_LENGTH, kind: "other" });
    await publisher.call("flush", scope);
    for (const command of ["replaceItems", "retractItems"]) {
      await publisher.call(command, { from: JOURNAL_LENGTH, kind: "other" });
      await publisher.call("flush", scope);
    }
  }

  for (const size of SIZES) {
    await publish(size - stored);
    await observer.call("untilFollowing", stored);
    const newcomer = await stage.bodies();
    const joinMs = await timeMs(() => newcomer.call("join", scope));
    yield `a new body that asks for nothing joins ${formatCount(size)}: ${formatFigure(joinMs)} ms`;
    for (const way of ["the journal", "ranges"]) {
      const [times, sizes]: number[][] = [[], []];
      while (times.length < (way === "ranges" ? 1 : ROUNDS)) {
        await callEach([publisher, observer], "settle", scope);
        await observer.call("leave", scope);
        await publish(MISSED);
        if (way === "ranges") await overflowJournal();
        relay.bytes = 0;
        times.push(
          await timeMs(() => observer.call("join", scope).then(() => observer.call("untilFollowing", stored))),
        );
        sizes.push(relay.bytes);
      }
      const cost = `${formatFigure(median(times))} ms, ${formatFigure(median(sizes) / 1000)} KB`;
      yield `${MISSED} missed among ${formatCount(size)}, by ${way}: ${cost}`;
    }
  }
}
