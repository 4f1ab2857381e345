/** Recognises calls of `cursors.*` in source. It sees what is spelled out; whatever it misses is checked at run time. */
import type * as ast from "../syntax/ast.ts";
import type { CallSite, Resolution } from "./resolve.ts";

const MAX_ALIAS_LINKS = 20;

export interface PrimitiveCall {
  readonly name: string;
  readonly arguments: readonly ast.Expression[];
}

/** Which `cursors` function a call runs, directly or through `pcall` or `xpcall`. */
export function primitiveCall(resolution: Resolution, call: ast.CallExpression): PrimitiveCall | undefined {
  const caller = globalName(resolution, follow(resolution, call.callee));
  const skipped = caller === "pcall" ? 1 : caller === "xpcall" ? 2 : 0;
  const callee = follow(resolution, skipped === 0 ? call.callee : call.arguments[0]);
  if (callee?.kind !== "index" || callee.key.kind !== "string") return undefined;
  if (globalName(resolution, follow(resolution, callee.object)) !== "cursors") return undefined;
  return { name: callee.key.value, arguments: call.arguments.slice(skipped) };
}

/** The functions around `node` that are written in place as arguments of `cursors.*`, innermost first. */
export function* functionsInPlace(
  resolution: Resolution,
  node: ast.Span,
  within: CallSite | undefined,
): Generator<{ primitive: string; body: ast.FunctionExpression }> {
  for (let site = within; site !== undefined; site = site.within) {
    const call = primitiveCall(resolution, site.call);
    const body = call?.arguments.find((argument) => contains(argument, node));
    if (call !== undefined && body?.kind === "function") yield { primitive: call.name, body };
  }
}

export function contains(outer: ast.Span, inner: Pick<ast.Span, "start">): boolean {
  return outer.start <= inner.start && inner.start < outer.end;
}

/** Looks through parentheses, and through locals that keep their first value. */
export function follow(resolution: Resolution, start: ast.Expression | undefined): ast.Expression | undefined {
  let node = start;
  for (let links = 0; node !== undefined && links < MAX_ALIAS_LINKS; links++) {
    const binding = node.kind === "name" ? resolution.bindings.get(node) : undefined;
    if (node.kind === "parenthesized") node = node.inner;
    else if (node.kind === "name" && binding?.name === node.name && !binding.isReassigned) node = binding.initializer;
    else break;
  }
  return node;
}

function globalName(resolution: Resolution, node: ast.Expression | undefined): string | undefined {
  return node?.kind === "name" && resolution.bindings.get(node) === resolution.environment ? node.name : undefined;
}
