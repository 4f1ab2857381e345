/** Which function and which local of an edited program is which of the old. It is worked out as states ask for it. */
import type { ProgramIr } from "../compiler/ir.ts";
import { align } from "./align.ts";
import type { Local, Outline } from "./outline.ts";
import { type Declaration, Version } from "./version.ts";

/** One function in both versions. */
export interface Pair {
  readonly from: number;
  readonly to: number;
  readonly before: Outline;
  readonly after: Outline;
  /** As `align` gives them. */
  readonly partners: readonly number[];
  /** For each local of the new version, the same one of the old. */
  readonly oldLocals: ReadonlyMap<Local, Local>;
}

export class Comparison {
  readonly before: Version;
  readonly after: Version;
  readonly #pairs = new Map<number, Pair | undefined>();

  constructor(before: ProgramIr, after: ProgramIr) {
    const numbers = new Map<string, number>();
    this.before = new Version(before, numbers);
    this.after = new Version(after, numbers);
  }

  /** Takes a function of the old version. */
  findPair(from: number): Pair | undefined {
    if (!this.#pairs.has(from)) {
      const to = this.#findFunction(from);
      this.#pairs.set(from, to === undefined ? undefined : this.#pair(from, to));
    }
    return this.#pairs.get(from);
  }

  pairOf(from: number): Pair {
    const pair = this.findPair(from);
    if (pair !== undefined) return pair;
    const { title } = this.before.functions[from];
    throw this.before.mismatch(`${title} is still in use, and nothing in the new source is certain to be it`, from);
  }

  /** The old version of what the new version of `from`, or of a function around it, declares. */
  oldDeclaration(from: number | undefined, { owner, local }: Declaration): Declaration | undefined {
    if (from === undefined) return undefined;
    const pair = this.pairOf(from);
    if (pair.to !== owner) return this.oldDeclaration(this.before.functions[from].parent, { owner, local });
    if (this.after.isEnvironment({ owner, local })) return this.before.capturedBy(from)[0];
    const old = pair.oldLocals.get(local);
    return old && { owner: from, local: old };
  }

  #findFunction(from: number): number | undefined {
    const { parent, chunk } = this.before.functions[from];
    if (parent === undefined) {
      const { module } = this.before.ir.chunks[chunk];
      return this.after.ir.chunks.find((each) => each.module === module)?.function;
    }
    const outer = this.findPair(parent);
    if (outer === undefined) return undefined;
    const name = nameOf(this.before, from);
    const namesakes = (version: Version, closures: readonly number[]): number[] =>
      closures.filter((index) => nameOf(version, index) === name);
    const allIn = ({ entries }: Outline): number[] => entries.flatMap(({ closures }) => closures);
    const entry = outer.before.entries.findIndex(({ closures }) => closures.includes(from));
    const olds = namesakes(this.before, outer.before.entries[entry].closures);
    const news = namesakes(this.after, outer.after.entries[outer.partners[entry]]?.closures ?? []);
    if (news.length > 0) return this.#findAmong(from, olds, news);
    const elsewhere = namesakes(this.after, allIn(outer.after));
    const isUnique = name !== "function" && namesakes(this.before, allIn(outer.before)).length === 1;
    return isUnique && elsewhere.length === 1 ? elsewhere[0] : undefined;
  }

  /** Among the functions of one statement: one that is unchanged, or else the only one that is. */
  #findAmong(from: number, olds: readonly number[], news: readonly number[]): number | undefined {
    const [oldDigests, newDigests] = [
      olds.map((index) => this.before.digestOf(index)),
      news.map((index) => this.after.digestOf(index)),
    ];
    const digest = this.before.digestOf(from);
    const isKept = newDigests.includes(digest);
    const oldPeers = olds.filter((_, at) =>
      isKept ? oldDigests[at] === digest : !newDigests.includes(oldDigests[at]),
    );
    const newPeers = news.filter((_, at) =>
      isKept ? newDigests[at] === digest : !oldDigests.includes(newDigests[at]),
    );
    const isCertain = oldPeers.length === newPeers.length && (isKept || oldPeers.length === 1);
    return isCertain ? newPeers[oldPeers.indexOf(from)] : undefined;
  }

  #pair(from: number, to: number): Pair {
    const [before, after] = [this.before.outline(from), this.after.outline(to)];
    const partners = align(before.entries, after.entries);
    if (partners === undefined)
      throw this.before.mismatch(`${before.ir.title} has been edited, and is too long to compare`, from);
    const [olds, news] = [before, after].map(({ locals }) => [...new Set(locals.values())]);
    const oldLocals = new Map<Local, Local>();
    const pairUp = (isSame: (old: Local, local: Local) => boolean): void => {
      const taken = new Set(oldLocals.values());
      const oldsByName = groupByName(olds.filter((old) => !taken.has(old)));
      for (const [name, rivals] of groupByName(news.filter((local) => !oldLocals.has(local)))) {
        for (const local of rivals) {
          const [old, other] = (oldsByName.get(name) ?? []).filter((each) => isSame(each, local));
          if (old !== undefined && other === undefined && rivals.filter((each) => isSame(old, each)).length === 1)
            oldLocals.set(local, old);
        }
      }
    };
    const isAligned = (old: Local, local: Local): boolean =>
      old.entry < 0 || local.entry < 0 ? old.entry === local.entry : partners[old.entry] === local.entry;
    // Namesakes that one statement declares, as in `for _, _ in`, differ only in their order.
    pairUp((old, local) => isAligned(old, local) && rankOf(old, olds) === rankOf(local, news));
    pairUp(() => true);
    return { from, to, before, after, partners, oldLocals };
  }
}

function nameOf({ functions }: Version, index: number): string {
  const { path, parent } = functions[index];
  return path.slice(functions[parent as number].path.length + 1).replace(/#\d+$/, "");
}

function groupByName(locals: readonly Local[]): Map<string, Local[]> {
  const groups = new Map<string, Local[]>();
  for (const local of locals) groups.set(local.name, [...(groups.get(local.name) ?? []), local]);
  return groups;
}

function rankOf(local: Local, all: readonly Local[]): number {
  return all.filter(({ name, entry }) => name === local.name && entry === local.entry).indexOf(local);
}
