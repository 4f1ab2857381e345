import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { Clock, StateEvent, WatchEvent } from "../../machine/types.ts";
import { printJson } from "../../values/json.ts";
import type { Value } from "../../values/value.ts";
import { errorReply, PLAIN_DATA } from "./replies.ts";

/** Proxies close a connection that has been silent for a minute or so. */
const KEEP_ALIVE_MS = 15_000;

export interface StreamOptions {
  signal: AbortSignal;
  clock: Clock;
  onError(error: unknown): void;
}

/** JSON has no line breaks, so no text of a program can begin an event. A line's id is what a reader resumes from. */
function printEvent(event: WatchEvent | StateEvent): string {
  const id = event.type === "log" ? `id: ${event.sequence}\n` : "";
  return `event: ${event.type}\n${id}data: ${printJson(event as unknown as Value)}\n\n`;
}

/** Writes server-sent events, no faster than they are read. Never rejects. */
export async function streamEvents(
  response: ServerResponse,
  events: AsyncIterable<WatchEvent | StateEvent>,
  { signal, clock, onError }: StreamOptions,
): Promise<void> {
  response.writeHead(200, { ...PLAIN_DATA, "content-type": "text/event-stream", "x-accel-buffering": "no" });
  let stopKeepingAlive = clock.setTimer(keepAlive, KEEP_ALIVE_MS);
  function keepAlive(): void {
    response.write(":\n\n");
    stopKeepingAlive = clock.setTimer(keepAlive, KEEP_ALIVE_MS);
  }
  try {
    for await (const event of events) if (!response.write(printEvent(event))) await once(response, "drain", { signal });
  } catch (thrown) {
    if (!signal.aborted) response.write(`event: error\ndata: ${errorReply(thrown, onError).body}\n`);
  } finally {
    stopKeepingAlive();
    response.end();
  }
}
