import { decodeValue, encodeValue } from "../../src/values/encoding.ts";

/**
 * Two ends that carry bytes, as a socket would. `deliver` decides when a message arrives. After `cut`, nothing does,
 * and neither end is told.
 */
export function portPair(deliver = queueMicrotask) {
  let isCut = false;
  const ends = [0, 1].map((index) =>
    Object.assign(new EventTarget(), {
      sent: 0,
      close() {},
      postMessage(message) {
        const bytes = encodeValue(message);
        ends[index].sent++;
        deliver(
          () => isCut || ends[1 - index].dispatchEvent(new MessageEvent("message", { data: decodeValue(bytes) })),
        );
      },
    }),
  );
  return {
    near: ends[0],
    far: ends[1],
    cut() {
      isCut = true;
    },
  };
}
