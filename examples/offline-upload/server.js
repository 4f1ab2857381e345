// Usage: server.js [PORT]
// Serves the page on this computer, and keeps what it uploads in .cursors/uploads/.

import { constants, mkdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { readPort, serveSite } from "../common/site.js";

const FOLDER = ".cursors/uploads";

/** A part may come more than once, and is then written over itself. */
async function storePart(request) {
  const [, id, offset] = /^\/uploads\/([\w-]+)\?offset=(\d{1,9})$/.exec(request.url) ?? [];
  if (request.method !== "PUT" || id === undefined) return undefined;
  const part = await buffer(request);
  const file = await open(`${FOLDER}/${id}`, constants.O_WRONLY | constants.O_CREAT);
  await file.write(part, 0, part.length, Number(offset)).finally(() => file.close());
  return { stored: part.length };
}

mkdirSync(FOLDER, { recursive: true });
await serveSite({ folder: new URL(".", import.meta.url), port: readPort(8080), answer: storePart });
