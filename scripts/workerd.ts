// Runs the deployable Worker in workerd, on loopback: bundled as Wrangler would, and bound as its config says.

import { readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Miniflare } from "miniflare";

const FOLDER = fileURLToPath(new URL("../cloudflare/", import.meta.url));

export interface WorkerdOptions {
  token?: string;
  /** Where the objects' databases are kept. */
  folder: string;
  port?: number;
  limits?: Record<string, number>;
  /** A Worker that wraps the deployable one, in its place. */
  main?: string;
  /** Given what workerd prints, in place of the console. */
  onOutput?(text: string): void;
}

export async function startWorkerd(options: WorkerdOptions): Promise<{ url: string; miniflare: Miniflare }> {
  const config = JSON.parse(readFileSync(`${FOLDER}wrangler.json`, "utf8"));
  const { token, folder, port = 0, limits = {}, main = FOLDER + config.main, onOutput } = options;
  const bundle = await build({ entryPoints: [main], bundle: true, format: "esm", platform: "neutral", write: false });
  const [{ name, class_name: className }] = config.durable_objects.bindings;
  const miniflare = new Miniflare({
    modules: [{ type: "ESModule", path: "worker.js", contents: bundle.outputFiles[0].text }],
    compatibilityDate: config.compatibility_date,
    durableObjects: { [name]: { className, useSQLite: config.migrations[0].new_sqlite_classes.includes(className) } },
    durableObjectsPersist: folder,
    bindings: { HUB_LIMITS: limits, ...(token === undefined ? {} : { HUB_TOKEN: token }) },
    handleRuntimeStdio:
      onOutput &&
      ((...streams: Readable[]): void => {
        for (const stream of streams) stream.setEncoding("utf8").on("data", onOutput);
      }),
    cf: false,
    host: "127.0.0.1",
    port,
  });
  return { url: `ws://${(await miniflare.ready).host}`, miniflare };
}
