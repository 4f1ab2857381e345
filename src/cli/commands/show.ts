import type { Command } from "commander";
import type { Frame, Inspection } from "../../index.ts";
import { inspectContinuation } from "../body.ts";
import {
  describeEffect,
  describeFailure,
  describeStatus,
  formatTable,
  formatTime,
  preview,
  quoteSource,
} from "../format.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

const SHOWN_FRAMES = 10;

export function addShow(cursors: Command): void {
  addCommand(cursors, "show <id>", "show where a continuation is, what it waits for, and its locals", [
    "show job-1",
    "show job-1 --json    # with every value in full",
  ]).action(async (id: string, options: CommonOptions) => {
    const inspection = await inspectContinuation(options.db, id, (handle) => handle.inspect());
    writeOut(options.json ? toJson(inspection) : formatInspection(inspection));
  });
}

function formatInspection(inspection: Inspection): string {
  const { stack, effects, error } = inspection;
  const sections = [formatFacts(inspection), ...stack.slice(0, SHOWN_FRAMES).map(formatFrame)];
  if (stack.length > SHOWN_FRAMES) sections.push(`... and ${stack.length - SHOWN_FRAMES} more frames`);
  if (effects.length > 0) {
    const rows = effects.map((effect) => [effect.name, preview(effect.payload), describeEffect(effect)]);
    sections.push(`effects\n${formatTable(rows, "  ")}`);
  }
  if (error) sections.push(`error: ${describeFailure(error)}`);
  return sections.join("\n\n");
}

function formatFacts(inspection: Inspection): string {
  const rows = [
    ["id", inspection.id],
    ["program", `${inspection.program} (${inspection.programHash.slice(0, 12)})`],
    ["status", describeStatus(inspection.status, inspection.waitingFor)],
    ["cursor", String(inspection.cursor)],
    ["created", formatTime(inspection.createdAt)],
    ["updated", formatTime(inspection.updatedAt)],
  ];
  if (inspection.parent !== null) rows.push(["parent", inspection.parent]);
  if (inspection.deadlineAt !== undefined) rows.push(["deadline", formatTime(inspection.deadlineAt)]);
  for (const name of ["args", "state", "result"] as const) {
    const value = inspection[name];
    if (value !== undefined) rows.push([name, preview(value)]);
  }
  return formatTable(rows);
}

function formatFrame({ name, chunk, line, sourceLine, locals }: Frame): string {
  const rows = Object.entries(locals).map(([local, value]) => [local, preview(value)]);
  const lines = [`${chunk}:${line}: in ${name}`, quoteSource(line, sourceLine), formatTable(rows, "  ")];
  return lines.filter(Boolean).join("\n");
}
