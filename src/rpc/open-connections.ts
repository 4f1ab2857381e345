// The client's open connections. Each is kept, since its caller need not keep it, and its call's position tells a new
// server whether to open it again.

import type { Call } from "./client.ts";
import { unpack } from "./pack.ts";
import type { Request } from "./protocol.ts";

export type ConnectionPosition = "open" | "closed";

export class OpenConnections {
  readonly #byScope = new Map<unknown, { call: Call; proxy: object }>();

  /** It has replaced any other to its scope. */
  noteOpened(call: Call, proxy: object): void {
    const [, [, given]] = unpack<Request>(call.request);
    // In a batch, the scope may be an earlier call's answer.
    const scope = (given?.[1] as { scope?: unknown } | undefined)?.scope ?? call;
    const replaced = this.#byScope.get(scope);
    if (replaced !== undefined) this.noteClosed(replaced.call);
    call.position = "open" satisfies ConnectionPosition;
    this.#byScope.set(scope, { call, proxy });
  }

  noteClosed(call: Call): void {
    for (const [scope, open] of this.#byScope) {
      if (open.call !== call) continue;
      call.position = "closed" satisfies ConnectionPosition;
      this.#byScope.delete(scope);
    }
  }
}
