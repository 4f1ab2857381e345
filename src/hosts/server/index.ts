// The entry point `cursor-machine/server`.

export type { ServerOptions } from "./options.ts";
export { type RunningServer, startServer } from "./server.ts";
