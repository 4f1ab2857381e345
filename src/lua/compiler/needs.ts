/** Reads from a chunk's source which effects it asks for and which modules it imports. */
import type * as ast from "../syntax/ast.ts";
import { byteStringToText } from "../syntax/byte-text.ts";
import { BYTE_ORDER_MARK } from "../syntax/diagnostic.ts";
import { follow, functionsInPlace, primitiveCall } from "./primitive-calls.ts";
import type { CallSite, Resolution } from "./resolve.ts";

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
    const call = primitiveCall(resolution, site.call);
    const [primitive, argument] = [call?.name, follow(resolution, call?.arguments[0])];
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

/** A function given to `exec` has the needs of the body that runs it. */
function runsElsewhere(resolution: Resolution, { call, within }: CallSite): boolean {
  return [...functionsInPlace(resolution, call, within)].some(({ primitive }) => primitive === "exec");
}

function positionalValues(node: ast.Expression | undefined): ast.Expression[] {
  return node?.kind === "table"
    ? node.fields.filter(({ kind }) => kind === "positional").map(({ value }) => value)
    : [];
}
