export { backup, openMachine } from "./hosts/node/open-machine.ts";
export * from "./machine/exports.ts";
export { check } from "./machine/programs.ts";
