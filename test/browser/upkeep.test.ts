import { expect, test } from "vitest";
import { openTab } from "./harness.ts";

test("a page queues, pauses, upgrades, searches, prunes and schedules", async () => {
  const page = await openTab();
  const seen = await page.evaluate(async () => {
    const machine = await openMachine({ path: "upkeep" });
    const source = (factor) => `print("café " .. ...) cursors.take({ "go" }) return ... * ${factor}`;
    await machine.install(source(2), { name: "job" });
    await machine.queue("jobs", { concurrency: 1 });
    const [first, second] = await Promise.all([1, 2].map((n) => machine.spawn("job", n, { queue: "jobs" })));
    for await (const { type } of first.watch()) if (type === "log") break;
    const { waitingFor } = await second.inspect();
    await first.pause();
    await first.upgrade({ source: source(10) });
    await machine.space.out(["go"]);
    await machine.space.out(["go"]);
    const { status } = await first.inspect();
    await first.resume();
    const results = [await first.result(), await second.result()];
    const found = (await machine.search("cafe")).map(({ message }) => message);
    const { continuations } = await machine.prune({ olderThan: 0 });
    await machine.spawn("job", 3, { id: first.id });
    const gone = await failureOf(first.inspect());
    await machine.schedule("often", { cron: "* * * * * *", timezone: "Asia/Kolkata", program: "job", args: 4 });
    const [{ timezone }] = await machine.schedules();
    return { timezone, waits: waitingFor.kind, status, results, found, continuations, gone: gone.code };
  });
  expect(seen).toEqual({
    timezone: "Asia/Kolkata",
    waits: "queue",
    status: "paused",
    results: [10, 4],
    found: ["café 2", "café 1"],
    continuations: 2,
    gone: "CONTINUATION_NOT_FOUND",
  });
});
