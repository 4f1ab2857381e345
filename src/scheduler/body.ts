import type { Outbox } from "../outbox/outbox.ts";
import type { Grants } from "../store/grants.ts";
import type { Programs } from "../store/programs.ts";
import type { Store } from "../store/store.ts";
import type { Clock } from "./clock.ts";
import type { Host } from "./host.ts";
import type { Limits } from "./limits.ts";

/** The parts that transitions share. */
export interface Body {
  readonly store: Store;
  readonly programs: Programs;
  readonly grants: Grants;
  readonly outbox: Outbox;
  readonly host: Host;
  readonly clock: Clock;
  readonly limits: Limits;
}
