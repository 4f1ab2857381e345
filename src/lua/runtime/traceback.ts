import type { TraceEntry } from "./errors.ts";

const INNERMOST_SHOWN = 10;
const OUTERMOST_SHOWN = 11;

export function formatTraceback(trace: readonly TraceEntry[]): string {
  const skipped = trace.length - INNERMOST_SHOWN - OUTERMOST_SHOWN;
  const lines =
    skipped > 1
      ? [
          ...trace.slice(0, INNERMOST_SHOWN).map(formatEntry),
          `...\t(skipping ${skipped} levels)`,
          ...trace.slice(-OUTERMOST_SHOWN).map(formatEntry),
        ]
      : trace.map(formatEntry);
  return ["stack traceback:", ...lines].join("\n\t");
}

function formatEntry({ name, place }: TraceEntry): string {
  return place === undefined ? `[C]: in function '${name}'` : `${place.chunk}:${place.line}: in ${name}`;
}
