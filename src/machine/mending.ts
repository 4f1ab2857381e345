// Checks the arguments of an upgrade, a retry or a fork, and gives each its transactions.

import { encodeWithin } from "../executor/encode-within.ts";
import { Context } from "../mending/context.ts";
import { fork as forkRow } from "../mending/fork.ts";
import { explain, Refusal, requireUsed } from "../mending/refusal.ts";
import { retry as retryRow } from "../mending/retry.ts";
import { States } from "../mending/states.ts";
import { installedTarget, type Target } from "../mending/target.ts";
import { applyUpgrade, isUpToDate, planUpgrade } from "../mending/upgrade.ts";
import { upgradeSome } from "../mending/upgrade-some.ts";
import { randomToken } from "../scheduler/host.ts";
import { type ContinuationRow, readContinuation, requireKept } from "../store/continuations.ts";
import type { Transaction } from "../store/transaction.ts";
import { decodeValue } from "../values/encoding.ts";
import { CursorsError } from "../values/errors.ts";
import { canonical, type ValueMap } from "../values/value.ts";
import { prepareProgram } from "./programs.ts";
import type { Session } from "./session.ts";
import type { BulkUpgradeOptions, ForkOptions, NewSource, Upgraded, UpgradeOptions, UpgradeReport } from "./types.ts";
import { invalid, readChoice, readCount, readName, requireKnown, requireObject } from "./validate.ts";

const VERBS = { UPGRADE_REFUSED: "upgraded", RETRY_REFUSED: "retried", FORK_REFUSED: "forked" } as const;

export async function upgrade(
  session: Session,
  key: number,
  to: NewSource,
  options: UpgradeOptions,
): Promise<Upgraded> {
  requireKnown(options, ["locals", "dryRun"], "upgrade");
  const locals = readLocals(session, options.locals);
  const findTarget = prepareTarget(session, to, key);
  const work = (transaction?: Transaction): Upgraded =>
    refusingAs("UPGRADE_REFUSED", session, key, (context, row) => {
      if (row.status === "done" || row.status === "cancelled") throw new Refusal(`it is ${row.status}`);
      const target = findTarget(context);
      if (isUpToDate(session.body, row, target)) return { isChanged: false, cursor: row.cursor };
      const plan = planUpgrade(context, row, target, locals);
      requireUsed(locals, plan.used, "is new in the source; only a fork edits those that have a value");
      if (transaction === undefined) return { isChanged: true, cursor: row.cursor };
      applyUpgrade(transaction, context, row, target, plan);
      return { isChanged: true, cursor: row.cursor + 1 };
    });
  return isDryRun(options) ? session.read(work) : session.change(work);
}

export async function upgradeAll(session: Session, to: NewSource, options: BulkUpgradeOptions): Promise<UpgradeReport> {
  requireKnown(options, ["from", "locals", "dryRun"], "upgrade");
  const { body } = session;
  const locals = readLocals(session, options.locals);
  const states = new States(body.programs);
  const findTarget = prepareTarget(session, to);
  const target = session.read(() => findTarget(new Context(body, states)));
  const request = { name: readName(options.from ?? target.name, "from"), target, locals };
  const isDry = isDryRun(options);
  const report: UpgradeReport = { upgraded: 0, unchanged: 0, refused: [] };
  for (let after: number | undefined = 0; after !== undefined; ) {
    const from: number = after;
    const work = (transaction?: Transaction): ReturnType<typeof upgradeSome> =>
      upgradeSome(transaction, new Context(body, states), request, from);
    if (isDry) await new Promise<void>((resolve) => body.host.defer(resolve));
    // A repeated call has nothing to be spared: it finds those that have moved unchanged.
    const some = isDry ? session.read(work) : await session.during(undefined, () => session.change(work));
    report.upgraded += some.upgraded;
    report.unchanged += some.unchanged;
    report.refused.push(...some.refused);
    after = some.last;
  }
  return report;
}

export async function retry(session: Session, key: number): Promise<void> {
  await session.change((transaction) =>
    refusingAs("RETRY_REFUSED", session, key, (context, row) => retryRow(transaction, context, row)),
  );
}

export async function fork(session: Session, key: number, options: ForkOptions): Promise<[key: number, id: string]> {
  requireKnown(options, ["at", "id", "locals", "program"], "fork");
  const cursor = options.at === undefined ? undefined : readCount(options.at, "at", 0);
  const id = readName(options.id ?? `fork-${randomToken(session.body.host).slice(-16)}`, "id");
  const locals = readLocals(session, options.locals);
  const findTarget = options.program === undefined ? undefined : prepareTarget(session, options.program, key);
  return session.change((transaction) =>
    refusingAs("FORK_REFUSED", session, key, (context, row) => [
      forkRow(transaction, context, row, { id, cursor, locals, target: findTarget?.(context) }),
      id,
    ]),
  );
}

function refusingAs<Result>(
  code: keyof typeof VERBS,
  { body }: Session,
  key: number,
  work: (context: Context, row: ContinuationRow) => Result,
): Result {
  const row = readContinuation(body.store, requireKept(body.store, key));
  try {
    return work(new Context(body), row);
  } catch (thrown) {
    const { text, ...details } = explain(thrown);
    throw Object.assign(new CursorsError(code, `${JSON.stringify(row.id)} cannot be ${VERBS[code]}: ${text}`), details);
  }
}

/** Source with no name takes that of the program which the continuation `key` runs. */
function prepareTarget(session: Session, to: NewSource, key?: number): (context: Context) => Target {
  const { programs, store } = session.body;
  if (typeof to === "string" || typeof (to as { id?: unknown } | undefined)?.id === "string")
    return (context) => installedTarget(context, programs.find(to as Parameters<typeof programs.find>[0]));
  if (typeof to !== "object" || to === null || !("source" in to))
    throw invalid("the new program must be one that install returned, its name, or { source }");
  const { source, ...options } = to;
  const current = key === undefined ? undefined : session.readOnce(() => readContinuation(store, key));
  const program = prepareProgram(source, {
    ...options,
    name: options.name ?? (current && programs.get(current.program).name),
  });
  const keys = new WeakMap<Transaction, number>();
  function install(transaction: Transaction): number {
    if (!keys.has(transaction)) {
      programs.install(transaction, program);
      keys.set(transaction, programs.find(program));
    }
    return keys.get(transaction) as number;
  }
  return () => ({ ...program, install });
}

function readLocals({ body }: Session, given: unknown = {}): ValueMap {
  requireObject(given, "locals");
  return decodeValue(encodeWithin(canonical(given, "locals"), body.limits.valueBytes, "locals")) as ValueMap;
}

function isDryRun({ dryRun = false }: UpgradeOptions): boolean {
  return readChoice(dryRun, [true, false], "dryRun");
}
