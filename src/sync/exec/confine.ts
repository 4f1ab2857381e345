// An executor checks a program's requests as it makes them. A step that another body took has had no such check here,
// so each of its requests is made again under this body's `allow`.

import { capabilityOf, isAllowed, isEffectName, parseCapability } from "../../executor/capabilities.ts";
import type { SpaceLimits } from "../../executor/limits.ts";
import type { EffectRequest, Intent, StepResult, Wait } from "../../executor/packet.ts";
import type { Interest } from "../../executor/space-packet.ts";
import { decodeContent, SpaceRequests } from "../../executor/space-requests.ts";
import { decodeValue } from "../../values/encoding.ts";
import { CursorsError } from "../../values/errors.ts";
import { readName } from "../../values/name.ts";
import { parsePattern } from "../../values/pattern.ts";
import { canonical } from "../../values/value.ts";

export class Confinement {
  readonly #job: string;
  readonly #allow: readonly string[];
  readonly #requests: SpaceRequests;

  constructor(job: string, allow: readonly string[], limits: SpaceLimits) {
    this.#job = job;
    this.#allow = allow;
    this.#requests = new SpaceRequests(limits, allow);
  }

  /** `shiftMs` turns the step's times into this body's. Throws if it asks for what it may not have here. */
  confine({ intents, outcome, wasDelivered }: StepResult, shiftMs: number): StepResult {
    return {
      intents: intents.map((intent) => this.#intent(intent)),
      outcome: outcome.kind === "waiting" ? { ...outcome, wait: this.#wait(outcome.wait, shiftMs) } : outcome,
      wasDelivered,
    };
  }

  #intent(intent: Intent): Intent {
    if (intent.kind === "observe")
      return { ...intent, interest: this.#interest({ ...intent.interest, mode: "observe" }) };
    if (intent.kind === "assert" || intent.kind === "replace") {
      const [tuple, attributes] = canonical(decodeContent(intent.publication.content), "the tuple") as never[];
      return {
        ...intent,
        publication: this.#requests.publication("assertion", tuple, attributes, intent.publication.scope),
      };
    }
    if (intent.kind !== "fork") return intent;
    if (!intent.children.every(({ id }) => id.startsWith(`${this.#job}.`)))
      throw refusal("starts a child that is not its own");
    return { ...intent, needs: intent.needs?.map(parseCapability) };
  }

  #wait(given: Wait, shiftMs: number): Wait {
    const wait =
      "until" in given && given.until !== null ? { ...given, until: Math.ceil(given.until + shiftMs) } : given;
    if ("effects" in wait) return { ...wait, effects: wait.effects.map((effect) => this.#effect(effect)) };
    if (wait.kind === "query") return { ...wait, interest: this.#interest({ ...wait.interest, mode: "query" }) };
    if (!("arms" in wait)) return wait;
    const arms = wait.arms.map((arm) => (typeof arm === "string" ? arm : this.#interest(arm, wait.request?.replyTo)));
    // The hub has had the request of an exchange since it had this step.
    return { ...wait, arms, request: undefined };
  }

  #effect(effect: EffectRequest): EffectRequest {
    const capability = capabilityOf(effect.name, decodeValue(effect.payload));
    if (!isEffectName(effect.name) || !isAllowed(this.#allow, capability))
      throw refusal(`uses ${capability}, which this body does not offer`);
    return { ...effect, capability };
  }

  #interest({ mode, scope, pattern: printed, constants }: Interest, replyTo = ""): Interest {
    const requests = this.#requests;
    const pattern = parsePattern(printed);
    const address = (): string => readName((pattern as unknown[])[0], "an address");
    let interest: Interest;
    if (mode === "exchange") interest = requests.exchange(address(), null, scope, replyTo, null).interest;
    else interest = mode === "receive" ? requests.receipt(address(), scope) : requests.interest(mode, pattern, scope);
    if (interest.constants !== constants)
      throw refusal("waits on a pattern that JSON cannot spell, such as one with bytes");
    return interest;
  }
}

function refusal(problem: string): CursorsError {
  return new CursorsError("NOT_ALLOWED", `an earlier step ${problem}`);
}
