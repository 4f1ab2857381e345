export { openMachine } from "./hosts/node/open-on-thread.ts";
// The `openMachine` above hides the one in here. Sharing all of it keeps the build from splitting it into more files.
export * from "./index.ts";
export { connectMachine } from "./rpc/connect.ts";
export { serveMachine } from "./rpc/serve-machine.ts";
export type { Batched, Port, RemoteMachine, RemoteOptions } from "./rpc/types.ts";
