import { Frame } from "../runtime/frame.ts";
import { Cell, type LuaValue } from "../runtime/value.ts";
import type { Heap } from "../state/heap.ts";
import { runningChain } from "../state/inspect.ts";
import { allHoldings, framesOf, isClosure, localsOf, reachableIn, upvaluesOf } from "./holders.ts";
import type { Version } from "./version.ts";

/** Sets the variable that an inspection shows under a name. False if there is none. */
export function editLocal(heap: Heap, version: Version, name: string, value: LuaValue): boolean {
  const stack = runningChain(heap.root).reverse().flatMap(framesOf);
  const shown = stack
    .flatMap((frame) =>
      isClosure(frame.callee) ? [...upvaluesOf(frame.callee, version), ...localsOf(frame, version)].reverse() : [],
    )
    .find(({ local }) => local.name === name);
  if (shown === undefined || name === "_ENV" || name === "...") return false;
  const slot = shown.slots[shown.index];
  if (slot instanceof Cell) {
    slot.set(value);
    return true;
  }
  const holdings = allHoldings(reachableIn(heap), version).filter(({ local }) => local === shown.local);
  const copies = holdings.some(({ holder }) => isClosure(holder)) ? holdings : [shown];
  const isOneVariable =
    version.isSingle(shown) ||
    (copies.filter(({ holder }) => holder instanceof Frame).length <= 1 &&
      copies.every(({ holder, slots, index }) => {
        return Object.is(slots[index], slot) && stack.some((frame) => frame === holder || frame.callee === holder);
      }));
  if (!isOneVariable) {
    const reason = `\`${name}\` cannot be edited: functions hold copies of it, which may come from other calls or turns`;
    throw version.mismatch(reason, shown.owner);
  }
  for (const { slots, index } of copies) slots[index] = value;
  return true;
}
