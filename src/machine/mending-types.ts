import type { InstallOptions, Program } from "./types.ts";

/** An installed program, its name, or source that is installed only if a continuation moves to it. */
export type NewSource = Program | string | (InstallOptions & { source: string | Uint8Array });

export interface UpgradeOptions {
  /** Values for locals and globals that the new source sets in code which the continuation has passed. */
  locals?: Record<string, unknown>;
  /** Reports what would happen, and changes nothing. */
  dryRun?: boolean;
}

export interface BulkUpgradeOptions extends UpgradeOptions {
  /** The name of the program whose continuations are to move: that of the new one unless given. */
  from?: string;
}

export interface Upgraded {
  /** False if it ran that program already. */
  isChanged: boolean;
  cursor: number;
}

export interface UpgradeRefusal {
  id: string;
  reason: string;
  chunk?: string;
  line?: number;
}

export interface UpgradeReport {
  /** How many moved, or would in a dry run. */
  upgraded: number;
  /** How many ran that program already. */
  unchanged: number;
  refused: UpgradeRefusal[];
}

export interface ForkOptions {
  /** A cursor of `history()`: the latest unless given. */
  at?: number;
  /** The same id and cursor again give the same fork. */
  id?: string;
  /** New values for locals that are in scope there. */
  locals?: Record<string, unknown>;
  /** Upgrades the fork before its first step. Otherwise it runs the program that the cursor had. */
  program?: NewSource;
}
