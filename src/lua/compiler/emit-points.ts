/**
 * Points: the code that leaves a function there, and the guards by which its resumed form finds the way back.
 *
 * The resumed form has the same loops and branches as the ordinary one, so V8 optimises it as well. While `point` is
 * not 0, it skips each statement that ends before that point and enters the one that holds it.
 */
import type { EmitContext } from "./emit-context.ts";
import type { ExpressionEmitter } from "./emit-expressions.ts";
import { assignment, ordinaryCode } from "./emit-numbers.ts";
import type { CallStatement, ValueList } from "./ir.ts";

/** Generated statements, with the last point among them or 0. */
export interface Piece {
  readonly code: string;
  readonly lastPoint: number;
  /** A bracket or a label, which no guard may enclose. */
  readonly isStructural?: boolean;
}

export function plain(code: string): Piece {
  return { code, lastPoint: 0 };
}

export function structural(code: string): Piece {
  return { code, lastPoint: 0, isStructural: true };
}

export function joinPieces(context: EmitContext, pieces: readonly Piece[]): Piece {
  const last = pieces.findLastIndex(({ lastPoint }) => lastPoint !== 0);
  const isSkipped = (index: number): boolean =>
    index >= 0 && index < last && pieces[index].lastPoint === 0 && !pieces[index].isStructural;
  const parts = pieces.map(({ code, lastPoint }, index) => {
    if (!context.options.isResumed || index >= last) return code;
    if (lastPoint !== 0) return `if(point<=${lastPoint}){${code}}`;
    if (!isSkipped(index)) return code;
    return `${isSkipped(index - 1) ? "" : "if(point===0){"}${code}${isSkipped(index + 1) ? "" : "}"}`;
  });
  return { code: parts.join("\n"), lastPoint: pieces[last]?.lastPoint ?? 0 };
}

/** Saves the frame and leaves. */
export function emitSave(context: EmitContext, point: number): string {
  const { slotCount } = context.ir.points[point - 1];
  if (context.sharesEpilogue)
    return `{${context.local("saved")}=${point};${context.local("live")}=${slotCount};break save}`;
  const owners = context.slotOwners.slice(0, slotCount);
  return `return saveFrame(this,${point},[${owners.map((index) => ordinaryCode(context.variable(index))).join(",")}]);`;
}

/** Charges fuel, and pauses when the runtime asks for it. */
export function emitCheck(context: EmitContext, point: number, fuel: number): Piece {
  const test = `(meter.fuel-=${charge(context, fuel)})<0&&${askForPause(context, point)}`;
  return atPoint(context, point, test, emitSave(context, point));
}

/** A function's entry also watches the depth of the JS stack. One that neither calls nor loops leaves both to its caller. */
export function emitEntry(context: EmitContext, point: number, fuel: number): Piece {
  const charged = `(meter.fuel-=${charge(context, fuel)})`;
  if (context.ir.points.length === 1 && !context.options.isSingleStep && !context.options.isResumed)
    return plain(`${charged};`);
  return atPoint(context, point, `(${charged}<0||depth>MAX_DEPTH_WORDS)&&mustPause(depth)`, emitSave(context, point));
}

/**
 * A JS loop whose every turn begins at `point`. It leaves the loop to take more fuel, and comes back in at the same
 * turn: a call inside, however rare, would make V8 keep the loop's variables in memory.
 */
export function emitLoop(
  context: EmitContext,
  label: string,
  head: string,
  point: number,
  fuel: number,
  emitBody: () => Piece[],
): Piece {
  const cost = charge(context, fuel);
  const refuel = `if(${askForPause(context, point)})${emitSave(context, point)}meter.fuel+=${cost}`;
  const check = atPoint(context, point, `(meter.fuel-=${cost})<0`, `break F${label};`);
  const body = joinPieces(context, [check, ...emitBody()]);
  return { ...body, code: `${label}:for(;;){F${label}:{for(${head}){${body.code}}break ${label}}${refuel}}` };
}

