/** Each promise in a chain takes a microtask. This many with nothing new means that the chains have run out. */
const QUIET_MICROTASKS = 8;

/** Hands on together what is added in one burst. It waits for no timer or task, so nothing else runs first. */
export class Gatherer<Item> {
  readonly #deliver: (items: Item[]) => void;
  #items: Item[] = [];

  constructor(deliver: (items: Item[]) => void) {
    this.#deliver = deliver;
  }

  add(item: Item): void {
    if (this.#items.push(item) === 1) void this.#flushWhenQuiet(this.#items);
  }

  flush(): void {
    const items = this.#items;
    this.#items = [];
    if (items.length > 0) this.#deliver(items);
  }

  async #flushWhenQuiet(items: Item[]): Promise<void> {
    for (let seen = 0; seen < items.length; ) {
      seen = items.length;
      for (let count = 0; count < QUIET_MICROTASKS; count++) await undefined;
    }
    if (items === this.#items) this.flush();
  }
}
