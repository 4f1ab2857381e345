/** Loops. Each takes the JS label that `break` leaves, and a function that emits its body. */
import type { GenericForStatement, NumericForStatement } from "../compiler/ir.ts";
import { Kind } from "../interpreter/profile.ts";
import { IPAIRS_NEXT, NEXT } from "../runtime/loops.ts";
import { siteAt } from "../runtime/site.ts";
import { assignAll, emitCall } from "./calls.ts";
import type { Context } from "./context.ts";
import { assign, box, convert, narrow } from "./convert.ts";
import { ANY, INT32, int, isDouble, isWithin, TABLE, typed, typeOfKinds, type Value } from "./types.ts";

export interface Loop {
  readonly label: string;
  /** Whether the code is entered at its point or inside it. */
  readonly isSought: boolean;
  emitBody(): void;
}

/** Pauses at a point if that is due. The test is a call that always runs, so V8 is never surprised by it. */
export function emitPause(context: Context, point: number, depth: string, isSought = false): void {
  context.exitBy("save", context.flow.resumePcs[point], point);
  context.at(siteAt(context.ir.points[point - 1].line));
  context.exitIf(`isPauseDue(${depth})${isSought ? `&&!${context.local("isSeeking")}` : ""}`);
}

/**
 * A JS loop whose every turn begins at `point`. It leaves the inner loop to take more fuel, and comes back in at the
 * same turn: a call inside, however rare, would make V8 keep the loop's variables in memory.
 */
export function emitLoop(context: Context, loop: Loop, point: number, test = "", next = ""): void {
  const { label, isSought } = loop;
  const fuel = context.flow.fuelAt(point);
  const isEntry = context.entry === point;
  context.emit(`${label}:if(${test || "true"}){meter.fuel-=${fuel};for(;;){`);
  emitPause(context, point, "0", isSought);
  context.emit(`${isEntry ? "isSeeking=false;" : ""}do{`);
  loop.emitBody();
  context.emit(`${next}${test === "" ? "" : `if(!(${test}))break ${label};`}}while((meter.fuel-=${fuel})>=0)}}`);
}

/** Whether a loop has only counted in small integers. The variables of any other keep the ordinary form. */
export function isCounted(context: Context, loop: NumericForStatement): boolean {
  const [counter, limit, step] = [loop.counter, loop.limit, loop.step].map((index) =>
    context.untyped.has(index) ? ANY : typeOfKinds(context.profile.variables[index]),
  );
  return counter === INT32 && step === INT32 && isDouble(limit) && context.maySpeculateAt(context.flow.pcOf(loop));
}

export function emitNumericFor(context: Context, statement: NumericForStatement, loop: Loop): void {
  const { point } = statement;
  const [counter, limit, step] = [statement.counter, statement.limit, statement.step].map((index) =>
    context.variable(index),
  );
  const [i, end, by] = [counter.code, limit.code, step.code];
  const operands = `${i},${end},${by}`;
  context.emit(loop.isSought ? `if(!${context.local("isSeeking")}){` : "{");
  context.begin(context.flow.pcOf(statement));
  if (!isCounted(context, statement)) {
    context.at(siteAt(statement.line));
    context.emit(`${context.local("r")}=prepareFor(${operands});${i}=r[0];${end}=r[1];${by}=r[2]}`);
    emitLoop(context, loop, point, `forContinues(${operands})`, `${i}=forNext(${operands});`);
    return;
  }
  const stepKinds = context.profile.variables[statement.step];
  const [up, down] = [`${i}<=${end}`, `${i}>=${end}`];
  const signs = { [Kind.SMALL]: [`${by}>0`, up], [Kind.NEGATIVE]: [`${by}<0`, down] };
  const [isAsSeen, test] = signs[stepKinds as keyof typeof signs] ?? [`${by}!==0`, `${by}>0?${up}:${down}`];
  if (step.min !== step.max) context.guard(isAsSeen);
  context.emit("}");
  // A frame that is resumed has not passed that guard.
  if (loop.isSought && step.min !== step.max) context.entryGuards.push(isAsSeen);
  const emitBody = (): void => {
    if (!isWithin(limit, INT32)) {
      context.exitBy("retry", context.flow.resumePcs[point]);
      context.guard(`(${i}|0)===${i}${loop.isSought ? "||isSeeking" : ""}`);
    }
    loop.emitBody();
  };
  emitLoop(context, { ...loop, emitBody }, point, test, `${i}+=${by};`);
}

