// What every entry point exports, beside its own `openMachine`.

export { CompileError } from "../lua/syntax/diagnostic.ts";
export type { EffectContext, EffectErrorOptions, EffectHandler } from "../outbox/handler.ts";
export { EffectError, PermanentError } from "../outbox/handler.ts";
export { CursorsError } from "../values/errors.ts";
export { any, capture } from "../values/pattern.ts";
export type { Value } from "../values/value.ts";
export { ContinuationError } from "./continuation-error.ts";
export { type TransactionalWork, transactional } from "./transactional.ts";
export type * from "./types.ts";
