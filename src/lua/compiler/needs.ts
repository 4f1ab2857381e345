/** Reads from a chunk's source which effects it asks for and which modules it imports. */
import type * as ast from "../syntax/ast.ts";
import { byteStringToText } from "../syntax/byte-text.ts";
import { BYTE_ORDER_MARK } from "../syntax/diagnostic.ts";
import type { CallSite, Resolution } from "./resolve.ts";

const MAX_ALIAS_LINKS = 20;

export interface Needs {
  readonly effectNames: string[];
  readonly imports: ast.StringLiteral[];
}

export function findNeeds(resolution: Resolution): Needs {
  const needs: Needs = { effectNames: [], imports: [] };
  const addEffect = (node: ast.Expression | undefined): void => {
    const name = follow(resolution, node);
    if (name?.kind === "string") needs.effectNames.push(byteStringToText(name.value));
  };
  for (const site of resolution.calls) {
    const [primitive, argument] = primitiveCall(resolution, site.call);
    if (primitive === "import" && argument?.kind === "string") needs.imports.push(argument);
    if ((primitive !== "effect" && primitive !== "effects") || runsElsewhere(resolution, site)) continue;
    if (primitive === "effect") addEffect(argument);
    else for (const entry of positionalValues(argument)) addEffect(positionalValues(follow(resolution, entry))[0]);
  }
  return needs;
}

/** The names in `--! needs:` lines among the comments that open a source; nothing if there is no such line. */
export function declaredNeeds(source: string): string[] | undefined {
  const start = source.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  const opening = /(?:#[^\r\n]*)?(?:[ \t\r\n]+|--\[(=*)\[[\s\S]*?\]\1\]|--([^\r\n]*))/y;
  let names: string[] | undefined;
  opening.lastIndex = start;
  for (let match = opening.exec(source); match !== null; match = opening.exec(source)) {
    const list = /^![ \t]*needs[ \t]*:(.*)/.exec(match[2] ?? "")?.[1];
    if (list !== undefined) names = [...(names ?? []), ...(byteStringToText(list).match(/[^\s,]+/g) ?? [])];
  }
  return names;
}

/** Which `cursors` function a call runs, directly or through `pcall` or `xpcall`, and its first argument. */
function primitiveCall(resolution: Resolution, call: ast.CallExpression): [string?, ast.Expression?] {
  const caller = globalName(resolution, follow(resolution, call.callee));
  const skipped = caller === "pcall" ? 1 : caller === "xpcall" ? 2 : 0;
  const callee = follow(resolution, skipped === 0 ? call.callee : call.arguments[0]);
  if (callee?.kind !== "index" || callee.key.kind !== "string") return [];
  if (globalName(resolution, follow(resolution, callee.object)) !== "cursors") return [];
  return [callee.key.value, follow(resolution, call.arguments[skipped])];
}

/** A function given to `exec` has the needs of the body that runs it. */
function runsElsewhere(resolution: Resolution, { call, within }: CallSite): boolean {
  for (let outer = within; outer !== undefined; outer = outer.within) {
    const [primitive, argument] = primitiveCall(resolution, outer.call);
    const isInside = argument?.kind === "function" && argument.start <= call.start && call.end <= argument.end;
    if (primitive === "exec" && isInside) return true;
  }
  return false;
}

/** Looks through parentheses, and through locals that keep their first value. */
function follow(resolution: Resolution, start: ast.Expression | undefined): ast.Expression | undefined {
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

function positionalValues(node: ast.Expression | undefined): ast.Expression[] {
  return node?.kind === "table"
    ? node.fields.filter(({ kind }) => kind === "positional").map(({ value }) => value)
    : [];
}
