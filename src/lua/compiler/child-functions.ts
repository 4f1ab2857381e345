/** A child works on copies, so a write that seems meant for its parent would be lost without a word. */
import type * as ast from "../syntax/ast.ts";
import { contains, functionsInPlace } from "./primitive-calls.ts";
import type { Report, Resolution } from "./resolve.ts";

const RUN_AS_CHILDREN = ["split", "map", "during", "exec"];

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
