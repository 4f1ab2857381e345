import type { Command } from "commander";
import { backup } from "../../index.ts";
import { addCommand, type CommonOptions } from "../options.ts";
import { toJson, writeOut } from "../output.ts";

export function addBackup(cursors: Command): void {
  addCommand(cursors, "backup <file>", "copy the database as of one moment, while it is in use", [
    "backup backups/monday.db",
  ]).action(async (path: string, { db, json }: CommonOptions) => {
    const { bytes } = await backup(db, path);
    writeOut(json ? toJson({ path, bytes }) : `wrote ${bytes} bytes to ${path}`);
  });
}