/** Code too large for V8 to optimise runs several times as slowly. */
function charge(context: EmitContext, fuel: number): number {
  return (fuel + 2) * (context.inlining === "nowhere" ? 8 : 1);
}

function askForPause(context: EmitContext, point: number): string {
  return `(${context.at(context.ir.points[point - 1].line)},mustPause(0))`;
}

function atPoint(context: EmitContext, point: number, test: string, action: string): Piece {
  const guard = context.options.isResumed ? `if(point===${point})point=0;else if(point===0&&` : "if(";
  return { code: `${guard}${test})${action}`, lastPoint: point };
}

/** Code that leaves a call's results in `r`: those of `invocation`, or those that the frame is resumed with. */
export function emitInvocation(context: EmitContext, invocation: string): string {
  context.hasCalls = true;
  const run = `${context.local("r")}=${context.options.isSingleStep ? `pauseAfter(${invocation})` : invocation};`;
  return context.options.isResumed ? `if(point===0)${run}else{point=0;r=input}` : run;
}

export function emitCall(context: EmitContext, expressions: ExpressionEmitter, statement: CallStatement): Piece {
  const { point, list, into } = statement;
  const invocation = context.sequence(() => {
    const callee = expressions.boxedAtom(statement.callee);
    const args = list.values.map((value) => expressions.boxedAtom(value).code);
    const at = context.at(
      context.ir.points[point - 1].line,
      [statement.callee],
      args.length + (list.rest === undefined ? 0 : 1),
    );
    let target =
      callee.type === "function"
        ? callee.code
        : `(${callee.code}!==undefined&&${callee.code}.code!==undefined?${callee.code}:callable(${callee.code}))`;
    let prelude = `${at},meter.depth=depth`;
    if (into === "return" || list.rest !== undefined) {
      prelude += `,${context.local("callee")}=${target}`;
      target = "callee";
    }
    const direct = (last: string[]): string => `${target}.code(${[...args, ...last].join(",")})`;
    if (list.rest === undefined) return `(${prelude},${direct([])})`;
    const rest = context.variable(list.rest).code;
    const all = args.length === 0 ? rest : `joinValues([${args.join(",")}],${rest})`;
    return `(${prelude},isArray(${rest})?spreadCall(callee,${all}):${direct([rest])})`;
  });
  return { code: emitInvocation(context, invocation) + takeResults(context, point, into), lastPoint: point };
}

function takeResults(context: EmitContext, point: number, into: CallStatement["into"]): string {
  const save = emitSave(context, point);
  if (into === "return") return `if(r===UNWIND&&!replacesCaller(callee))${save}return r;`;
  const targets = into.map((index) => context.target(index));
  const take = (result: (position: number) => string): string =>
    targets
      .map((target, position) => `${assignment(context, target, { code: result(position), type: "any" })};`)
      .join("");
  if (into.length === 0 || context.ir.variables[into[0]].holds === "list")
    return `if(r===UNWIND)${save}${take(() => "r")}`;
  if (into.length === 1) return `if(isArray(r)){if(r===UNWIND)${save}r=r[0]}${take(() => "r")}`;
  const fromSingle = take((position) => (position === 0 ? "r" : "undefined"));
  return `if(isArray(r)){if(r===UNWIND)${save}${take((position) => `r[${position}]`)}}else{${fromSingle}}`;
}

/** A list as `Results`: one value as itself, and otherwise an array. */
export function emitResults(context: EmitContext, expressions: ExpressionEmitter, list: ValueList): string {
  const rest = list.rest === undefined ? undefined : context.variable(list.rest).code;
  if (list.values.length === 0) return rest ?? "NO_VALUES";
  if (list.values.length === 1 && rest === undefined) return expressions.boxedValue(list.values[0]).code;
  const values = `[${list.values.map((value) => expressions.boxedAtom(value).code).join(",")}]`;
  return rest === undefined ? values : `joinValues(${values},${rest})`;
}
