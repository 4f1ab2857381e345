// Usage: serve-child.js DATABASE
// A server in a process of its own, so that its clients do not share its thread.

import { once } from "node:events";

// A literal name would have the type check parse the minified bundle, whose line breaks it does not always accept.
const ENTRY = "cursor-machine/server";
const { startServer } = await import(ENTRY);

const { url, token, machine, close } = await startServer({
  path: process.argv[2],
  port: 0,
  effects: { double: (number) => 2 * number },
});
await machine.install('return cursors.effect("double", ...)', { name: "double" });
process.send({ url, token });
await once(process, "disconnect");
await close();
