/** Calls, and what becomes of their results, which are in `r`. */
import type { CallStatement, ValueList } from "../compiler/ir.ts";
import { Kind } from "../interpreter/profile.ts";
import type { Prototype } from "../runtime/prototype.ts";
import { siteOf } from "../runtime/site.ts";
import type { Operand } from "./arithmetic.ts";
import type { Context } from "./context.ts";
import { assign, box, convert } from "./convert.ts";
import { emitOrdinary, emitValue } from "./expressions.ts";
import { INTRINSICS } from "./intrinsics.ts";
import { exactly } from "./operators.ts";
import { ANY, NIL, typed, typeOfKinds, type Value } from "./types.ts";

/**
 * Gives whether the code may go on after the call: one that has only ever waited is taken to wait again.
 * An iterator's call has the label of the loop that a nil ends.
 */
export function emitCall(context: Context, statement: CallStatement, loopLabel?: string): boolean {
  const pc = context.flow.pcOf(statement);
  const { kinds, hasSuspended } = context.profile.of(statement);
  if (context.entry !== statement.point) {
    context.begin(pc);
    const value = emitInvocation(context, statement, loopLabel === undefined);
    if (value === undefined) takeResults(context, statement, kinds, loopLabel);
    else takeValue(context, statement, value, kinds);
    return kinds !== 0 || !hasSuspended;
  }
  emitResumable(context, () => {
    context.begin(pc);
    if (context.hasRun(pc)) emitInvocation(context, statement, false);
    else context.exit();
  });
  takeResults(context, statement, Kind.LIST, loopLabel);
  return true;
}

/** At the point where the code is entered, `r` comes from its input the first time. */
export function emitResumable(context: Context, invoke: () => void): void {
  context.emit(`if(${context.local("isSeeking")}){isSeeking=false;${context.local("r")}=input}else{`);
  invoke();
  context.emit("}");
}

/** Assigns a call's results to `r`. */
export function invoke(context: Context, call: string): void {
  context.hasCalls = true;
  context.emit(
    `meter.depth=depth;${context.local("r")}=${context.prototype.program.isSingleStep ? `pauseAfter(${call})` : call};`,
  );
}

export function saveIfUnwinding(context: Context, point: number): void {
  context.exitBy("save", context.flow.resumePcs[point], point);
  context.exitIf("r===UNWIND");
}

/** A list as `Results`: one value as itself, and otherwise an array. */
export function emitResults(context: Context, { values, rest }: ValueList): string {
  const codes = values.map((value) => emitOrdinary(context, value));
  const last = rest === undefined ? undefined : context.variable(rest);
  if (last?.tag === "any") return codes.length === 0 ? last.code : `joinValues([${codes.join(",")}],${last.code})`;
  if (last !== undefined) codes.push(box(context, last));
  if (codes.length === 1) return codes[0];
  return codes.length === 0 ? "NO_VALUES" : `[${codes.join(",")}]`;
}

/** Gives the value of an intrinsic, or else leaves the results in `r`. */
function emitInvocation(context: Context, statement: CallStatement, mayInline: boolean): Value | Value[] | undefined {
  const { list } = statement;
  const observation = context.profile.of(statement);
  const definition = observation.callee;
  const callee = emitValue(context, statement.callee);
  const args = list.values.map((value) => emitValue(context, value));
  let rest: string | undefined;
  if (list.rest !== undefined) {
    const last: Operand = { ...context.variable(list.rest), kinds: context.profile.variables[list.rest] };
    if (last.tag === "any") rest = last.code;
    else args.push(last);
  }
  context.emit(`${context.local("callee")}=${box(context, callee)};`);
  context.at(siteOf(context.ir, statement));
  if (definition?.isNative === false) context.callees.add(definition as Prototype);

  const isFunction = "callee!==undefined&&callee.code!==undefined";
  if (context.isSpeculating && callee.kinds === Kind.FUNCTION) {
    const intrinsic =
      definition?.isNative && mayInline && rest === undefined ? INTRINSICS.get(definition.name) : undefined;
    if (intrinsic !== undefined) {
      context.guard(`callee!==undefined&&callee.definition===${context.constant(definition)}`);
      const value = intrinsic(
        context,
        args.map((arg) => exactly(context, arg)),
        observation.kinds,
      );
      if (value !== undefined) return value;
    }
    context.guard(isFunction);
  } else {
    context.emit(`if(!(${isFunction}))callee=callable(callee);`);
  }
  const codes = args.map((arg) => box(context, arg, arg.kinds));
  const direct = `callee.code(${[...codes, ...(rest === undefined ? [] : [rest])].join(",")})`;
  if (rest === undefined) {
    invoke(context, direct);
    return undefined;
  }
  let spread = `spreadCall(callee,${codes.length === 0 ? rest : `joinValues([${codes.join(",")}],${rest})`})`;
  if (definition?.isNative && definition.name === "select" && codes.length === 1) {
    spread = `callee.definition===${context.constant(definition)}&&(r=pickArgument(${codes[0]},${rest},${takesOne(context, statement)}))!==UNKNOWN?r:${spread}`;
  }
  invoke(context, `isArray(${rest})?${spread}:${direct}`);
  return undefined;
}

