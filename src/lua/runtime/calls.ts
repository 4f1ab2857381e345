import { ArgumentError, CALLEE, OperationError } from "./errors.ts";
import { describeType, metamethod } from "./metatables.ts";
import { meter, spend } from "./meter.ts";
import { closeOver, native } from "./native.ts";
import { raise, toLuaError } from "./unwind.ts";
import { LuaFunction, type LuaValue, listOf, type Results } from "./value.ts";

const MAX_CALL_CHAIN = 200;

/** Stands in for a table with `__call` for the length of one call. It is never saved, as it leaves no frame. */
const boundCall = native("__call", function (...args) {
  const chain = this.upvalues as [LuaFunction, ...LuaValue[]];
  return chain.length === 2
    ? chain[0].code(chain[1], ...args)
    : chain[0].code(...(chain.slice(1) as LuaValue[]), ...args);
});

/** The function to run when a value that is no function is called. */
export function callable(value: LuaValue): LuaFunction {
  const first = metamethod(value, "__call");
  const chain: LuaValue[] = first === undefined ? [value] : [first, value];
  while (!(chain[0] instanceof LuaFunction)) {
    const handler = chain.length > MAX_CALL_CHAIN ? undefined : metamethod(chain[0], "__call");
    if (handler === undefined) throw new OperationError(`attempt to call a ${describeType(chain[0])} value`, CALLEE);
    chain.unshift(handler);
  }
  spend(60 * chain.length);
  return closeOver(boundCall, chain);
}

/** Whether a tail call leaves nothing of its caller. As in Lua, a call of a native does not. */
export function replacesCaller(callee: LuaFunction): boolean {
  const target = callee.definition === boundCall.definition ? (callee.upvalues[0] as LuaFunction) : callee;
  return !target.definition.isNative;
}

/** A call whose argument count is known only at run time. The arguments are those from `first` on. */
export function spreadCall(callee: LuaFunction, args: LuaValue[], first = 0): Results {
  const count = args.length - first;
  meter.depth += count;
  spend(10 + 2 * count);
  try {
    if (count === 1) return callee.code(args[first]);
    if (count === 2) return callee.code(args[first], args[first + 1]);
    return count === 0 ? callee.code() : callee.code(...(first === 0 ? args : args.slice(first)));
  } catch (thrown) {
    if (thrown instanceof ArgumentError) thrown.argumentCount ??= count;
    throw thrown;
  }
}

/** A call from a native that can save its own frame. It never throws a Lua error: it unwinds with it. */
export function call(callee: LuaValue, args: LuaValue[], first = 0): Results {
  try {
    return spreadCall(callee instanceof LuaFunction ? callee : callable(callee), args, first);
  } catch (thrown) {
    return raiseFromCallee(thrown, callee, args.length - first);
  }
}

/** What `pcall` and `coroutine.resume` return when all went well. */
export function succeeded(results: Results): Results {
  if (!Array.isArray(results)) return [true, results];
  return results.length === 2 ? [true, results[0], results[1]] : joinValues([true], results);
}

/** Adds to `first`, which must be new. */
export function joinValues(first: LuaValue[], rest: Results): LuaValue[] {
  const others = listOf(rest);
  spend(10 + 2 * others.length);
  for (let position = 0; position < others.length; position++) first.push(others[position]);
  return first;
}

export function raiseFromCallee(thrown: unknown, callee: LuaValue, argumentCount: number): Results {
  const error = toLuaError(thrown);
  if (error instanceof OperationError) error.seal();
  if (error instanceof ArgumentError) {
    error.complete(callee instanceof LuaFunction ? callee.definition.name : "?", false, argumentCount);
  }
  return raise(error);
}
