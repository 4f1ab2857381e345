import type { Command } from "commander";
import type { ScheduleOptions, ScheduleSummary } from "../../index.ts";
import { changeBody, inspectBody } from "../body.ts";
import { CommandError } from "../errors.ts";
import { readJsonArgument } from "../files.ts";
import { formatTable, formatTime, withoutEmptyColumns } from "../format.ts";
import { addCommand, type CommonOptions, parseText } from "../options.ts";
import { toJson, writeOut } from "../output.ts";
import { readProgramArgument } from "../program-argument.ts";

type ScheduleCommandOptions = CommonOptions & Omit<ScheduleOptions, "program" | "args"> & { args?: string };

export function addSchedules(cursors: Command): void {
  addCommand(cursors, "schedule <name> <program>", "start a program, by its file or its name, at set times", [
    `schedule nightly report.lua --cron '30 2 * * *' --timezone Europe/Oslo`,
  ])
    .requiredOption("--cron <expression>", "five fields, or six with seconds first", parseText)
    .option("--timezone <name>", "an IANA name (default: UTC)", parseText)
    .option("--args <json>", "the program's argument: JSON, or @FILE")
    .option("--overlap <policy>", "if the run before has not ended: skip, allow, queue or cancel (default: skip)")
    .option("--missed <policy>", "for times at which nothing was running: once, skip or all (default: once)")
    .action(async (name: string, program: string, { db, json, args: given, ...options }: ScheduleCommandOptions) => {
      const install = readProgramArgument(program);
      const args = given === undefined ? undefined : readJsonArgument("--args", given);
      const schedule = await changeBody({ db, json }, async (machine) =>
        machine.schedule(name, { ...options, args, program: await install(machine) }),
      );
      writeOut(json ? toJson(schedule) : formatSchedules([schedule]));
    });
  addCommand(cursors, "schedules", "list the schedules", ["schedules"]).action(async ({ db, json }: CommonOptions) => {
    const schedules = await inspectBody(db, (machine) => machine.schedules());
    writeOut(json ? toJson(schedules) : formatSchedules(schedules));
  });
  addCommand(cursors, "unschedule <name>", "remove a schedule; its runs go on", ["unschedule nightly"]).action(
    async (name: string, { db, json }: CommonOptions) => {
      if (!(await inspectBody(db, (machine) => machine.unschedule(name))))
        throw new CommandError("SCHEDULE_NOT_FOUND", `no schedule is named ${JSON.stringify(name)}`, {
          hint: "`cursors schedules` lists them",
        });
      writeOut(json ? toJson({ removed: name }) : `removed ${name}`);
    },
  );
}

function formatSchedules(schedules: ScheduleSummary[]): string {
  const rows = schedules.map(({ name, program, cron, timezone, nextAt, lastId = "", problem = "" }) => [
    name,
    program,
    cron,
    timezone,
    nextAt === undefined ? "never" : formatTime(nextAt),
    lastId,
    problem,
  ]);
  return formatTable(withoutEmptyColumns(["NAME", "PROGRAM", "CRON", "TIMEZONE", "NEXT", "LAST RUN", "PROBLEM"], rows));
}
