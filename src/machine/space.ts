import { search } from "../dataspace/search.ts";
import { isOnline } from "../dataspace/shared/scopes.ts";
import { indexShape, mayIndexShape } from "../dataspace/term-index.ts";
import type { Entry, Interest, Mode } from "../executor/space-packet.ts";
import { decodeContent, readLeaseMs } from "../executor/space-requests.ts";
import { project, unproject } from "../query/projection.ts";
import { CursorsError } from "../values/errors.ts";
import { captureFrom, readPattern } from "../values/pattern.ts";
import { canonical, type Value, type ValueMap } from "../values/value.ts";
import type { HostFacet } from "./host-facet.ts";
import { awaitMatch, observeChanges, quietly, untilOf } from "./host-matching.ts";
import { prepareOut, publicationOf } from "./publishing.ts";
import type { Session } from "./session.ts";
import { queryHub } from "./shared-query.ts";
import type {
  Assertion,
  AssertOptions,
  Facet,
  FacetOptions,
  Match,
  Observed,
  OutOptions,
  PatternInput,
  ScopeOptions,
  Space,
  SpaceCalls,
  TupleInput,
  WaitOptions,
} from "./space-types.ts";
import { invalid, readChoice, readCount, readMoment, requireKnown, requireObject } from "./validate.ts";
import { withinFacet } from "./within-facet.ts";

export const WAIT_OPTIONS = ["timeout", "signal", "scope"] as const;

/** A callback may stand before its options or after them. */
export function splitCallback<Work>(first: unknown, second: unknown, call: string): [Work | undefined, WaitOptions] {
  const [work, options = {}] = typeof first === "function" ? [first, second] : [second, first];
  if (work !== undefined && typeof work !== "function") throw invalid(`the callback of ${call} must be a function`);
  requireKnown(options as WaitOptions, WAIT_OPTIONS, call);
  return [work as Work | undefined, options as WaitOptions];
}

function toMatch<Captures>(entry: Entry, capture: (tuple: Value) => ValueMap): Match<Captures> {
  const [tuple, attributes] = decodeContent(entry.content);
  const { publisher, grant, leaseUntil } = entry;
  return {
    captures: capture(tuple) as Captures,
    tuple,
    attributes,
    publisher,
    grant,
    leaseUntil: leaseUntil ?? undefined,
  };
}

function requireAssertion(assertion: Assertion, call: string): Assertion {
  if (typeof assertion?.retract === "function") return assertion;
  throw invalid(`${call} needs the handle that assert returned`);
}

class Calls implements SpaceCalls {
  readonly #facet: HostFacet;
  readonly #session: Session;

  constructor(facet: HostFacet) {
    this.#facet = facet;
    this.#session = facet.session;
  }

