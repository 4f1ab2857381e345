import { expect, test } from "vitest";
import { project, start } from "../support/command.ts";

const APPLICATION = `
import { any, openMachine as openHere } from "cursor-machine";
import { startHub } from "cursor-machine/hub";
import { openMachine } from "cursor-machine/thread";

const scope = "party";
let hub = await startHub({ path: "hub.db", port: 0 });
const { url, token } = hub;
const source = 'return cursors.join(cursors.exec(function() return cursors.effect("nvme", 20) end, { needs = { "nvme" } }))';
const server = await openMachine({ path: "server.db", effects: { nvme: (n) => n + 1 } });
await server.install(source);
console.log(await server.connect(url, { scope, token: "wrong" }).catch(({ code }) => code));
await server.connect(url, { scope, token, offer: ["nvme"] });
gc();

const first = await openMachine({ path: "app.db" });
const second = await openMachine({ path: "app.db" });
const held = await first.connect(url, { scope, token });
const standby = await second.connect(url, { scope, token });
console.log((await held.status()).state, (await standby.status()).state);
await first.close();
console.log(await (await second.spawn(await second.install(source))).result());
const { signers, faults } = await second.verify();
console.log(signers[0].body === (await server.bodyId()), faults);

await hub.close();
await second.space.out(["note"], { scope });
console.log(await standby.flush({ signal: AbortSignal.timeout(1) }).catch(({ name }) => name));
await second.close();

hub = await startHub({ path: "hub.db", port: Number(new URL(url).port) });
const again = await openMachine({ path: "app.db" });
const connection = await again.connect(url, { scope, token });
await connection.flush();
await connection.close();
console.log((await connection.status()).state);
const here = await openHere({ path: ":memory:" });
await here.connect(url, { scope, token });
console.log((await here.space.take([any], { scope })).tuple);
await Promise.all([here, again, server].map((machine) => machine.close()));
await hub.close();
`;

test("bodies on threads of their own share a scope, stand by, exec, and let the process end", async () => {
  const { folder } = project({ "package.json": '{ "type": "module" }', "app.js": APPLICATION });
  expect(await start(process.execPath, ["--expose-gc", "app.js"], { cwd: folder }).ended).toEqual({
    status: 0,
    stdout: "UNAUTHORIZED\nonline standby\n21\ntrue []\nTimeoutError\nclosed\n[ 'note' ]\n",
    stderr: "",
  });
});
