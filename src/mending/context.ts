import type { Body } from "../scheduler/body.ts";
import type { Position } from "../store/continuations.ts";
import { sql } from "../store/sql.ts";
import { States } from "./states.ts";

export interface PastChild {
  key: number;
  id: string;
  parent: number;
  fork: number | null;
  status: string;
  head: number;
  cause: number;
}

const selectFamily = sql<[family: string], PastChild>(`
  SELECT c.key, c.id, h.parent, h.fork, c.status, c.head, c.cause
  FROM continuations c CROSS JOIN children h ON h.child = c.key WHERE c.family = ? ORDER BY c.key`);

/** What one transaction of an upgrade, a retry or a fork works with. */
export class Context {
  readonly body: Body;
  readonly states: States;
  readonly #families = new Map<string, Map<number, PastChild[]>>();

  constructor(body: Body, states: States = new States(body.programs)) {
    this.body = body;
    this.states = states;
  }

  /** As they stood when first asked for. Settled children are indexed only by family, so a family is read once. */
  childrenOf({ key, family }: Position): readonly PastChild[] {
    let byParent = this.#families.get(family);
    if (byParent === undefined) {
      byParent = new Map();
      for (const child of this.body.store.use(selectFamily).all(family)) {
        const siblings = byParent.get(child.parent) ?? [];
        byParent.set(child.parent, siblings);
        siblings.push(child);
      }
      this.#families.set(family, byParent);
    }
    return byParent.get(key) ?? [];
  }
}
