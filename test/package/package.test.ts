import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/folder.ts";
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

test("installed from its tarball, the command and the typed library work", { timeout: 300_000 }, async () => {
  const folder = await installPacked({ "app.ts": APPLICATION });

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

  await succeed(folder, join(ROOT, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "app.ts");
  expect(await succeed(folder, process.execPath, "app.js")).toBe("hello types done 1\n");
});
