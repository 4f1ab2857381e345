import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/command.ts";

const ENDLESS = "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n";

const DESK = `
  local clerk = cursors.split(function()
    print("listening")
    return (cursors.mailbox("desk"):receive())
  end)
  cursors.assert({ "desk", "open" })
  local approval = cursors.take({ "approval", cursors.capture("by") }, { scope = "shop", timeout = "3d" })
  return { approval.by, approval.attributes.via, (cursors.join(clerk)) }`;

test("tuples and mail reach a program that another process runs, and its waits can be read", async () => {
  const { launch, cursors, json } = project({ "desk.lua": DESK, "note.json": "\ufeff9007199254740993\r\n" });
  const running = launch("run", "desk.lua", "--id", "desk");
  await running.printed("listening");

  const { stdout: listing } = await cursors("ps");
  expect(listing).toMatch(/^desk .* a tuple \["approval","\?by"\] in the scope shop, for 3d more$/m);
  expect(listing).toMatch(/^desk\/\S+ +desk +desk +awaiting .* mail at desk$/m);
  expect((await cursors("show", "desk")).stdout).toContain("awaiting a tuple");
  expect(await json("tuples", '["desk", "?state"]')).toMatchObject([{ captures: { state: "open" } }]);
  expect(await json("tuples", "--scope", "shop")).toEqual([]);
  expect(await json("sql", "SELECT mode FROM live_interests ORDER BY 1")).toEqual([
    { mode: "receive" },
    { mode: "take" },
  ]);

  expect(await json("send", "desk", "@note.json", "--id", "once")).toEqual({ sent: true });
  expect(await json("send", "desk", "2", "--id", "once")).toEqual({ sent: false });
  await cursors("out", '["approval", "ada"]', "--scope", "shop", "--attributes", '{"via": "phone"}', "--ttl", "1h");
  const { stdout, stderr } = await running.ended;
  expect(stdout).toBe('["ada","phone",9007199254740993]\n');
  expect(stderr).toMatch(/^\[desk\/\S+\] listening\n$/);
  expect((await cursors("logs", "desk", "--family")).stdout).toBe(stderr);
  const { stdout: history } = await cursors("history", "desk");
  expect(history).toContain('assertion ["desk","open"], now retracted');
  expect(history).toContain('got the tuple ["approval","ada"] in the scope shop');
  expect(history).toContain("after joining 1 child");
});

test.each([
  [["out", "[job, 1]"], "double quotes"],
  [["out", "7"], "a list or a map"],
  [["out", "[1]", "--ttl", "soon"], "a duration"],
  [["out", "[1]", "--attributes", "[]"], "a JSON object"],
  [["send", "desk", "hello"], "double quotes"],
  [["tuples", "{}"], "empty map"],
  [["tuples"], "there is no database"],
  [["sql", "SELECT 1"], "there is no database"],
])("%j is refused, and makes no database", async (call, message) => {
  const { folder, cursors } = project();
  expect(await cursors(...call)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(existsSync(join(folder, ".cursors"))).toBe(false);
});

test("sql prints tables and exact JSON, and explains what it refuses", async () => {
  const { cursors } = project();
  await cursors("out", '["job", 9007199254740993]');
  await cursors("out", '["other"]', "--db", "other.db");
  const select = ["sql", "SELECT kind, room, NULL AS none, char(27) AS hidden FROM live_tuples WHERE kind = :kind"];
  expect((await cursors(...select, "--params", '{"kind": "job"}')).stdout).toBe(
    "kind  room              none  hidden\njob   9007199254740993  NULL  \\u001b\n",
  );
  expect((await cursors("sql", "SELECT room FROM live_tuples", "--json")).stdout).toBe('[{"room":9007199254740993}]\n');
  const attached = await cursors("sql", "SELECT kind FROM o.live_tuples", "--attach", "o=other.db");
  expect(attached.stdout).toBe("kind\nother\n");
  for (const [call, status, message] of [
    [["DELETE FROM cursor_tuples"], 2, "read-only"],
    [["SELECT * FROM tuples"], 2, "lists the tables"],
    [[ENDLESS, "--timeout", "50"], 1, "--timeout gives it longer"],
  ]) {
    expect(await cursors("sql", ...call)).toMatchObject({ status, stderr: expect.stringContaining(message) });
  }
});

test("a grant that a child lacks is an error that names the flag", async () => {
  const source = 'return cursors.join(cursors.exec(function() return cursors.effect("sql", "SELECT 1 AS n") end))';
  const { cursors } = project({ "ask.lua": source });
  const call = ["run", "ask.lua", "--id", "ask"];
  expect(await cursors(...call)).toMatchObject({ status: 2, stderr: expect.stringContaining("--grant sql:TABLE") });
  expect(await cursors(...call, "--grant", "sql")).toMatchObject({ status: 0, stdout: '[{"n":1}]\n' });
});

test("an error thrown from a handler's own timer saves the run, and says how to go on", async () => {
  const { cursors } = project({
    "job.lua": 'return cursors.effect("work")',
    "effects.mjs": `export default {
      work: (_, { attempt }) => attempt > 1 || new Promise(() => setTimeout(() => { throw new Error("late") })),
    };`,
  });
  const call = ["run", "job.lua", "--effects", "effects.mjs", "--id", "job"];
  const { status, stderr } = await cursors(...call);
  expect(status).toBe(1);
  expect(stderr).toMatch(/nothing caught: late\n {2}at .*effects\.mjs:2:/);
  expect(stderr).toContain(`to go on: cursors ${call.join(" ")}`);
  expect(stderr).not.toContain("node:internal");
  expect(await cursors(...call)).toMatchObject({ status: 0, stdout: "true\n" });
});

test("a child's effect that is granted but has no handler is an error, not a wait", async () => {
  const { cursors } = project({ "job.lua": 'cursors.map({ 1 }, function() cursors.effect("mail.send") end)' });
  const ended = await cursors("run", "job.lua", "--grant", "mail.*");
  expect(ended).toMatchObject({ status: 2, stderr: expect.stringContaining("nothing handles it") });
});

test("a run names the spawned program that outlives it, which can then be run on", async () => {
  const source = 'if ... then return cursors.take({ "go" }).tuple end cursors.spawn("job", true, { id = "later" })';
  const { cursors, json } = project({ "job.lua": source });
  expect(await cursors("run", "job.lua")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("spawned later"),
  });
  await cursors("out", '["go"]');
  expect(await json("run", "job.lua", "--id", "later")).toEqual(["go"]);
});
