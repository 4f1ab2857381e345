// The entry point `cursor-machine/testing`.

export * from "../../machine/exports.ts";
export { inTurn } from "./mocks.ts";
export { openTestMachine } from "./test-machine.ts";
export type * from "./types.ts";
