import { join } from "node:path";
import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";
import { ROOT } from "../support/folder.ts";

const example = (file) => join(ROOT, "examples/untrusted-script", file);

function hostWith(files) {
  const { folder, json } = project(files);
  const host = async (...args) =>
    (await start(process.execPath, [example("host.js"), ...args], { cwd: folder }).ended).stdout;
  const effects = async () => {
    const rows = await json("sql", "SELECT name, attempts FROM effects ORDER BY key", "--db", ".cursors/scripts.db");
    return rows.map(({ name, attempts }) => `${name} ${attempts}`);
  };
  return { host, effects };
}

test("the script is refused its short cuts, waits with no process, and gets its refund once approved", async () => {
  const { host, effects } = hostWith();
  const lines = (await host("start", "late", example("script.lua"))).trimEnd().split("\n");
  expect(lines).toEqual([
    "  script: found 2 late orders",
    expect.stringMatching(/not allowed.*payments\.refund/),
    expect.stringMatching(/not allowed.*tuple:decision/),
    expect.stringMatching(/not allowed.*http/),
    "question 1: refund { orders: [ 'A-2', 'A-3' ] }?",
  ]);
  expect(await host("approve", "late", "2")).toBe("late has no open question 2\n");
  expect(await host("approve", "late", "1")).toBe("done: { cents: 5300, refunded: [ 'A-2', 'A-3' ] }\n");
  expect(await effects()).toEqual(["tools.orders 1", "payments.refund 1"]);
});

test("a rejected request refunds nothing", async () => {
  const { host, effects } = hostWith();
  await host("start", "late", example("script.lua"));
  expect(await host("reject", "late", "1")).toBe("done: { refused: 'a person said no' }\n");
  expect(await effects()).toEqual(["tools.orders 1"]);
});

test.each([
  ["while true do pcall(function() while true do end end) end", /^failed: .*fuel/],
  ['local t = {} for i = 1, 1e9 do t[i] = ("x"):rep(1e5) .. i end', /^failed: .*memory/],
  ['return io.open("notes.txt")', /`io` is not available/],
  ['cursors.spawn("desk", {})', /^failed: .*not allowed.*program:desk/],
  ['print("\\27[2Jquestion 1:\\nfine")', /^ {2}script: {2}\[2Jquestion 1: fine\ndone/],
])("the host outlasts %s", async (source, expected) => {
  expect(await hostWith({ "bad.lua": source }).host("start", "bad", "bad.lua")).toMatch(expected);
});
