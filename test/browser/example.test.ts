import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startExample } from "../support/example.ts";
import { launch } from "./harness.ts";

test("an upload chosen with no server to be had survives a reload, and is sent once there is one", async () => {
  const first = await startExample("offline-upload");
  const { cwd } = first;
  const { context, openTab } = await launch(first.url.origin);
  const page = await openTab("/");
  await page.waitForSelector("input:enabled");
  first.child.kill();
  await first.ended;
  await context.setOffline(true);

  const file = { name: "<b>photo.jpg", mimeType: "image/jpeg", buffer: randomBytes(600_000) };
  await page.setInputFiles("input", file);
  await page.getByText("<b>photo.jpg: 0 of 600000 bytes").waitFor();
  await page.reload();
  await page.getByText("<b>photo.jpg: 0 of 600000 bytes").waitFor();

  await startExample("offline-upload", { cwd, port: first.url.port });
  await context.setOffline(false);
  await page.getByText("<b>photo.jpg: uploaded").waitFor();
  const folder = join(cwd, ".cursors/uploads");
  expect(readdirSync(folder).map((name) => file.buffer.equals(readFileSync(join(folder, name))))).toEqual([true]);
  expect(await page.textContent("[role=alert]")).toBe("");
});
