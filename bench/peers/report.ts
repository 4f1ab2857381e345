// The comparison as text: a table of the figures, and our ratios against the targets.

import { CURSOR_MACHINE, FIGURES, type FigureName, formatFigure } from "../durable-figures.ts";
import { PEERS, type Peer } from "./peers.ts";

/** For each figure that was measured, its value by the name of the system. */
export type Comparison = Map<FigureName, Map<string, number>>;

/** How many times better than the best of these peers we mean to be. */
const TARGETS: Record<FigureName, { peers: readonly Peer[]; times: number }> = {
  stepsPerSecond: { peers: [PEERS.restate], times: 5 },
  wakesPerSecond: { peers: [PEERS.restate], times: 5 },
  p50Ms: { peers: [PEERS.dbos], times: 3 },
  p99Ms: { peers: [PEERS.dbos], times: 3 },
  historyMs: { peers: Object.values(PEERS), times: 2.5 },
  coldMs: { peers: [PEERS.openworkflow], times: 1 },
  idleMiB: { peers: [PEERS.openworkflow], times: 1 },
};

export function bestFirst(figure: FigureName, values: Map<string, number>): [name: string, value: number][] {
  const sign = FIGURES[figure].better === "higher" ? -1 : 1;
  return [...values].sort(([, left], [, right]) => sign * (left - right));
}

function judge(figure: FigureName, values: Map<string, number>): string {
  const { peers, times } = TARGETS[figure];
  const names = peers.map(({ name }) => name);
  const absent = names.filter((name) => !values.has(name));
  const unjudged = `not judged without ${absent.join(", ")}`;
  const rival = bestFirst(figure, values).find(([name]) => names.includes(name));
  if (rival === undefined) return unjudged;

  const quotient = (values.get(CURSOR_MACHINE.name) ?? Number.NaN) / rival[1];
  const ratio = FIGURES[figure].better === "higher" ? quotient : 1 / quotient;
  const reached = absent.length > 0 ? unjudged : "met";
  return `${ratio.toFixed(2)}x ${rival[0]}, target ${times}x: ${ratio >= times ? reached : "MISSED"}`;
}

export function formatReport(comparison: Comparison, names: readonly string[]): string {
  const rows = [["", ...names, "Times better"]];
  for (const [figure, values] of comparison) {
    const { title, unit } = FIGURES[figure];
    rows.push([`${title} (${unit})`, ...[...values.values()].map(formatFigure), judge(figure, values)]);
  }
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const align = (cell: string, column: number) =>
    column === 0 || column > names.length ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return rows.map((row) => row.map(align).join("  ").trimEnd()).join("\n");
}
