import { expect, test } from "vitest";
import { CHECKOUT, serveShop } from "../support/capnweb.ts";
import { project } from "../support/command.ts";

test("the command names the grant that a capnweb effect lacks, and runs it with that grant", async () => {
  const { origin } = await serveShop();
  const { cursors } = project({ "checkout.lua": CHECKOUT });
  const run = (...flags) => cursors("run", "checkout.lua", "--args", JSON.stringify(origin), ...flags);
  expect((await run()).stderr).toContain("--grant capnweb:ORIGIN (or --grant capnweb, for all)");
  expect((await run("--grant", "capnweb:http://127.0.0.1:1")).stderr).toContain(`--grant capnweb:${origin}`);
  expect(await run("--grant", `capnweb:${origin}`)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("urn"),
  });
});
