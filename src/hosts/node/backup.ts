import { chmod, link, mkdir, mkdtemp, open, rm, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { readName } from "../../machine/validate.ts";
import { explainFault } from "../../store/storage-error.ts";
import { CursorsError, messageOf } from "../../values/errors.ts";
import { copyDatabase } from "./sqlite.ts";

/** The copy has its name only once it is whole and on disk, and it replaces nothing. */
export async function writeBackup(from: string, to: string): Promise<{ bytes: number }> {
  const target = resolve(readName(to, "the path of a backup"));
  const folder = dirname(target);
  const exists = (): CursorsError => new CursorsError("FILE_EXISTS", `${to} exists already; a backup replaces nothing`);
  let scratch: string | undefined;
  try {
    if (await stat(target).catch(() => undefined)) throw exists();
    await mkdir(folder, { recursive: true });
    scratch = await mkdtemp(join(folder, ".backup-"));
    const copy = join(scratch, "copy.db");
    await copyDatabase(resolve(from), copy);
    // It holds the body's private key.
    await chmod(copy, 0o600);
    await link(copy, target);
    for (const path of process.platform === "win32" ? [target] : [target, folder]) {
      const file = await open(path, path === target ? "r+" : "r");
      await file.sync().finally(() => file.close());
    }
    return { bytes: (await stat(target)).size };
  } catch (thrown) {
    const error = explainFault(thrown, to);
    if (error instanceof CursorsError) throw error;
    throw new CursorsError("STORAGE_FAILED", `${to} could not be written: ${messageOf(thrown)}`, { cause: thrown });
  } finally {
    if (scratch !== undefined) await rm(scratch, { recursive: true, force: true });
  }
}
