import type { ServerResponse } from "node:http";

/** The requests that are being answered, and how the earlier ones ended. */
export class Traffic {
  readonly countByStatus = new Map<number, number>();
  isDraining = false;
  /** Each has a controller if it waits for something. */
  readonly #open = new Map<ServerResponse, AbortController | undefined>();
  #onIdle: (() => void) | undefined;

  get openCount(): number {
    return this.#open.size;
  }

  add(response: ServerResponse): void {
    this.#open.set(response, undefined);
    response.once("close", () => {
      this.#open.get(response)?.abort();
      this.#open.delete(response);
      const status = response.statusCode;
      if (response.headersSent) this.countByStatus.set(status, (this.countByStatus.get(status) ?? 0) + 1);
      if (this.#open.size === 0) this.#onIdle?.();
    });
  }

  /** Is aborted when the client goes, or the server drains. */
  patienceOf(response: ServerResponse): AbortSignal {
    if (this.isDraining || !this.#open.has(response)) return AbortSignal.abort();
    const controller = new AbortController();
    this.#open.set(response, controller);
    return controller.signal;
  }

  /** Ends every wait. Resolves when all requests have been answered, or after `graceMs`. */
  async drain(graceMs: number): Promise<void> {
    this.isDraining = true;
    for (const controller of this.#open.values()) controller?.abort();
    if (this.#open.size === 0) return;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      timer = setTimeout(resolve, graceMs);
    });
    clearTimeout(timer);
  }
}
