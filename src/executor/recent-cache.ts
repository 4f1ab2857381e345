interface Entry<Item> {
  item: Item | undefined;
  weight: number;
}

/**
 * Keeps what was lately used, within a total weight. There are two generations, and the older is dropped whole when
 * the newer has filled half the room: a hit costs one lookup, and eviction costs nothing per entry.
 *
 * Entries are changed in place and emptied when deleted. Otherwise the tables that a busy Map outgrows would keep
 * every item alive until a full collection.
 */
export class RecentCache<Key, Item> {
  readonly #capacity: number;
  #newer = new Map<Key, Entry<Item>>();
  #older = new Map<Key, Entry<Item>>();
  #newerWeight = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get size(): number {
    return this.#newer.size + this.#older.size;
  }

  /** Does not count as a use. */
  peek(key: Key): Item | undefined {
    return (this.#newer.get(key) ?? this.#older.get(key))?.item;
  }

  get(key: Key): Item | undefined {
    const aged = this.#older.get(key);
    if (aged !== undefined) this.set(key, aged.item as Item, aged.weight);
    return this.peek(key);
  }

  set(key: Key, item: Item, weight = 1): void {
    if (this.#capacity === 0) return;
    if (this.#newerWeight * 2 >= this.#capacity) {
      this.#older = this.#newer;
      this.#newer = new Map();
      this.#newerWeight = 0;
    }
    const entry = this.#newer.get(key);
    this.#newerWeight += weight - (entry?.weight ?? 0);
    if (entry === undefined) {
      this.#older.delete(key);
      this.#newer.set(key, { item, weight });
    } else {
      entry.item = item;
      entry.weight = weight;
    }
  }

  delete(key: Key): void {
    this.#older.delete(key);
    const entry = this.#newer.get(key);
    if (entry === undefined) return;
    this.#newer.delete(key);
    this.#newerWeight -= entry.weight;
    entry.item = undefined;
  }

  clear(): void {
    this.#newer.clear();
    this.#older.clear();
    this.#newerWeight = 0;
  }
}