  async assert(given: readonly unknown[] | AssertOptions, extra: AssertOptions = {}): Promise<Assertion> {
    if (!Array.isArray(given)) requireObject(given, "an assertion");
    requireObject(extra, "the options of assert");
    const options: AssertOptions & { tuple?: unknown } = Array.isArray(given)
      ? { ...extra, tuple: given }
      : { ...extra, ...given };
    requireKnown(options, ["tuple", "attributes", "publisher", "lease", "leaseUntil", "scope"], "assert");
    const expiresAt = options.leaseUntil === undefined ? undefined : readMoment(options.leaseUntil, "leaseUntil");
    if (expiresAt !== undefined && options.lease !== undefined)
      throw invalid("assert takes lease or leaseUntil, not both");
    const leaseMs = expiresAt === undefined ? readLeaseMs(options.lease) : undefined;
    const facet = this.#facet;
    const held = await facet.assert(
      { ...publicationOf(this.#session, "assertion", options.tuple, options), expiresAt },
      leaseMs,
    );
    return {
      retract: async () => facet.retract(held),
      replace: async (tuple, replacing = {}) => {
        requireKnown(replacing, ["attributes", "scope"], "replace");
        if ((replacing.scope ?? held.publication.scope) !== held.publication.scope)
          throw invalid("the assertion is in another scope than the one given");
        const attributes = canonical(replacing.attributes, "attributes");
        const content = this.#session.requests.content(canonical(tuple, "tuple"), attributes);
        if (await facet.replace(held, { ...held.hold, ...content, keepsAttributes: attributes === null })) return;
        throw new CursorsError(
          "ASSERTION_ENDED",
          "the assertion has ended, so it cannot be replaced; assert the tuple instead",
        );
      },
    };
  }

  async retract(assertion: Assertion): Promise<boolean> {
    return requireAssertion(assertion, "retract").retract();
  }

  async replace(
    assertion: Assertion,
    tuple: TupleInput,
    options?: ScopeOptions & { attributes?: object },
  ): Promise<Assertion> {
    await requireAssertion(assertion, "replace").replace(tuple, options);
    return assertion;
  }

  async out(tuple: TupleInput, options: OutOptions = {}): Promise<boolean> {
    return this.#session.change(prepareOut(this.#session, tuple, options));
  }

  async query<Captures>(
    pattern: PatternInput,
    options: ScopeOptions & { limit?: number } = {},
  ): Promise<Match<Captures>[]> {
    requireKnown(options, ["limit", "scope"], "query");
    const limit = readCount(options.limit ?? Number.MAX_SAFE_INTEGER, "limit", 0);
    const interest = this.#interest("query", pattern, options);
    const capture = captureFrom(interest.pattern);
    const session = this.#session;
    const { store } = session.body;
    if (session.scheduler.worker !== undefined && session.readOnce(() => isOnline(store, interest.scope)))
      return (await queryHub(this.#facet, interest, limit)).map((entry) => toMatch(entry, capture));
    const matches: Match<Captures>[] = [];
    let deservesIndex = false;
    await session.catchUp();
    session.read(() => {
      const found = search(store, interest, () => {
        deservesIndex = session.scheduler.worker !== undefined && mayIndexShape(store, interest.shape);
      });
      for (const { entry } of limit === 0 ? [] : found) if (matches.push(toMatch(entry, capture)) === limit) break;
    });
    if (deservesIndex) await session.change((transaction) => indexShape(transaction, interest.shape));
    return matches;
  }

  interest<Captures>(pattern: PatternInput, options: WaitOptions = {}): Promise<Match<Captures> | undefined> {
    return this.#awaitMatch("interest", pattern, options, undefined);
  }

  take<Result>(pattern: PatternInput, first?: unknown, second?: unknown): Promise<Result | undefined> {
    return this.#awaitMatch("take", pattern, first, second);
  }

  observe<Captures>(pattern: PatternInput, options: WaitOptions = {}): AsyncIterableIterator<Observed<Captures>> {
    requireKnown(options, WAIT_OPTIONS, "observe");
    const interest = this.#interest("observe", pattern, options);
    const capture = captureFrom(interest.pattern);
    return observeChanges<Observed<Captures>>(this.#facet, interest, options, (change) => ({
      change: change.isAdded ? "added" : "removed",
      match: toMatch(change, capture),
      id: change.key,
    }));
  }

  facet<Result>(work: (facet: Facet) => Result, options?: FacetOptions): Promise<Awaited<Result>>;
  facet(options?: FacetOptions): Facet;
  facet(work?: FacetOptions | ((facet: Facet) => unknown), options: FacetOptions = {}): Facet | Promise<unknown> {
    return typeof work === "function" ? withinFacet(() => this.#open(options), work) : this.#open(work ?? {});
  }

  #open(options: FacetOptions): Facet {
    requireKnown(options, ["republish"], "facet");
    const republish =
      options.republish === undefined ? undefined : readChoice(options.republish, [true, false], "republish");
    const inner = this.#facet.openFacet(republish);
    return Object.assign(new Calls(inner), { close: () => inner.end() });
  }

  #awaitMatch<Result>(mode: Mode, pattern: PatternInput, first: unknown, second: unknown): Promise<Result | undefined> {
    return quietly(() => {
      const [work, options] = splitCallback<(match: Match) => unknown>(first, second, mode);
      const interest = this.#interest(mode, pattern, options);
      return awaitMatch(this.#facet, {
        interest,
        until: untilOf(this.#facet, options.timeout),
        signal: options.signal,
        isTentative: work !== undefined,
        deliver({ entry }): unknown {
          const match = toMatch<ValueMap>(entry, captureFrom(interest.pattern));
          return work === undefined ? match : work(match);
        },
      }) as Promise<Result | undefined>;
    });
  }

  #interest(mode: Mode, pattern: PatternInput, { scope }: ScopeOptions): Interest {
    return this.#session.requests.interest(mode, readPattern(pattern), scope);
  }
}

export function openSpace(session: Session): Space {
  return Object.assign(new Calls(session.rootFacet), {
    async project(name: string, given: PatternInput, options: ScopeOptions = {}): Promise<void> {
      requireKnown(options, ["scope"], "project");
      const [pattern, scope] = [readPattern(given), session.requests.scope(options.scope)];
      await session.change((transaction) => project(transaction, name, pattern, scope));
    },
    unproject: async (name: string): Promise<boolean> => session.change((transaction) => unproject(transaction, name)),
  });
}
