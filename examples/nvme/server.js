// Usage: server.js [PORT]
// A body with a disk, which the page can bring into the scope and send away. It keeps notes in .cursors/nvme/notes/.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { openMachine } from "cursor-machine";
import { createToken } from "cursor-machine/hub";
import { findHub } from "../common/hub.js";
import { readPort, serveSite } from "../common/site.js";

const FOLDER = ".cursors/nvme/notes";
const scope = "nvme";
const port = readPort(8084);
const hub = await findHub(".cursors/nvme/hub.db", port);

/** A file is named after its content, so a repeated attempt does no harm, and no caller chooses a path. */
async function nvme(content) {
  const file = `${FOLDER}/${createHash("sha256").update(content).digest("hex").slice(0, 16)}.txt`;
  await writeFile(file, content, { flush: true });
  return { file };
}

mkdirSync(FOLDER, { recursive: true });
const machine = await openMachine({ path: ".cursors/nvme/body.db", effects: { nvme } });
// No code travels. This body goes on only with programs that it has installed itself.
await machine.install(readFileSync(new URL("keep-note.lua", import.meta.url)), { name: "keep-note" });
let connection;

async function answer({ method, url }) {
  switch (`${method} ${url}`) {
    case "GET /invitation": {
      const token = createToken(hub.token, { scope, rights: ["exec"], ttl: "1h" });
      return { hub: hub.url, scope, token, server: await machine.bodyId(), isThere: connection !== undefined };
    }
    case "PUT /disk":
      connection = await machine.connect(hub.url, { scope, token: hub.token, offer: ["nvme"] });
      return {};
    case "DELETE /disk":
      await connection?.close();
      connection = undefined;
      return {};
  }
}

await serveSite({ folder: new URL(".", import.meta.url), port, hub: hub.url, answer });