function takesOne(context: Context, { into }: CallStatement): boolean {
  return into !== "return" && into.length === 1 && context.ir.variables[into[0]].holds !== "list";
}

function takeValue(context: Context, { into, point }: CallStatement, given: Value | Value[], kinds: number): void {
  const isWanted = into !== "return" && context.ir.variables[into[0]]?.holds !== "list";
  const values = [given].flat();
  const asResults = (): Value =>
    Array.isArray(given) ? context.compute(ANY, `[${given.map((value) => box(context, value)).join(",")}]`) : given;
  if (into === "return") {
    context.emit(`return ${box(context, asResults(), kinds)};`);
    return;
  }
  const taken = isWanted ? values : [asResults()];
  // These intrinsics have had an effect, so a guard must not lead back to the call.
  if (values.length === 0 || values[0].tag === "table") {
    context.exitBy(
      "results",
      context.flow.resumePcs[point],
      point,
      taken.map(({ code }) => code),
    );
  }
  assignAll(
    context,
    into.map((index) => context.variable(index)),
    taken,
    into.map((index) => context.profile.variables[index]),
  );
}

function takeResults(context: Context, statement: CallStatement, kinds: number, loopLabel?: string): void {
  const { point, into } = statement;
  const pc = context.flow.resumePcs[point];
  const { hasSuspended } = context.profile.of(statement);
  if (into === "return") {
    context.exitBy("tail", pc, point, [context.local("callee")]);
    if (hasSuspended) emitQuickSave(context, point, "&&!replacesCaller(callee)");
    else context.exitIf("r===UNWIND");
    context.emit("return r;");
    return;
  }
  const targets = into.map((index) => context.variable(index));
  const held = into.map((index) => context.profile.variables[index]);
  const isList = targets.length === 1 && context.ir.variables[into[0]].holds === "list";
  const isSingle = targets.length === 1 && kinds !== 0 && (kinds & Kind.LIST) === 0;
  if (hasSuspended) emitQuickSave(context, point);
  else if (!isSingle || isList) saveIfUnwinding(context, point);

  let values = [typed(ANY, "r")];
  if (!isList && !isSingle && targets.length > 0) {
    values = targets.map(() => context.fresh());
    const fromList = values.map(({ code }, position) => `${code}=r[${position}]`).join(";");
    const fromSingle = values.map(({ code }, position) => `${code}=${position === 0 ? "r" : "undefined"}`).join(";");
    context.emit(`if(isArray(r)){${fromList}}else{${fromSingle}}`);
  }
  if (loopLabel !== undefined) context.emit(`if(${values[0].code}===undefined)break ${loopLabel};`);
  context.exitBy(
    "results",
    pc,
    point,
    values.map(({ code }) => code),
  );
  if (kinds === 0 && hasSuspended) context.exit();
  // Any other guard fails for a list too.
  const mayTakeList = targets[0]?.tag === "any" ? !isList : typeOfKinds(held[0] ?? 0).tag === "table";
  if (mayTakeList && isSingle) context.exitIf("isArray(r)");
  assignAll(context, targets, values, held);
}

/** No variable is assigned until every guard has passed. */
export function assignAll(
  context: Context,
  targets: readonly Value[],
  values: readonly Value[],
  kinds: readonly number[],
): void {
  const converted = targets.map((target, position) =>
    convert(context, values[position] ?? typed(NIL, "undefined"), target, kinds[position]),
  );
  for (const [position, target] of targets.entries()) assign(context, target, converted[position]);
}

/** Where yields and waits are usual, the frame is built in place. */
function emitQuickSave(context: Context, point: number, andNeeded = ""): void {
  const slots = Array.from({ length: context.ir.points[point - 1].slotCount }, (_, slot) => `slots[${slot}]`);
  context.emit(`if(r===UNWIND${andNeeded}){`);
  for (const { slot, value } of context.changedBefore(context.flow.resumePcs[point])) {
    if (slot < slots.length) slots[slot] = box(context, value);
  }
  context.emit(`return saveFrame(this,${point},[${slots.join(",")}])}`);
}
