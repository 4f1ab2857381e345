import { BUILT_IN_EFFECTS, covers, overlaps, parseCapability } from "../executor/capabilities.ts";
import type { WaitingFor } from "../index.ts";
import { CommandError } from "./errors.ts";
import { quoteWord } from "./format.ts";

/** What `--effects` and `--grant` supply. A library user can grant later; a command would wait for ever. */
export class Provisions {
  readonly #handled: readonly string[];
  readonly #granted: readonly string[];

  constructor(handled: readonly string[], granted: readonly string[]) {
    this.#handled = handled;
    this.#granted = granted.map(parseCapability);
  }

  /** Whether some grant could let an effect through that nothing here would run. */
  get hasBareGrant(): boolean {
    return this.#granted.some((grant) => !isBuiltIn(grant) && !this.#handled.includes(grant));
  }

  /** Throws unless the flags meet every need. */
  requireNeeds(needs: readonly string[]): void {
    const supplied = [...this.#handled, ...this.#granted];
    const missing = needs.filter((need) => !supplied.some((grant) => overlaps(grant, need)));
    if (missing.length > 0) throw notGranted(missing, "");
  }

  /** Throws if the wait cannot end under these flags. */
  requireProgress(waitingFor: WaitingFor | undefined, resumeCommand: string): void {
    const then = `\n  the run is saved; add that to: ${resumeCommand}`;
    if (waitingFor?.kind === "grant") throw notGranted(waitingFor.capabilities, then);
    if (waitingFor?.kind !== "effects") return;
    // An effect that is granted in the database may be another process's to handle.
    const unhandled = waitingFor.names.find((name) => {
      return !isBuiltIn(name) && !this.#handled.includes(name) && this.#granted.some((grant) => covers(grant, name));
    });
    if (unhandled === undefined) return;
    throw new CommandError("NO_HANDLER", `the effect ${unhandled} is granted, but nothing handles it`, {
      hint: `give --effects a module that exports its handler${then}`,
    });
  }
}

function isBuiltIn(capability: string): boolean {
  return [...BUILT_IN_EFFECTS.keys()].some((effect) => covers(effect, capability));
}

function notGranted(missing: readonly string[], then: string): CommandError {
  const flags = missing.filter(isBuiltIn).map((capability) => {
    const whole = /^(\w+):?$/.exec(capability)?.[1];
    if (whole === undefined) return `--grant ${quoteWord(capability)}`;
    return `--grant ${whole}:${BUILT_IN_EFFECTS.get(whole)} (or --grant ${whole}, for all)`;
  });
  const custom = missing.filter((capability) => !isBuiltIn(capability));
  if (custom.length > 0)
    flags.push(
      `--effects MODULE, with a handler for ${custom.join(", ")} (a handler needs no --grant; a need that is no effect does)`,
    );
  return new CommandError("NOT_GRANTED", `the program needs a grant of ${missing.join(", ")}`, {
    hint: `give ${flags.join(" and ")}${then}`,
  });
}
