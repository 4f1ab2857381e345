// Usage: server.js [PORT]
// A watch party of many bodies: this one runs the projector, and each guest's tab is another.

import { readFileSync } from "node:fs";
import { openMachine } from "cursor-machine";
import { createToken } from "cursor-machine/hub";
import { findHub } from "../common/hub.js";
import { readPort, serveSite } from "../common/site.js";

const party = { scope: "watch-party", room: "den", lease: "3s" };
const { scope } = party;
const port = readPort(8082);
const hub = await findHub(".cursors/watch-party/hub.db", port);

const machine = await openMachine({ path: ".cursors/watch-party/body.db" });
await machine.connect(hub.url, { scope, token: hub.token });
const program = await machine.install(readFileSync(new URL("projector.lua", import.meta.url)), { name: "projector" });
// After a restart this is the same continuation, at the same minute.
await machine.spawn(program, { ...party, name: "projector" }, { id: "projector" });

/** The hub's own token stays here. A guest's is for one scope and one evening, and cannot take the projector's mail. */
function invite({ url }) {
  if (url !== "/invitation") return undefined;
  return { party, hub: hub.url, token: createToken(hub.token, { scope, rights: ["read", "assert"], ttl: "6h" }) };
}

await serveSite({ folder: new URL(".", import.meta.url), port, hub: hub.url, answer: invite });
