import { expect, test } from "vitest";
import { failureOf, testBody } from "../machine/harness.ts";

const MINUTE = 60_000;

async function scheduled(options, { from = "2027-01-01T00:00:00Z", source = "return ..." } = {}) {
  const body = testBody();
  body.clock.time = Date.parse(from);
  const machine = await body.open();
  await machine.install(source, { name: "job" });
  const summary = await machine.schedule("s", { program: "job", ...options });
  const runs = () => body.query("SELECT id, status FROM cursor_machine_state ORDER BY key");
  return { body, machine, summary, runs, times: () => runs().map(({ id }) => id.slice("s@".length)) };
}

test.each([
  [
    "a skipped time is shifted",
    "30 2 * * *",
    "America/New_York",
    "2027-03-13T00:00:00Z",
    72,
    ["2027-03-13T07:30:00Z", "2027-03-14T07:30:00Z", "2027-03-15T06:30:00Z"],
  ],
  [
    "a repeated time comes once",
    "30 1 * * *",
    "America/New_York",
    "2027-11-06T00:00:00Z",
    72,
    ["2027-11-06T05:30:00Z", "2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"],
  ],
  [
    "also east of Greenwich",
    "30 2 * * *",
    "Europe/Oslo",
    "2027-10-30T00:00:00Z",
    72,
    ["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"],
  ],
  [
    "where midnight is skipped",
    "0 0 * * *",
    "America/Santiago",
    "2027-09-04T00:00:00Z",
    72,
    ["2027-09-04T04:00:00Z", "2027-09-05T04:00:00Z", "2027-09-06T03:00:00Z"],
  ],
  [
    "where the clocks move by half an hour",
    "45 1 * * *",
    "Australia/Lord_Howe",
    "2027-04-02T00:00:00Z",
    72,
    ["2027-04-02T14:45:00Z", "2027-04-03T14:45:00Z", "2027-04-04T15:15:00Z"],
  ],
  [
    "every hour is every real hour",
    "0 * * * *",
    "America/New_York",
    "2027-11-07T04:30:00Z",
    3,
    ["2027-11-07T05:00:00Z", "2027-11-07T06:00:00Z", "2027-11-07T07:00:00Z"],
  ],
])("when the clocks change, %s", async (_, cron, timezone, from, hours, expected) => {
  const { body, times } = await scheduled({ cron, timezone }, { from });
  for (let step = 0; step < hours * 2; step++) await body.advance(30 * MINUTE);
  expect(times()).toEqual(expected);
});

test("a machine that returns within a repeated hour does not fire its time twice", async () => {
  const { body, machine, times } = await scheduled(
    { cron: "30 1 * * *", timezone: "America/New_York" },
    { from: "2027-11-05T00:00:00Z" },
  );
  await machine.close();
  body.clock.time = Date.parse("2027-11-07T06:10:00Z");
  await body.open();
  for (let step = 0; step < 4; step++) await body.advance(15 * MINUTE);
  expect(times()).toEqual(["2027-11-07T05:30:00Z"]);
});

test.each([
  ["once", ["03"]],
  ["skip", []],
  ["all", ["01", "02", "03"]],
])(
  "with missed = %s, the times at which nothing ran start %j, though the schedule is set again",
  async (missed, hours) => {
    const { body, machine, runs } = await scheduled({ cron: "0 * * * *", missed });
    await machine.close();
    body.clock.time += 210 * MINUTE;
    await (await body.open({ mode: "inspect" })).schedule("s", { cron: "0 * * * *", missed, program: "job" });
    await body.open();
    await body.advance(0);
    await body.advance(30 * MINUTE);
    expect(runs()).toEqual([...hours, "04"].map((hour) => ({ id: `s@2027-01-01T${hour}:00:00Z`, status: "done" })));
  },
);

test.each([
  ["skip", ["sleeping"]],
  ["allow", ["sleeping", "sleeping", "sleeping"]],
  ["queue", ["sleeping", "awaiting", "awaiting"]],
  ["cancel", ["cancelled", "cancelled", "sleeping"]],
])("with overlap = %s, three times leave %j", async (overlap, statuses) => {
  const { body, runs } = await scheduled({ cron: "* * * * *", overlap }, { source: `cursors.sleep("1h")` });
  for (let step = 0; step < 3; step++) await body.advance(MINUTE);
  expect(runs().map(({ status }) => status)).toEqual(statuses);
});

test("processes that share the file fire each time once, and one that never made a schedule fires it too", async () => {
  const body = testBody();
  const others = [await body.open(), await body.open()];
  const maker = await body.open({ mode: "inspect" });
  await maker.schedule("s", {
    cron: "*/10 * * * * *",
    overlap: "allow",
    program: await maker.install("return ..."),
    args: { n: 1 },
  });
  await body.advance(10_000);
  await expect.poll(async () => (await maker.list()).length).toBe(1);
  for (let step = 0; step < 4; step++) await body.advance(10_000);
  await expect.poll(async () => (await others[0].list({ status: "done" })).length).toBe(5);
  const [{ lastId }] = await maker.schedules();
  expect(await (await maker.get(lastId)).result()).toEqual({ n: 1 });
  expect([await maker.unschedule("s"), await maker.unschedule("s")]).toEqual([true, false]);
  await body.advance(60_000);
  expect(await maker.list()).toHaveLength(5);
});

test("a run is of the newest program, and a time that cannot start says why and holds up no later one", async () => {
  const { body, machine, summary } = await scheduled({ cron: "@hourly" });
  expect(summary).toMatchObject({
    name: "s",
    timezone: "UTC",
    overlap: "skip",
    nextAt: Date.parse("2027-01-01T01:00:00Z"),
  });
  await machine.spawn(await machine.install("return 0", { name: "other" }), null, { id: "s@2027-01-01T01:00:00Z" });
  await body.advance(60 * MINUTE);
  expect((await machine.schedules())[0].problem).toMatch(/already in use/);
  await machine.install("return 'newer'", { name: "job" });
  await body.advance(60 * MINUTE);
  const [{ lastId, problem }] = await machine.schedules();
  expect([await (await machine.get(lastId)).result(), problem]).toEqual(["newer", undefined]);
});

test("a machine that is woken for one tick fires what is due, and says when the next is", async () => {
  const { body, machine, times } = await scheduled({ cron: "0 * * * *" });
  await machine.close();
  body.clock.time += 61 * MINUTE;
  const { steps, nextDueAt } = await (await body.open({ mode: "manual" })).tick();
  expect([steps, times(), nextDueAt]).toEqual([1, ["2027-01-01T01:00:00Z"], Date.parse("2027-01-01T02:00:00Z")]);
});

test.each([
  [{ cron: "61 * * * *" }, /"61 \* \* \* \*" is not a cron expression: .*61/],
  [{ cron: "* * *" }, /five fields/],
  [{ cron: "0 0 31 2 *" }, /"0 0 31 2 \*" is not a cron/],
  [{ cron: "H * * * *" }, /H is not supported/],
  [{ timezone: "Mars/Olympus" }, /"Mars\/Olympus" is not a time zone/],
  [{ program: "missing" }, /"missing" is not installed/],
  [{ overlap: "never" }, /overlap must be one of/],
])("%j is refused by name", async (wrong, message) => {
  const { machine, summary } = await scheduled({ cron: "0 9 * * THU" });
  expect((await failureOf(machine.schedule("s", { cron: "* * * * *", program: "job", ...wrong }))).message).toMatch(
    message,
  );
  expect(await machine.schedules()).toEqual([summary]);
});
