/** What the source says about a program's children. */
import type * as ast from "../syntax/ast.ts";
import { contains, functionsInPlace } from "./primitive-calls.ts";
import type { Report, Resolution } from "./resolve.ts";

const RUN_AS_CHILDREN = ["split", "map", "during", "exec"];

/** A child works on copies, so a write that seems meant for its parent would be lost without a word. */
export function checkChildFunctions(resolution: Resolution, report: Report): void {
  for (const { target, within } of resolution.assignments) {
    const child = [...functionsInPlace(resolution, target, within)].find(({ primitive }) =>
      RUN_AS_CHILDREN.includes(primitive),
    );
    const root = rootOf(target);
    if (child === undefined || root === undefined || !isShared(resolution, root, child.body)) continue;
    const action = root === target ? "to" : "into";
    const message = `a function given to cursors.${child.primitive} assigns ${action} \`${root.name}\`, of which it has only a copy`;
    report(target, message, "return the value, or publish a tuple");
  }
}

/** Takes the program's chunk, then its modules. */
export function findTopLevelGlobals([main, ...modules]: readonly Resolution[]): string[] {
  if ([main, ...modules].some(({ globals }) => globals.has("_G") || globals.has("_ENV"))) return [];
  const isReachable = (name: string): boolean =>
    main.innerGlobals.has(name) || modules.some(({ globals }) => globals.has(name));
  return [...main.globals.keys()].filter((name) => !isReachable(name));
}

export function mayJoin({ fields }: Resolution): boolean {
  return ["join", "race", "select"].some((name) => fields.has(name));
}

function rootOf(target: ast.Expression): ast.NameExpression | undefined {
  let node = target;
  while (node.kind === "index" || node.kind === "parenthesized")
    node = node.kind === "index" ? node.object : node.inner;
  return node.kind === "name" ? node : undefined;
}

/** A global that only the child mentions is as good as its own. */
function isShared(resolution: Resolution, name: ast.NameExpression, body: ast.FunctionExpression): boolean {
  const binding = resolution.bindings.get(name);
  if (binding !== resolution.environment) return binding !== undefined && !contains(body, binding);
  const mentions = resolution.globals.get(name.name) ?? [];
  return !contains(body, mentions[0]) || !contains(body, mentions[mentions.length - 1]);
}
