/**
 * Keeps what was lately used, within a total weight. There are two generations, and the older is dropped whole when
 * the newer has filled half the room: a hit costs one lookup, and eviction costs nothing per entry.
 */
export class RecentCache<Key, Item> {
  readonly #capacity: number;
  readonly #weigh: (item: Item) => number;
  #newer = new Map<Key, Item>();
  #older = new Map<Key, Item>();
  #newerWeight = 0;

  /** An item's weight must not change while it is held. */
  constructor(capacity: number, weigh: (item: Item) => number = () => 1) {
    this.#capacity = capacity;
    this.#weigh = weigh;
  }

  get size(): number {
    return this.#newer.size + this.#older.size;
  }

  /** Does not count as a use. */
  peek(key: Key): Item | undefined {
    return this.#newer.get(key) ?? this.#older.get(key);
  }

  get(key: Key): Item | undefined {
    const item = this.peek(key);
    if (item !== undefined && !this.#newer.has(key)) this.set(key, item);
    return item;
  }

  set(key: Key, item: Item): void {
    this.delete(key);
    if (this.#capacity === 0) return;
    if (this.#newerWeight * 2 >= this.#capacity) {
      this.#older = this.#newer;
      this.#newer = new Map();
      this.#newerWeight = 0;
    }
    this.#newer.set(key, item);
    this.#newerWeight += this.#weigh(item);
  }

  delete(key: Key): void {
    const item = this.#newer.get(key);
    if (item === undefined) {
      this.#older.delete(key);
    } else {
      this.#newer.delete(key);
      this.#newerWeight -= this.#weigh(item);
    }
  }

  clear(): void {
    this.#newer.clear();
    this.#older.clear();
    this.#newerWeight = 0;
  }
}