/**
 * `next` and the iterator of `ipairs` are run in place. A traversal keeps its position in the table beside the control
 * value; the position is not saved, but found again from that value.
 */
export function emitGenericFor(context: Context, statement: GenericForStatement, loop: Loop): void {
  const { call } = statement;
  const pc = context.flow.pcOf(call);
  const [iterator, state, control] = [statement.iterator, statement.state, statement.control].map((index) =>
    context.variable(index),
  );
  const into = call.into as number[];
  const targets = into.map((index) => context.variable(index));
  const definition = context.profile.of(call).callee;
  const mayInline = context.maySpeculateAt(pc) && context.entry !== call.point && state.tag === "table";
  const inlined = [NEXT, IPAIRS_NEXT].find((native) => mayInline && native.definition === definition);
  const position = inlined === NEXT ? context.local(`position${loop.label}`) : "";

  const emitInPlace = (): void => {
    context.begin(pc);
    context.guard(`${iterator.code}===${context.constant(inlined)}`);
    const values =
      inlined === NEXT
        ? nextEntry(context, statement, position, loop.label)
        : nextElement(context, statement, loop.label);
    // The control variable is live, so it goes last.
    const key = convert(context, values[0], control);
    assignAll(
      context,
      targets,
      values,
      into.map((index) => context.profile.variables[index]),
    );
    assign(context, control, key);
  };
  const emitByCall = (): void => {
    emitCall(context, call, loop.label);
    context.exitBy("retry", context.flow.resumePcs[call.point] + 1);
    assign(context, control, targets[0]);
  };
  const emitBody = (): void => {
    const isSkipped = loop.isSought && context.entry > call.point;
    context.emit(isSkipped ? "if(!isSeeking){" : "{");
    if (inlined === undefined) emitByCall();
    else emitInPlace();
    context.emit("}");
    loop.emitBody();
  };
  if (position !== "") context.emit(`${position}=NO_POSITION;`);
  emitLoop(context, { ...loop, emitBody }, statement.point);
}

function nextEntry(
  context: Context,
  { state, control, call }: GenericForStatement,
  position: string,
  label: string,
): Value[] {
  const table = context.variable(state).code;
  context.at(siteAt(context.ir.points[call.point - 1].line));
  context.emit(`if(${position}===NO_POSITION){`);
  context.emit(`${position}=${table}.positionOf(${box(context, context.variable(control))})}`);
  context.emit(`if((${position}=${table}.advance(${position}))===0)break ${label};`);
  return ["keyAt", "valueAt"]
    .slice(0, call.into.length)
    .map((method) => context.compute(ANY, `${table}.${method}(${position})`));
}

function nextElement(context: Context, { state, control }: GenericForStatement, label: string): Value[] {
  const table = convert(context, context.variable(state), TABLE).code;
  const last = narrow(context, convert(context, context.variable(control), INT32), int(0, INT32.max - 1));
  const key = context.compute(int(1, INT32.max), `${last.code}+1`);
  const value = context.keep(`${key.code}<${table}.array.length?${table}.array[${key.code}]:undefined`);
  context.emit(`if(${value}===undefined){`);
  context.guard(`${table}.metatable===undefined||peek(${table},${key.code})===undefined`);
  // No index up to the array part's length is a key of the shape.
  context.guard(`${key.code}<=${table}.array.length`);
  context.emit(`break ${label}}`);
  return [key, typed(ANY, value)];
}
