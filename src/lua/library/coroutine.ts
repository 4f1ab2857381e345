import { LuaCoroutine } from "../runtime/coroutine.ts";
import { LuaError, libraryError } from "../runtime/errors.ts";
import { closeOver, type LibraryModule, native, natives } from "../runtime/native.ts";
import { closeCoroutine, newCoroutine, resume } from "../runtime/resume.ts";
import { UNWIND } from "../runtime/unwind.ts";
import { type LuaValue, NO_VALUES, resultsOf } from "../runtime/value.ts";
import { vm } from "../runtime/vm.ts";
import { checkFunction, wrongType } from "./arguments.ts";

const wrapped = native("coroutine.wrap:resume", function (...args) {
  return resume(this.upvalues[0] as LuaCoroutine, args.length === 0 ? NO_VALUES : resultsOf(args), true);
});

function checkCoroutine(value: LuaValue): LuaCoroutine {
  if (value instanceof LuaCoroutine) return value;
  throw wrongType(value, 1, "thread");
}

function mayYield(coroutine: LuaCoroutine): boolean {
  return coroutine !== vm.world.root && (coroutine !== vm.current || coroutine.barrierCount === vm.barrierCount);
}

export const coroutineModule: LibraryModule = {
  name: "coroutine",
  internals: [wrapped],
  fields: natives("coroutine", {
    close(value) {
      const coroutine = checkCoroutine(value);
      const { status, failure } = coroutine;
      if (status === "running" || status === "normal") throw libraryError(`cannot close a ${status} coroutine`);
      return closeCoroutine(coroutine, failure && new LuaError(failure[0], 0), "return");
    },
    create: (body) => newCoroutine(checkFunction(body, 1)),
    isyieldable: (...args) => mayYield(args.length === 0 ? vm.current : checkCoroutine(args[0])),
    resume: (coroutine, ...args) => resume(checkCoroutine(coroutine), resultsOf(args), false),
    running: () => [vm.current, vm.current === vm.world.root],
    status: (coroutine) => checkCoroutine(coroutine).status,
    wrap: (body) => closeOver(wrapped, [newCoroutine(checkFunction(body, 1))]),
    yield(...args) {
      if (vm.current === vm.world.root) throw new LuaError("attempt to yield from outside a coroutine", 0);
      if (!mayYield(vm.current)) throw new LuaError("attempt to yield across a C-call boundary", 0);
      vm.signal = "yield";
      vm.yielded = resultsOf(args);
      return UNWIND;
    },
  }),
};
