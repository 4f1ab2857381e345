import { meter } from "./meter.ts";
import type { Shape } from "./shape.ts";

const CACHED_SHAPES = 16;

/** A field's name, with its slot in the shapes met lately. All sites of a program that use the name share it. */
export class FieldName {
  readonly name: string;
  /** Pairs of a shape's id and the slot. */
  readonly #cache: number[] = Array.from({ length: 2 * CACHED_SHAPES }, () => 0);

  constructor(name: string) {
    this.name = name;
  }

  slotIn(shape: Shape): number {
    const entry = (shape.id & (CACHED_SHAPES - 1)) << 1;
    return this.#cache[entry] === shape.id ? this.#cache[entry + 1] : this.#find(shape);
  }

  #find(shape: Shape): number {
    const id = shape.cacheId();
    const entry = (id & (CACHED_SHAPES - 1)) << 1;
    meter.fuel -= 20;
    this.#cache[entry] = id;
    this.#cache[entry + 1] = shape.slotOf(this.name);
    return this.#cache[entry + 1];
  }
}
