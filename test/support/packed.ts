import { cpSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { start } from "./command.ts";
import { folderWith, ROOT } from "./folder.ts";

export async function succeed(cwd, file, ...args) {
  const { status, stdout, stderr } = await start(file, args, { cwd }).ended;
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** Packing builds, and other tests are using this checkout's build, so a copy is packed. */
async function pack() {
  const copy = folderWith();
  for (const name of readdirSync(ROOT).filter((name) => !/^(\..*|dist|node_modules|.*\.tgz)$/.test(name))) {
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  await succeed(copy, "npm", "pack");
  return join(
    copy,
    readdirSync(copy).find((name) => name.endsWith(".tgz")),
  );
}

/** A user's folder with these files, in which the package has been installed from its tarball. */
export async function installPacked(files) {
  const folder = folderWith({ "package.json": '{ "type": "module" }', ...files });
  await succeed(folder, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", await pack());
  return folder;
}
