import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/command.ts";
import { joinHere, launchHub } from "../support/hub-command.ts";

const failure = (status, text) => ({ status, stdout: "", stderr: expect.stringContaining(text) });

test("a hub keeps its token and its tuples, and shares neither its file nor its port", async () => {
  const { launch, cursors } = project();
  const first = await launchHub(launch);
  const { port } = new URL(first.url);
  const { machine, connection } = await joinHere(first);
  await machine.space.out(["kept"], { scope: "party" });
  await connection.flush();
  expect(await cursors("hub", "--port", "0")).toEqual(failure(1, "is in use by another hub"));
  expect(await cursors("hub", "--db", "other.db", "--port", port)).toEqual(failure(1, "address already in use"));
  first.child.kill("SIGTERM");
  expect(await first.ended).toMatchObject({ status: 0, stderr: "" });

  const second = launch("hub", "--port", port);
  expect(await second.printed("token", "stdout")).toBe(`listening on ${first.url}\ntoken: ${first.token}\n`);
  expect(await (await joinHere(first)).machine.space.query(["kept"], { scope: "party" })).toHaveLength(1);
});

test("a hub refuses a body's database and a foreign file, and leaves them as they were", async () => {
  const { folder, cursors } = project({ "notes.txt": "Not a database.\n".repeat(100) });
  await cursors("out", "[1]", "--db", "body.db");
  for (const name of ["body.db", "notes.txt"]) {
    const before = readFileSync(join(folder, name));
    expect(await cursors("hub", "--db", name, "--port", "0")).toEqual(failure(2, name));
    expect(readFileSync(join(folder, name)).equals(before)).toBe(true);
  }
});

test("limits are read from a file that Windows saved, and a given token is not printed", async () => {
  const { launch, cursors } = project({ "limits.json": '\uFEFF{\r\n  "bodies": 1\r\n}\r\n' });
  const token = "a-token-that-is-long-enough";
  const hub = await launchHub(launch, "--limits", "@limits.json", "--token", token);
  expect(hub.token).toBeUndefined();
  const states = [];
  while (states.length < 2) states.push((await (await joinHere({ ...hub, token })).connection.status()).state);
  expect(states).toEqual(["online", "offline"]);
  const wrong = { null: "must be a JSON object", 5: "must be a JSON object", '{"body": 1}': 'no limit "body"' };
  for (const [limits, text] of Object.entries(wrong))
    expect(await cursors("hub", "--port", "0", "--limits", limits)).toEqual(failure(2, text));
});

test("a token admits to its scope with its rights until it is revoked, and a public scope needs none", async () => {
  const { launch, cursors, json } = project();
  const hub = await launchHub(launch);
  const make = (...flags) => cursors("token", "party", "--token", hub.token, ...flags);
  const order = ["scope", "party", "--hub", hub.url, "--token"];
  expect(await make("--rights", "read,fly")).toEqual(failure(2, "one or more of read, assert, take, exec"));
  const refused = { code: "UNAUTHORIZED" };
  const expired = (await make("--rights", "read", "--ttl", "1ms")).stdout.trim();
  const token = (await make("--rights", "read, take", "--ttl", "1h")).stdout.trim();
  await expect(joinHere({ ...hub, token: expired })).rejects.toMatchObject(refused);
  expect((await (await joinHere({ ...hub, token })).connection.status()).rights).toEqual(["read", "take"]);
  expect(await cursors(...order, token, "--public")).toEqual(failure(2, "only the hub's own token"));

  expect(await json(...order, hub.token, "--revoke", token, "--public")).toMatchObject({ isPublic: true });
  await expect(joinHere({ ...hub, token })).rejects.toMatchObject(refused);
  expect((await (await joinHere({ url: hub.url })).connection.status()).rights).toEqual(["read"]);
  expect((await cursors(...order, hub.token, "--private")).stdout).toBe("scope   party\npublic  no\n");
  await expect(joinHere({ url: hub.url })).rejects.toMatchObject(refused);
  hub.child.kill();
  await hub.ended;
  expect(await cursors(...order, hub.token)).toEqual(failure(1, "the hub is out of reach"));
});
