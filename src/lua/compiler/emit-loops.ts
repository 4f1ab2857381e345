/** The two `for` loops. Each takes a function that emits the loop's body, and `label` names the JS loop. */
import { fuelOf } from "./cost.ts";
import type { EmitContext } from "./emit-context.ts";
import { isNumberTest } from "./emit-numbers.ts";
import { emitLoop, type Piece, plain } from "./emit-points.ts";
import { isTableTest } from "./emit-tables.ts";
import type { GenericForStatement, NumericForStatement, Statement } from "./ir.ts";

export type EmitPieces = (statements: readonly Statement[]) => Piece[];

export function emitNumericFor(
  context: EmitContext,
  loop: NumericForStatement,
  label: string,
  emit: EmitPieces,
): Piece[] {
  const [counter, limit, step] = [loop.counter, loop.limit, loop.step].map((index) => context.variable(index));
  const [i, end, by] = [counter.code, limit.code, step.code];
  const constant = context.types.smallSteps.get(loop.step);
  const r = context.local("r");
  const isStepPlain = constant === undefined ? `typeof ${by}==="number"&&(${by}|0)===${by}&&${by}!==0` : "";
  const isPrepared = [isNumberTest(counter), isNumberTest(limit), isStepPlain].filter(Boolean).join("&&") || "true";
  const prepare = `if(!(${isPrepared})){${context.at(loop.line)};${r}=prepareFor(${i},${end},${by});${i}=r[0];${end}=r[1];${by}=r[2]}`;

  let test = constant === undefined ? `(${by}>0?${i}<=${end}:${i}>=${end})` : `${i}${constant > 0 ? "<=" : ">="}${end}`;
  let next = `${i}+${constant === undefined ? by : `(${constant})`}`;
  if (counter.type !== "int") {
    const isSmall = `typeof ${i}==="number"&&(${i}|0)===${i}`;
    test = `${isSmall}?${test}:forContinues(${i},${end},${by})`;
    next = `${[isSmall, isStepPlain].filter(Boolean).join("&&")}?${next}:forNext(${i},${end},${by})`;
  }
  const head = `;${test};${i}=${next}`;
  return [plain(prepare), emitLoop(context, label, head, loop.point, fuelOf(loop.body), () => emit(loop.body))];
}

/**
 * `next` and the iterator of `ipairs` are run in place. A traversal keeps its position in the table beside the control
 * value; the position is not saved, but found again from that value.
 */
export function emitGenericFor(
  context: EmitContext,
  loop: GenericForStatement,
  label: string,
  emit: EmitPieces,
): Piece[] {
  const position = context.local(`position${context.loopDepth}`);
  const emitBody = (): Piece[] => [emitNextValues(context, loop, label, position, emit), ...emit(loop.body)];
  const piece = emitLoop(context, label, ";;", loop.point, fuelOf(loop.body) + 3, emitBody);
  return [{ ...piece, code: `${position}=NO_POSITION;${piece.code}` }];
}

function emitNextValues(
  context: EmitContext,
  loop: GenericForStatement,
  label: string,
  position: string,
  emit: EmitPieces,
): Piece {
  const [iterator, state, control] = [loop.iterator, loop.state, loop.control].map(
    (index) => context.variable(index).code,
  );
  const [call] = emit([loop.call]);
  const [key, value, ...others] = (loop.call.into as number[]).map((index) => context.variable(index).code);
  const at = context.atNamed(context.ir.points[loop.call.point - 1].line, []);
  const likely = context.isInlining ? loop.likely : undefined;
  const isRunning = context.options.isResumed ? "point===0&&" : "";
  const cleared = others.map((name) => `${name}=undefined;`).join("");
  const isTable = isTableTest(context.variable(loop.state), context.local("r"));

  let inPlace = "";
  if (likely === "next") {
    inPlace =
      `if(${isRunning}${iterator}===NEXT&&${isTable}){` +
      `if(${position}===NO_POSITION)${at},${position}=${state}.positionOf(${control});` +
      `if((${position}=${state}.advance(${position}))===0)break ${label};${key}=${state}.keyAt(${position});` +
      `${value === undefined ? "" : `${value}=${state}.valueAt(${position});`}${cleared}}else`;
  } else if (likely === "ipairs") {
    inPlace =
      `if(${isRunning}${iterator}===IPAIRS_NEXT&&typeof ${control}==="number"&&${control}>>>0===${control}){` +
      `${key}=${control}+1;if(!(${isTable})||${key}>=r.length||(r=r[${key}])===undefined){` +
      `${at};if((r=index(${state},${key}))===undefined)break ${label}}${value === undefined ? "" : `${value}=r;`}${cleared}}else`;
  }
  return { ...call, code: `${inPlace}{${call.code}if(${key}===undefined)break ${label}}${control}=${key};` };
}
