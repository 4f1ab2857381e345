import type { Session } from "../session.ts";

/** Passes come ten times within the retention, but no more or less often than this. */
const SHORTEST_GAP_MS = 1000;
const LONGEST_GAP_MS = 3_600_000;
/** A pass reads every old row that must stay, so it rests in proportion. */
const REST_PER_WORK = 4;

/** Prunes from now on. Gives what stops it. */
export function keepPruning(session: Session, retentionMs: number): () => void {
  const { clock } = session.body;
  const gapMs = Math.min(Math.max(retentionMs / 10, SHORTEST_GAP_MS), LONGEST_GAP_MS);
  let cancel = clock.setTimer(pass, SHORTEST_GAP_MS);

  async function pass(): Promise<void> {
    const startedAt = clock.now();
    // A fault of storage has been reported to everyone who waits, and the next pass starts afresh.
    await import("./prune.ts").then(({ prune }) => prune(session, retentionMs, false)).catch(() => {});
    const restMs = Math.min(REST_PER_WORK * (clock.now() - startedAt), LONGEST_GAP_MS);
    if (!session.isClosing) cancel = clock.setTimer(pass, Math.ceil(Math.max(gapMs, restMs)));
  }

  return () => cancel();
}
