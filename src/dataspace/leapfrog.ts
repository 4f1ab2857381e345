/**
 * The keys that every term has, in order. The terms take turns to leap to the first key that the others have not ruled
 * out, so the rarest sets the pace. `onMiss` is called for each key that some had and another lacked.
 */
export function* leapfrog(
  terms: readonly number[],
  seek: (term: number, from: number) => number | undefined,
  onMiss: () => void,
): Generator<number, undefined> {
  let candidate = 0;
  let agreed = 0;
  for (let turn = 0; ; turn = (turn + 1) % terms.length) {
    const key = seek(terms[turn], candidate);
    if (key === undefined) return;
    if (key !== candidate && agreed > 0) onMiss();
    agreed = key === candidate ? agreed + 1 : 1;
    candidate = key;
    if (agreed < terms.length) continue;
    yield key;
    candidate++;
    agreed = 0;
  }
}
