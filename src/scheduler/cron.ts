// Loaded only by a body that has a schedule. A time that a change of the clocks skips is shifted, and one that it
// repeats comes once.

import { CronExpressionParser } from "cron-parser";
import { CursorsError, messageOf } from "../values/errors.ts";

export interface Timetable {
  cron: string;
  timezone: string;
}

function from({ cron, timezone }: Timetable, moment: number): ReturnType<typeof CronExpressionParser.parse> {
  return CronExpressionParser.parse(cron, { tz: timezone, currentDate: new Date(moment) });
}

export function firstAfter(timetable: Timetable, moment: number): number {
  return from(timetable, moment).next().getTime();
}

export function lastBy(timetable: Timetable, moment: number): number {
  return from(timetable, moment + 1)
    .prev()
    .getTime();
}

/** Gives the first time, or throws an error that names what is wrong. */
export function checkTimetable(timetable: Timetable, now: number): number {
  const { cron, timezone } = timetable;
  try {
    new Intl.DateTimeFormat("en", { timeZone: timezone });
  } catch {
    throw new CursorsError(
      "INVALID_ARGUMENT",
      `${JSON.stringify(timezone)} is not a time zone such as "Europe/Oslo" or "UTC"`,
    );
  }
  try {
    // The parser would fill in missing fields, and draw a new time for an H whenever it is asked.
    if (!/^(?:@\w+|\S+(?:\s+\S+){4,5})$/.test(cron)) throw new Error("it needs five fields, or six with seconds first");
    if (/(?<![a-z])h(?![a-z])/i.test(cron)) throw new Error("H is not supported");
    return firstAfter(timetable, now);
  } catch (thrown) {
    throw new CursorsError(
      "INVALID_ARGUMENT",
      `${JSON.stringify(cron)} is not a cron expression: ${messageOf(thrown)}`,
    );
  }
}
