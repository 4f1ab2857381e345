// One hub and its bodies, which end together.

import { type ChildProcess, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { startWorkerd } from "../../scripts/workerd.ts";
import { type Bodies, type Call, driveBodies } from "./bodies.ts";

export const HUB_KINDS = ["Node", "workerd"] as const;
export type HubKind = (typeof HUB_KINDS)[number];

const TOKEN = "the-token-of-the-benchmark";
const pathOf = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

interface HubSettings {
  limits?: Record<string, number>;
  /** Counts what Cloudflare would bill, which slows workerd a little. */
  isMetered?: boolean;
}

interface BodySettings {
  count?: number;
  /** Where to connect, if not straight to the hub. */
  url?: string;
  offer?: string[];
  /** Reaches a place other than a new process. */
  call?: Call;
}

export class Stage implements AsyncDisposable {
  readonly folder = mkdtempSync(join(tmpdir(), "cursors-bench-"));
  url = "";
  readonly #endings: (() => Promise<unknown>)[] = [];

  static async open(kind: HubKind, { limits = {}, isMetered }: HubSettings = {}): Promise<Stage> {
    const stage = new Stage();
    stage.url = await (kind === "Node" ? stage.#startNodeHub(limits) : stage.#startWorkerd(limits, isMetered));
    return stage;
  }

  /** New bodies in one process, which have yet to join a scope. */
  async bodies({ count = 1, url = this.url, offer, call }: BodySettings = {}): Promise<Bodies> {
    const bodies = await driveBodies(call ?? this.#startProcess());
    const path = call ? "bench" : join(mkdtempSync(join(this.folder, "bodies-")), "body");
    await bodies.call("open", { path, count, url, token: TOKEN, offer });
    return bodies;
  }

  /** The same, in a scope. */
  async members(scope: string, settings?: BodySettings): Promise<Bodies> {
    const bodies = await this.bodies(settings);
    await bodies.call("join", scope);
    return bodies;
  }

  atEnd(ending: () => Promise<unknown>): void {
    this.#endings.push(ending);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const ending of this.#endings.toReversed()) await ending();
    rmSync(this.folder, { recursive: true });
  }

  async #startNodeHub(limits: object): Promise<string> {
    const options = ["--db", join(this.folder, "hub.db"), "--port", "0", "--limits", JSON.stringify(limits), "--json"];
    const hub = spawn(process.execPath, [pathOf("../../dist/cursors.js"), "hub", "--token", TOKEN, ...options], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.#endWith(hub);
    for await (const line of createInterface(hub.stdout)) {
      const url = line.match(/ws:[^"]+/);
      if (url) return url[0];
    }
    throw new Error("the hub did not start");
  }

  async #startWorkerd(limits: Record<string, number>, isMetered = false): Promise<string> {
    const main = isMetered ? pathOf("metered-worker.js") : undefined;
    const { url, miniflare } = await startWorkerd({ token: TOKEN, folder: this.folder, limits, main });
    this.atEnd(() => miniflare.dispose());
    return url;
  }

  #startProcess(): Call {
    const child = fork(pathOf("body-process.js"), { execArgv: [] });
    this.#endWith(child);
    const waiting = new Map<number, (result: never) => void>();
    let lastId = 0;
    child.on("message", ({ id, result }: { id: number; result: never }) => {
      waiting.get(id)?.(result);
      waiting.delete(id);
    });
    return (name, ...args) =>
      new Promise((resolve) => {
        waiting.set(++lastId, resolve);
        child.send({ id: lastId, name, args });
      });
  }

  #endWith(child: ChildProcess): void {
    const kill = (): boolean => child.kill();
    const fail = (): never => {
      throw new Error(`${child.spawnargs[1]} stopped before its workload was over`);
    };
    process.setMaxListeners(0).once("exit", kill);
    child.once("exit", fail);
    this.atEnd(() => {
      process.off("exit", kill);
      child.off("exit", fail).kill();
      return once(child, "exit");
    });
  }
}
