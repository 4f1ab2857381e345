// The peers, and what each needs before it can run.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import type { System } from "../durable-figures.ts";

interface Need {
  isMet(): boolean;
  readonly remedy: string;
}

export interface Peer extends System {
  readonly needs: readonly Need[];
}

const here = (path: string) => new URL(path, import.meta.url);
const readJson = (url: URL) => JSON.parse(readFileSync(url, "utf8"));

function packages(prefix: string): Need {
  const pinned = Object.entries(readJson(here("package.json")).dependencies).filter(([name]) =>
    name.startsWith(prefix),
  );
  return {
    isMet: () =>
      pinned.every(([name, version]) => {
        const manifest = here(`node_modules/${name}/package.json`);
        return existsSync(manifest) && readJson(manifest).version === version;
      }),
    remedy: "its packages: run `npm install --ignore-scripts --no-package-lock` in bench/peers",
  };
}

function command([program, ...args]: readonly string[], remedy: string): Need {
  return { isMet: () => spawnSync(program, args, { stdio: "ignore" }).status === 0, remedy };
}

const ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

export const PEERS = {
  restate: {
    name: "Restate",
    module: here("restate.js"),
    wrapper: ONLY_LOOPBACK,
    needs: [
      packages("@restatedev/"),
      command([...ONLY_LOOPBACK, "true"], "a network namespace: `unshare` and `ip` on the PATH, and user namespaces"),
    ],
  },
  dbos: {
    name: "DBOS",
    module: here("dbos.js"),
    needs: [
      packages("@dbos-inc/"),
      command(["sh", "-c", '"$(pg_config --bindir)/postgres" --version'], "PostgreSQL, with `pg_config` on the PATH"),
    ],
  },
  openworkflow: { name: "OpenWorkflow", module: here("openworkflow.js"), needs: [packages("openworkflow")] },
  temporal: {
    name: "Temporal",
    module: here("temporal.js"),
    needs: [packages("@temporalio/"), command(["temporal", "--version"], "its command, `temporal`, on the PATH")],
  },
} satisfies Record<string, Peer>;

export function missingFor({ name, needs }: Peer): string[] {
  return needs.filter((need) => !need.isMet()).map(({ remedy }) => `${name} needs ${remedy}`);
}
