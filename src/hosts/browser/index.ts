export * from "../../machine/exports.ts";
export { connectMachine } from "../../rpc/connect.ts";
export type { Batched, Port, RemoteMachine, RemoteOptions } from "../../rpc/types.ts";
export { type BrowserMachine, openMachine } from "./open-machine.ts";
export type { BrowserOptions, Storage } from "./options.ts";
