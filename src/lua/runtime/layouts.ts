/**
 * V8 takes a field for constant, or for a small integer, until it sees otherwise, and then discards all the code that
 * it has optimised on that belief. Changing each such field once, before anything runs, spares every program that.
 */
import { LuaCoroutine } from "./coroutine.ts";
import { Frame } from "./frame.ts";
import { meter, spend, stopMeter } from "./meter.ts";
import { Shape } from "./shape.ts";
import { LuaTable } from "./table.ts";
import { isPauseDue, MAX_DEPTH_WORDS } from "./unwind.ts";
import { Cell, LuaFloat, LuaFunction } from "./value.ts";
import { vm } from "./vm.ts";

const REHEARSALS = 100;

export function settleLayouts(callee: LuaFunction): void {
  stopMeter();
  const shape = new Shape([undefined], false);
  const closure = new LuaFunction(callee.code, callee.definition, []);
  const samples = [new LuaTable(), new Cell(0), new Frame(callee, 0, []), new LuaCoroutine(), closure, shape, vm];
  for (const sample of samples as object[] as Record<string, unknown>[]) {
    for (const [field, value] of Object.entries(sample)) {
      if (typeof value === "number") sample[field] = value + 1;
      else sample[field] = value instanceof Shape ? shape : [];
      sample[field] = value;
    }
  }
  for (const anything of [new Cell(0), new Cell("")]) anything.set(0.5);
  // A boxed float then holds a small value in place, where a field of doubles would take a second box.
  Object.assign(new LuaFloat(0), { value: undefined });
  vm.yielded = 0;
  vm.yielded = undefined;
  // The same goes for a call that it has never seen made.
  for (let left = REHEARSALS; left > 0; left--) {
    isPauseDue(MAX_DEPTH_WORDS + 1);
    spend(meter.fuel + 1);
  }
  stopMeter();
}
