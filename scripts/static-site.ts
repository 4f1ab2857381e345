import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

/** The headers that the storage "opfs" needs. */
export const ISOLATED = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

const TYPES: Record<string, string> = {
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
  ".html": "text/html",
};

export interface Site {
  /** The folder that serves each beginning of a path. The first that fits is used. */
  folders?: Record<string, string>;
  /** Contents, or a function that answers, by path. */
  files?: Record<string, string | Uint8Array | ((request: IncomingMessage, response: ServerResponse) => void)>;
  headers?(path: string): Record<string, string>;
}

/** A static server on loopback, for the tests and the benchmark. */
export async function serveSite(site: Site): Promise<{ origin: string; stop(): Promise<unknown> }> {
  const { folders = {}, files = {}, headers } = site;
  const server = createServer(async (request, response) => {
    const path = new URL(request.url ?? "", "http://localhost").pathname.replace(/\/$/, "/index.html");
    const [prefix, folder] = Object.entries(folders).find(([each]) => path.startsWith(each)) ?? [];
    const content =
      files[path] ?? (folder && (await readFile(join(folder, path.slice(prefix?.length))).catch(() => {})));
    if (typeof content === "function") return content(request, response);
    const type = TYPES[extname(path)] ?? "text/plain";
    response.writeHead(content === undefined ? 404 : 200, { "Content-Type": type, ...headers?.(path) }).end(content);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}
