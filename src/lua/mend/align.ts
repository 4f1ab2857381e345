/**
 * Lines up the statements of two versions of a function. Any one best alignment would be a guess, so a statement has a
 * partner only if every best alignment gives it the same one.
 */

export interface Alignable {
  /** Equal for statements that are written alike. */
  readonly text: string;
  /** Equal for statements of which one may be an edit of the other. */
  readonly identity: string;
}

export const GONE = -1;
export const AMBIGUOUS = -2;

/** Two edits explain as much as one statement left alone, so where both readings are possible neither wins. */
const UNCHANGED_SCORE = 2;
const EDITED_SCORE = 1;
const MAX_CELLS = 25_000_000;

/** For each of `before`: its index in `after`, or `GONE`, or `AMBIGUOUS`. Nothing if they are too long to compare. */
export function align(before: readonly Alignable[], after: readonly Alignable[]): number[] | undefined {
  if (before.length === after.length && before.every(({ text }, index) => text === after[index].text))
    return before.map((_, index) => index);
  const width = after.length + 1;
  if (width * (before.length + 1) > MAX_CELLS) return undefined;
  const scoreOf = (row: number, column: number): number => {
    if (before[row].identity !== after[column].identity) return Number.NEGATIVE_INFINITY;
    return before[row].text === after[column].text ? UNCHANGED_SCORE : EDITED_SCORE;
  };

  // The best score of what is left from each pair of positions on.
  const ahead = new Uint16Array(width * (before.length + 1));
  for (let row = before.length - 1; row >= 0; row--) {
    for (let column = after.length - 1; column >= 0; column--) {
      const cell = row * width + column;
      ahead[cell] = Math.max(ahead[cell + 1], ahead[cell + width], ahead[cell + width + 1] + scoreOf(row, column));
    }
  }

  let behind = new Uint16Array(width);
  return before.map((_, row) => {
    const next = new Uint16Array(width);
    const below = (row + 1) * width;
    const partners: number[] = [];
    let mayBeDropped = false;
    for (let column = 0; column < width; column++) {
      mayBeDropped ||= behind[column] + ahead[below + column] === ahead[0];
      if (column === after.length) break;
      const paired = behind[column] + scoreOf(row, column);
      if (paired + ahead[below + column + 1] === ahead[0]) partners.push(column);
      next[column + 1] = Math.max(next[column], behind[column + 1], paired);
    }
    behind = next;
    if (partners.length === 0) return GONE;
    return partners.length === 1 && !mayBeDropped ? partners[0] : AMBIGUOUS;
  });
}
