import { byteAt } from "../syntax/characters.ts";

/** V8 hashes a string longer than this by its length alone, so a `Map` of many such takes quadratic time. */
const MAX_HASHED_LENGTH = 16_383;
const RECENT_COUNT = 8;

interface Entry {
  readonly text: string;
  readonly number: number;
}

/** Numbers the long strings of a chain, so that each is stored once. */
export class LongStrings {
  readonly #byText = new Map<string, number>();
  readonly #byHash = new Map<number, Entry>();
  /** Spares a step the hashing of a huge string that it merely still holds. */
  readonly #recentByLength = new Map<number, Entry[]>();
  #count = 0;

  /** The string's number if it has one. Otherwise it takes the next, and must be written. */
  findOrAdd(text: string): number | undefined {
    const known =
      text.length > MAX_HASHED_LENGTH
        ? this.#recentByLength.get(text.length)?.find((entry) => entry.text === text)
        : undefined;
    if (known !== undefined) return known.number;
    const number = this.#number(text);
    if (number < this.#count) return number;
    this.#count++;
    return undefined;
  }

  /** For a string that was written, whether or not an equal one was before. */
  add(text: string): void {
    this.#number(text);
    this.#count++;
  }

  #number(text: string): number {
    if (text.length <= MAX_HASHED_LENGTH) {
      const number = this.#byText.get(text) ?? this.#count;
      this.#byText.set(text, number);
      return number;
    }
    const hash = hashOf(text);
    const hashed = this.#byHash.get(hash);
    const entry = hashed?.text === text ? hashed : { text, number: this.#count };
    this.#byHash.set(hash, entry);
    this.#recentByLength.set(
      text.length,
      [entry, ...(this.#recentByLength.get(text.length) ?? [])].slice(0, RECENT_COUNT),
    );
    return entry.number;
  }
}

function hashOf(text: string): number {
  const { length } = text;
  let hash = length;
  for (let index = 0; index < length; index++) hash = Math.imul(hash ^ byteAt(text, index), 0x01000193);
  return hash;
}
