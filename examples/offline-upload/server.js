// Usage: server.js [PORT]
// Serves the page on this computer, and keeps what it uploads in .cursors/uploads/.

import { constants, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { buffer } from "node:stream/consumers";

const FOLDER = ".cursors/uploads";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

function filesOf(prefix, folder) {
  return readdirSync(folder).map((name) => [prefix + name, new URL(name, folder)]);
}

const files = new Map([
  ["/", new URL("index.html", import.meta.url)],
  ...filesOf("/", new URL(".", import.meta.url)),
  ...filesOf("/cursor-machine/", new URL(".", import.meta.resolve("cursor-machine/browser"))),
]);

/** A part may come more than once, and is then written over itself. */
async function storePart(id, offset, part) {
  const file = await open(`${FOLDER}/${id}`, constants.O_WRONLY | constants.O_CREAT);
  await file.write(part, 0, part.length, offset).finally(() => file.close());
}

async function answer(request, response) {
  const [, id, offset] = /^\/uploads\/([\w-]+)\?offset=(\d{1,9})$/.exec(request.url) ?? [];
  const file = files.get(request.url);
  if (request.method === "PUT" && id !== undefined) {
    await storePart(id, Number(offset), await buffer(request));
    response.writeHead(204).end();
  } else if (file === undefined) {
    response.writeHead(404).end();
  } else {
    // The machine's Worker needs `unsafe-eval`. The page does not.
    const policy = `default-src 'self'${request.url.endsWith("/worker.js") ? " 'unsafe-eval'" : ""}; img-src data:`;
    const type = TYPES[extname(file.pathname)] ?? "text/plain";
    response.writeHead(200, { "Content-Type": type, "Content-Security-Policy": policy }).end(readFileSync(file));
  }
}

mkdirSync(FOLDER, { recursive: true });
const server = createServer((request, response) =>
  answer(request, response).catch(() => response.writeHead(500).end()),
);
server.listen(process.argv[2] ?? 8080, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
