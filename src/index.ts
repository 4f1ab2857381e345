export { openMachine } from "./hosts/node/open-machine.ts";
export { CompileError } from "./lua/index.ts";
export { ContinuationError } from "./machine/continuation-error.ts";
export { check } from "./machine/programs.ts";
export type * from "./machine/types.ts";
export type { EffectContext, EffectErrorOptions, EffectHandler } from "./outbox/handler.ts";
export { EffectError, PermanentError } from "./outbox/handler.ts";
export { CursorsError } from "./values/errors.ts";
export type { Value } from "./values/value.ts";
