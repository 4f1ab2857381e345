import { parseCapability } from "../executor/capabilities.ts";
import type { Host } from "../scheduler/host.ts";
import { BUSY_PATIENCE_MS } from "../scheduler/pump.ts";
import { unblockGranted } from "../scheduler/unblock.ts";
import { findContinuationKey } from "../store/continuations.ts";
import type { Driver } from "../store/driver.ts";
import { initialise } from "../store/format.ts";
import { Grants } from "../store/grants.ts";
import { retryWhileBusy } from "../store/retry-busy.ts";
import { explainFault } from "../store/storage-error.ts";
import { LATER_SCHEMA } from "../tables/schema.ts";
import { parseDuration } from "../values/duration.ts";
import { ContinuationHandle } from "./handle.ts";
import { withMending } from "./lazy-mending.ts";
import { HostMailbox } from "./mailbox.ts";
import { readMetrics } from "./metrics.ts";
import { operationsOf } from "./operations/index.ts";
import { prepareProgram } from "./programs.ts";
import { Session } from "./session.ts";
import type { Settings } from "./settings.ts";
import { connect, readBodyId, verify } from "./sharing.ts";
import { openSpace } from "./space.ts";
import { prepareSpawn } from "./spawning.ts";
import { listSummaries } from "./summaries.ts";
import type {
  BulkUpgradeOptions,
  Connection,
  ConnectOptions,
  Duration,
  Handle,
  InstallOptions,
  ListFilter,
  Machine,
  Mailbox,
  Metrics,
  NewSource,
  Operations,
  Program,
  Progress,
  QueryOptions,
  QueryParameters,
  Row,
  ScopeOptions,
  Space,
  SpawnOptions,
  Summary,
  UpgradeReport,
  Verification,
} from "./types.ts";
import { invalid, readMoment, requireKnown } from "./validate.ts";

const DEFAULT_GRACE_MS = 1000;

/** What each host's `openMachine` calls. It closes the driver if it fails, and makes the host only for a body. */
export async function startMachine(settings: Settings, driver: Driver, createHost: () => Host): Promise<Machine> {
  let host: Host | undefined;
  try {
    await retryWhileBusy(BUSY_PATIENCE_MS, () => initialise(driver, settings.path, LATER_SCHEMA));
    host = createHost();
    const session = new Session(settings, driver, host);
    await session.start();
    return Object.assign(new OpenMachine(session), operationsOf(session));
  } catch (thrown) {
    driver.close();
    host?.close();
    throw explainFault(thrown, settings.path);
  }
}

/** For the parts of this package that serve a machine to another thread. */
export function sessionOf(machine: Machine): Session {
  if (machine instanceof OpenMachine) return OpenMachine.sessionOf(machine);
  throw invalid("only a machine that was opened on this thread can be served");
}

class OpenMachine implements Omit<Machine, keyof Operations> {
  readonly space: Space;
  readonly transaction: Machine["transaction"];
  readonly tables: Machine["tables"];
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
    this.space = openSpace(session);
    ({ transaction: this.transaction, tables: this.tables } = session.application);
  }

  static sessionOf(machine: OpenMachine): Session {
    return machine.#session;
  }

  mailbox(address: string, options: ScopeOptions = {}): Mailbox {
    return new HostMailbox(this.#session, address, options);
  }

  async query<Result = Row>(sql: string, parameters?: QueryParameters, options?: QueryOptions): Promise<Result[]> {
    await this.#session.catchUp();
    // The query has a connection of its own, which sees only the counts that have been saved.
    if (this.#session.scheduler.worker !== undefined && /machine_metrics/i.test(sql))
      await this.#session.change((transaction) => transaction.counters.save(transaction));
    return this.#session.queries.query(sql, parameters, options);
  }

  async attachLocal(path: string, schema: string): Promise<void> {
    await this.#session.queries.attach(path, schema);
  }

  async install(source: string | Uint8Array, options: InstallOptions = {}): Promise<Program> {
    const program = prepareProgram(source, options);
    await this.#session.change((transaction) => this.#session.body.programs.install(transaction, program));
    return { id: program.id, name: program.name, hash: program.hash, needs: program.needs };
  }

  async spawn(program: Program | string, args?: unknown, options: SpawnOptions = {}): Promise<Handle> {
    const spawned = await this.#session.change(prepareSpawn(this.#session.body, program, args, options));
    return new ContinuationHandle(this.#session, ...spawned);
  }

  upgrade(program: NewSource, options: BulkUpgradeOptions = {}): Promise<UpgradeReport> {
    return withMending(this.#session, ({ upgradeAll }) => upgradeAll(this.#session, program, options));
  }

  async get(id: string): Promise<Handle | undefined> {
    if (typeof id !== "string") throw invalid("get needs the id of a continuation, as text");
    const key = this.#session.readOnce(() => findContinuationKey(this.#session.body.store, id));
    return key === undefined ? undefined : new ContinuationHandle(this.#session, key, id);
  }

  async list(filter: ListFilter = {}): Promise<Summary[]> {
    return this.#session.read(() => listSummaries(this.#session.body.store, filter));
  }

  async grant(capability: string, options: { until?: number | Date } = {}): Promise<void> {
    requireKnown(options, ["until"], "grant");
    const granted = parseCapability(capability);
    const until = options.until === undefined ? null : readMoment(options.until, "until");
    const { grants } = this.#session.body;
    await this.#session.change((transaction) => {
      grants.add(transaction, [granted], null, until);
      unblockGranted(transaction, grants, undefined);
    });
  }

  async revoke(capability: string): Promise<void> {
    const revoked = parseCapability(capability);
    const { body, scheduler } = this.#session;
    await this.#session.change((transaction) => {
      body.grants.revoke(transaction, revoked);
      transaction.agenda.noteEffect(transaction.now);
      transaction.afterCommit(() => scheduler.worker?.noteGrants());
    });
  }

  async missingGrants(needs: readonly string[]): Promise<string[]> {
    const { body, scheduler } = this.#session;
    const grants = this.#session.readOnce(() => new Grants().reload(body.store));
    return grants.unmet(needs, scheduler.worker?.onlyId ?? "", body.clock.now());
  }

  async bodyId(): Promise<string> {
    return readBodyId(this.#session);
  }

  async connect(url: string, options: ConnectOptions): Promise<Connection> {
    return connect(this.#session, url, options);
  }

  async verify(id?: string): Promise<Verification> {
    return verify(this.#session, id);
  }

  async tick(): Promise<Progress> {
    return this.#session.work(0);
  }

  async runFor(duration: Duration): Promise<Progress> {
    return this.#session.work(parseDuration(duration, "the duration of runFor"));
  }

  async metrics(): Promise<Metrics> {
    return this.#session.readOnce(() => readMetrics(this.#session.body.store));
  }

  async close(options: { grace?: Duration } = {}): Promise<void> {
    requireKnown(options, ["grace"], "close");
    await this.#session.close(parseDuration(options.grace ?? DEFAULT_GRACE_MS, "grace"));
  }
}
