// The limits that both ends of the protocol must agree on.

import { UNIT_BYTES, UNIT_RECORDS } from "../dataspace/shared/journal.ts";

export const PROTOCOL_VERSION = 1;

/** A batch ends here, unless that would cut a unit in two. */
export const BATCH_RECORDS = 256;
export const BATCH_BYTES = 256 * 2 ** 10;
export const MAX_BATCH_RECORDS = BATCH_RECORDS + UNIT_RECORDS;

/** With its other columns, it fits the 2 MB row of a Durable Object. */
export const RECORD_BYTES = 1_500_000;
export const FRAME_BYTES = UNIT_BYTES + 4 * 2 ** 20;
/** The most that a hub reads from a body that it has not admitted. */
export const HELLO_BYTES = 8192;

/** The shape and the constants of one ask, together. */
export const ASK_CHARACTERS = 2 ** 18;
export const ASKS_PER_FRAME = 1024;
export const MAX_RANGES = 1024;

/** How much news a hub sends before it must hear that the body has stored some. */
export const NEWS_WINDOW_BYTES = 2 ** 19;
/** How far a body runs ahead of the hub's receipts. */
export const SEND_WINDOW_FRAMES = 8;
export const SEND_WINDOW_BYTES = 2 ** 20;

/** A body beats three times within a lease, and no faster than this allows. */
export const LEAST_SILENCE_MS = 1000;
export const MOST_SILENCE_MS = 15_000;

/** Text messages. A Durable Object answers the first without waking; the second has a hub end the leases that have run out. */
export const PING = "ping";
export const PONG = "pong";
export const LOOK = "look";
