import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startWorkerd } from "../../scripts/workerd.ts";
import { startExample } from "../support/example.ts";
import { folderWith, ROOT } from "../support/folder.ts";
import { installPacked, succeed } from "../support/packed.ts";

const APPLICATION = `
import { type EffectHandler, openMachine, PermanentError, type Status } from "cursor-machine";

const greet: EffectHandler<{ name: string }> = ({ name }, { attempt }) => {
  if (attempt > 1) throw new PermanentError("once is enough");
  return "hello " + name;
};
const machine = await openMachine({ path: "app.db", effects: { greet, echo: (payload) => payload } });
const handle = await machine.spawn(await machine.install('return cursors.effect("greet", ...)'), { name: "types" });
const greeting = await handle.result<string>();
const status: Status = (await handle.inspect()).status;
// @ts-expect-error If the types were missing, this would pass as any.
handle.missing;
const [{ count }] = await machine.query<{ count: number }>("SELECT count(*) AS count FROM receipts");
console.log(greeting, status, count);
await machine.close();
`;

const SHARING = `
import { type Connection, openMachine } from "cursor-machine";
import worker, { type Environment, routeToScope, ScopeHub } from "cursor-machine/cloudflare";
import { createToken, manageScope, type RunningHub, startHub } from "cursor-machine/hub";

export const route = (request: Request, environment: Environment): Promise<Response> => routeToScope(request, environment);
// @ts-expect-error If the types were missing, this would pass as any.
ScopeHub.missing;

export async function visit(hubs: { url: string; token: string }[]): Promise<void> {
  const own: RunningHub = await startHub({ path: ":memory:", port: 0, limits: { bodies: 5 } });
  // @ts-expect-error As above.
  own.missing;
  for (const { url, token } of [own, ...hubs]) {
    const machine = await openMachine({ path: ":memory:" });
    const guest = createToken(token, { scope: "party", rights: ["read"], ttl: "1h" });
    const connection: Connection = await machine.connect(url, { scope: "party", token: guest });
    const { isPublic } = await manageScope(url, { scope: "party", token });
    console.log((await connection.status()).state, isPublic, worker.fetch === routeToScope);
    await machine.close();
  }
  await own.close();
}
`;

test("installed from its tarball, the command, the typed library, the Worker and the examples work", {
  timeout: 300_000,
}, async () => {
  const folder = await installPacked({ "app.ts": APPLICATION, "sharing.ts": SHARING });

  const installed = join(folder, "node_modules/cursor-machine");
  for (const file of ["LICENSE", "dist/THIRD-PARTY-LICENSES", "definitions/cursors.lua"]) {
    expect(existsSync(join(installed, file)), file).toBe(true);
  }
  const order = (file) => join(installed, "examples/order", file);
  const call = [
    "run",
    order("order.lua"),
    "--args",
    `@${order("out-of-stock.json")}`,
    "--effects",
    order("effects.js"),
  ];
  expect(await succeed(folder, "node_modules/.bin/cursors", ...call)).toContain('"status":"refunded"');

  await succeed(
    folder,
    join(ROOT, "node_modules/.bin/tsc"),
    "--strict",
    "--module",
    "nodenext",
    "app.ts",
    "sharing.ts",
  );
  expect(await succeed(folder, process.execPath, "app.js")).toBe("hello types done 1\n");

  cpSync(join(installed, "cloudflare"), join(folder, "hub"), { recursive: true });
  expect(existsSync(join(folder, "hub/wrangler.json"))).toBe(true);
  const token = "the-token-of-the-owner";
  const { url, miniflare } = await startWorkerd({ token, folder: folderWith(), main: join(folder, "hub/worker.js") });
  onTestFinished(() => miniflare.dispose());
  const visit = `import("./sharing.js").then(({ visit }) => visit(${JSON.stringify([{ url, token }])}))`;
  expect(await succeed(folder, process.execPath, "--eval", visit)).toBe("online false true\n".repeat(2));

  for (const name of ["watch-party", "nvme"]) {
    const server = await startExample(name, { root: installed });
    const { hub } = await (await fetch(new URL("invitation", server.url))).json();
    expect(await (await fetch(hub.replace("ws:", "http:"))).text()).toContain("Cursor Machine hub");
  }
});
