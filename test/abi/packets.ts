import fc from "fast-check";
import { HEADER_BYTES, Offset, PacketType, Verdict, writeHeader } from "../../src/executor/header.ts";

export const viewOf = (bytes: Uint8Array) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
export const toHex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");
export const fromHex = (hex: string) => Uint8Array.from(Buffer.from(hex.replaceAll(" ", ""), "hex"));

export function encodeHeader(header): Uint8Array {
  const bytes = new Uint8Array(HEADER_BYTES);
  writeHeader(viewOf(bytes), 0, header);
  return bytes;
}

export const words = fc.integer({ min: 0, max: 2 ** 32 - 1 });
const safeFrom = (min: number, max: number) => fc.oneof(fc.integer({ min, max: 1000 }), fc.integer({ min, max }));
const shared = { key: safeFrom(1, Number.MAX_SAFE_INTEGER), epoch: words, bodyLength: fc.oneof(fc.nat(64), words) };

const tasks = fc.record({
  ...shared,
  type: fc.constant(PacketType.TASK),
  flags: fc.nat(3),
  cursor: safeFrom(0, Number.MAX_SAFE_INTEGER - 1),
});
const results = fc.record({
  ...shared,
  type: fc.constant(PacketType.RESULT),
  flags: fc.constant(Verdict.ACCEPTED),
  cursor: safeFrom(1, Number.MAX_SAFE_INTEGER),
});
const refusals = fc
  .integer({ min: Verdict.SHORT_HEADER, max: Verdict.SHORT_BODY })
  .map((flags) => ({ type: PacketType.RESULT, flags, key: 0, cursor: 0, epoch: 0, bodyLength: 0 }));

export const validHeaders = fc.oneof({ arbitrary: tasks, weight: 3 }, results, refusals);

const EDGES = [0n, 1n, 2n ** 32n - 1n, 2n ** 32n, 2n ** 53n - 2n, 2n ** 53n - 1n, 2n ** 53n, 2n ** 63n, 2n ** 64n - 1n];
const flippedBits = fc.nat(8 * HEADER_BYTES - 1).map((bit) => (bytes: Uint8Array) => {
  bytes[bit >> 3] ^= 1 << (bit & 7);
});
const edgeValues = fc.tuple(fc.constantFrom(Offset.KEY, Offset.CURSOR), fc.constantFrom(...EDGES)).map(
  ([offset, edge]) =>
    (bytes: Uint8Array) =>
      viewOf(bytes).setBigUint64(offset, edge, true),
);

/** Random bytes almost never get past the magic, so most of these are valid headers with a little damage. */
const nearlyValid = fc
  .tuple(validHeaders, fc.array(fc.oneof(flippedBits, edgeValues), { maxLength: 2 }))
  .map(([header, damages]) => {
    const bytes = encodeHeader(header);
    for (const damage of damages) damage(bytes);
    return bytes;
  });

/** A header, the length of the packet that it begins, and the length of its result's body. */
export const packets = fc.record({
  bytes: fc.oneof(
    { arbitrary: nearlyValid, weight: 9 },
    fc.uint8Array({ minLength: HEADER_BYTES, maxLength: HEADER_BYTES }),
  ),
  length: fc.oneof(fc.nat(128), words),
  resultBodyLength: words,
});
