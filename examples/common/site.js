// The web server of the examples that run in a browser. It answers only on this computer.

import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";

const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".wasm": "application/wasm" };
/** Another site could point a name of its own at this computer, and then read the answers. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

function filesOf(prefix, folder) {
  return readdirSync(folder).map((name) => [prefix + name, new URL(name, folder)]);
}

export function readPort(usual) {
  const [, , given = String(usual)] = process.argv;
  if (/^\d+$/.test(given) && Number(given) < 65535) return Number(given);
  throw new Error(`the port must be a number below 65535, and not ${JSON.stringify(given)}`);
}

/**
 * Serves the files of `folder` and the library, and prints the address. `answer` is given every other request, and
 * returns what to send as JSON, or nothing if there is no such thing.
 */
export async function serveSite({ folder, port, hub, answer }) {
  const files = new Map([
    ["/", new URL("index.html", folder)],
    ...filesOf("/", folder),
    ...filesOf("/common/", new URL(".", import.meta.url)),
    ...filesOf("/cursor-machine/", new URL(".", import.meta.resolve("cursor-machine/browser"))),
  ]);
  // It is the machine's Worker that compiles Lua and speaks to the hub. The page needs neither.
  const hubOrigin = hub === undefined ? "" : new URL(hub).origin.replace(/^http/, "ws");
  const workerPolicy = `default-src 'self' 'unsafe-eval'; connect-src 'self' ${hubOrigin}`;

  async function respond(request, response) {
    if (!OWN_HOST.test(request.headers.host)) return response.writeHead(403).end();
    const [path] = request.url.split("?");
    const file = files.get(path);
    if (file === undefined) {
      const value = await answer(request);
      const headers = { "Content-Type": "application/json", "Cache-Control": "no-store" };
      return response.writeHead(value === undefined ? 404 : 200, headers).end(JSON.stringify(value));
    }
    const content = readFileSync(file);
    const policy = path.endsWith("/worker.js") ? workerPolicy : "default-src 'self'; img-src data:";
    const type = TYPES[extname(file.pathname)] ?? "text/plain";
    return response.writeHead(200, { "Content-Type": type, "Content-Security-Policy": policy }).end(content);
  }

  const server = createServer((request, response) =>
    respond(request, response).catch((error) => {
      console.error(error.message);
      response.writeHead(500).end();
    }),
  );
  await once(server.listen(port, "127.0.0.1"), "listening");
  console.log(`http://127.0.0.1:${server.address().port}/`);
}
