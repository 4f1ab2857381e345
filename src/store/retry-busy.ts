import { isBusy } from "./storage-error.ts";

const RETRY_MS = 10;

/** Tries again while another connection holds the lock, without holding up the event loop in between. */
export async function retryWhileBusy<Result>(patienceMs: number, attempt: () => Result): Promise<Result> {
  const giveUpAt = performance.now() + patienceMs;
  for (;;) {
    try {
      return attempt();
    } catch (thrown) {
      if (!isBusy(thrown) || performance.now() >= giveUpAt) throw thrown;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
