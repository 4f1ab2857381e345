import { expect, test } from "vitest";
import { project } from "../support/command.ts";

const nap = (ending, before = "") => `${before}print("asleep") cursors.take({ "go" }) return ${ending}`;

test("upgrade reaches a continuation that another process is running", async () => {
  const { launch, cursors, json } = project({ "nap.lua": nap("1"), "next.lua": nap("fee", "local fee = 1\n") });
  const running = launch("run", "nap.lua", "--id", "n");
  await running.printed("asleep");

  const all = ["upgrade", "--all", "next.lua", "--from", "nap"];
  expect(await cursors(...all, "--dry-run")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^n: next.lua:2: .*`fee`.*\n0 can be upgraded, 0 unchanged, 1 refused\n$/),
  });
  expect(await cursors("upgrade", "n", "next.lua")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/`fee`/),
  });
  expect(await json(...all, "--locals", '{"fee": 7}')).toEqual({ upgraded: 1, unchanged: 0, refused: [] });
  expect((await cursors("history", "n")).stdout).toMatch(/\n2 .* upgrade +to next \w{12}\n/);
  await cursors("out", '["go"]');
  expect(await running.ended).toMatchObject({ status: 0, stdout: "7\n" });
});

test.each([
  [["upgrade", "n"], /an id and a file, or --all/],
  [["upgrade", "n", "nap.lua", "--locals", "[]"], /--locals must be a JSON object/],
  [["fork", "n", "--at", "last"], /--at must be the number of a cursor/],
])("a wrong call is named: %j", async (words, message) => {
  const { cursors } = project({ "nap.lua": nap("1") });
  expect(await cursors(...words)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});
