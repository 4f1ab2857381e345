import { constantsOf, type Shape } from "../../values/shape.ts";
import type { Value } from "../../values/value.ts";
import type { Asking } from "./patterns.ts";

/** Finds the asks that a tuple matches, with one probe for each shape. Each set is in the order of adding. */
export class AskIndex<Held extends Asking> {
  readonly #shapes = new Map<string, { parsed: Shape; byConstants: Map<string, Set<Held>> }>();

  get isEmpty(): boolean {
    return this.#shapes.size === 0;
  }

  add(ask: Held): void {
    const group = this.#shapes.get(ask.shape) ?? { parsed: ask.parsed, byConstants: new Map() };
    this.#shapes.set(ask.shape, group);
    group.byConstants.set(ask.constants, (group.byConstants.get(ask.constants) ?? new Set()).add(ask));
  }

  delete(ask: Held): void {
    const byConstants = this.#shapes.get(ask.shape)?.byConstants;
    const asks = byConstants?.get(ask.constants);
    if (byConstants === undefined || !asks?.delete(ask) || asks.size > 0) return;
    byConstants.delete(ask.constants);
    if (byConstants.size === 0) this.#shapes.delete(ask.shape);
  }

  matching(tuple: Value): Set<Held>[] {
    const found: Set<Held>[] = [];
    for (const { parsed, byConstants } of this.#shapes.values()) {
      const constants = constantsOf(parsed, tuple);
      const asks = constants === undefined ? undefined : byConstants.get(constants);
      if (asks !== undefined) found.push(asks);
    }
    return found;
  }
}
