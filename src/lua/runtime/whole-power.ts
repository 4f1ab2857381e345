/**
 * V8's `**` is often one unit off in the last place, so that `10^-5 ~= 1e-5`. For a whole exponent this works in
 * pairs of doubles, `high + low`, and rounds once, as C's `pow` does.
 */
const SPLITTER = 2 ** 27 + 1;
/** Within these, no partial product overflows or loses bits. */
const LEAST = 1e-280;
const MOST = 1e280;

export function wholePower(base: number, exponent: number): number {
  const rough = base ** exponent;
  if (!(Math.abs(rough) > LEAST && Math.abs(rough) < MOST) || exponent === 0) return rough;
  const count = Math.abs(exponent);
  let high = base;
  let low = 0;
  for (let bit = 30 - Math.clz32(count); bit >= 0; bit--) {
    let product = high * high;
    let error = productError(high, high) + 2 * high * low;
    if (((count >>> bit) & 1) === 1) {
      error = productError(product, base) + error * base;
      product *= base;
    }
    high = product + error;
    low = error - (high - product);
  }
  if (exponent > 0) return high;
  const inverse = 1 / high;
  return inverse + inverse * (1 - inverse * high - productError(inverse, high) - inverse * low);
}

/** What rounding drops from `left * right`, exactly. */
function productError(left: number, right: number): number {
  const leftHigh = left * SPLITTER - (left * SPLITTER - left);
  const rightHigh = right * SPLITTER - (right * SPLITTER - right);
  const leftLow = left - leftHigh;
  const rightLow = right - rightHigh;
  return leftHigh * rightHigh - left * right + leftHigh * rightLow + leftLow * rightHigh + leftLow * rightLow;
}
