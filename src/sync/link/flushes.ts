import { lastJournalKey } from "../../dataspace/shared/journal.ts";
import type { Reader } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import type { Problem } from "../frames.ts";
import { firstQueuedKey } from "./view.ts";

interface Flush {
  through: number;
  settle(error?: unknown): void;
}

/** The callers who wait for the hub to have what had been queued when they called. */
export class Flushes {
  /** What the hub has refused since a flush last said so. */
  unreported: Problem | undefined;
  readonly #waiting = new Set<Flush>();

  add(reader: Reader, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => flush.settle(signal?.reason);
      const flush: Flush = {
        through: lastJournalKey(reader),
        settle: (error) => {
          this.#waiting.delete(flush);
          signal?.removeEventListener("abort", abort);
          if (error === undefined) resolve();
          else reject(error);
        },
      };
      signal?.addEventListener("abort", abort);
      this.#waiting.add(flush);
    });
  }

  review(reader: Reader, scope: number): void {
    if (this.#waiting.size === 0) return;
    const refused = this.unreported;
    this.unreported = undefined;
    if (refused !== undefined) this.failAll(new CursorsError(refused.code, refused.message));
    const first = firstQueuedKey(reader, scope);
    for (const flush of this.#waiting) if (flush.through < first) flush.settle();
  }

  failAll(error: CursorsError): void {
    for (const flush of this.#waiting) flush.settle(error);
  }
}
