export { openMachine } from "./hosts/node/open-on-thread.ts";
export * from "./machine/exports.ts";
export { connectMachine } from "./rpc/connect.ts";
export { serveMachine } from "./rpc/serve-machine.ts";
export type { Batched, Port, RemoteMachine, RemoteOptions } from "./rpc/types.ts";
