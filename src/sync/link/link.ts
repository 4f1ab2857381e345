// A body's connection to the hub of one scope, through any number of sockets. One process of a body holds it at a
// time; the links of the others stand by.

import { readBodyId, readPrivateKey } from "../../dataspace/identity.ts";
import { lastJournalKey } from "../../dataspace/shared/journal.ts";
import { handConnection, markLost, share } from "../../dataspace/shared/presence.ts";
import type { Right } from "../../dataspace/shared/records.ts";
import { findShared, lacksRight, noteScopesChanged, type SharedScope } from "../../dataspace/shared/scopes.ts";
import type { Body } from "../../scheduler/body.ts";
import { RANDOM_RANGE } from "../../scheduler/host.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import type { Hello, Problem } from "../frames.ts";
import { helloText, type Signer, signerOf, Verifier } from "../seals.ts";
import { Conversation } from "./conversation.ts";
import { askOnce, type Heard, Line, PATIENCE_MS } from "./line.ts";
import { Pulse } from "./pulse.ts";
import { readSequence } from "./resume.ts";
import type { Surroundings } from "./surroundings.ts";

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 5000;
const MOST_SLACK = 16;
/** Trying again would end the same way. */
const FINAL_CODES = ["UNAUTHORIZED", "WRONG_VERSION", "NOT_ALLOWED"];

const selectFirstQueued = sql<[scope: number], { key: number | null }>(
  "SELECT min(key) AS key FROM scope_journal WHERE scope = ?",
);
const selectQueued = sql<[scope: number], { count: number }>(
  "SELECT count(*) AS count FROM scope_journal WHERE scope = ?",
);

export interface LinkSettings {
  address: string;
  scope: string;
  token: string | undefined;
  offer: readonly string[];
}

/** What a link needs of its machine. */
export interface LinkOwner {
  readonly body: Body;
  worker(): number | undefined;
  submit<Result>(apply: (transaction: Transaction) => Result): Promise<Result>;
}

export interface ConnectionStatus {
  /** "standby" while another process or tab of this body holds the connection. "refused" is for good. */
  state: "online" | "offline" | "standby" | "refused" | "closed";
  /** Why it is offline or refused, or else what the hub last refused. */
  problem: { code: string; message: string } | undefined;
  /** What the token permits, as of the last time that the hub was reached. */
  rights: Right[];
  /** How many records are waiting for the hub's receipt. */
  queued: number;
}

interface Flush {
  through: number;
  settle(error?: unknown): void;
}

function problemOf({ code, message }: Problem): Problem {
  return { code, message };
}

export class Link {
  readonly #owner: LinkOwner;
  readonly #settings: LinkSettings;
  readonly #flushes = new Set<Flush>();
  #around: Surroundings | undefined;
  #state: ConnectionStatus["state"] = "standby";
  #problem: Problem | undefined;
  /** What the hub has refused since a flush last said so. */
  #unreported: Problem | undefined;
  #line: Line | undefined;
  #pulse: Pulse | undefined;
  #conversation: Conversation | undefined;
  #cancelRetry: (() => void) | undefined;
  #failures = 0;
  #slack = 1;
  #isClaiming = false;
  #isLookDue = false;
  #onOutcome: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(owner: LinkOwner, settings: LinkSettings) {
    this.#owner = owner;
    this.#settings = settings;
  }

  get #isOver(): boolean {
    return this.#state === "closed" || this.#state === "refused";
  }

  /** A refused token must leave the scope as it was, and any connection that the body has. `clear` makes way for this one. */
  async open(clear: () => Promise<unknown>, hasRival: boolean): Promise<void> {
    const { body, submit } = this.#owner;
    const { store, host, clock } = body;
    const { address, scope, offer } = this.#settings;
    const id = readBodyId(store);
    const sign = await signerOf(readPrivateKey(store));
    let isInReach = true;
    if (!this.#isOver && (hasRival || findShared(store, scope)?.worker !== null)) {
      const greet = async (nonce: Uint8Array): Promise<Hello> => ({
        ...(await this.#hello(id, sign, nonce, 0)),
        isProbe: true,
      });
      try {
        this.#requireRights(await askOnce(host.openSocket, clock, address, greet));
      } catch (thrown) {
        if (FINAL_CODES.includes((thrown as CursorsError).code)) throw thrown;
        this.#problem = problemOf(thrown as CursorsError);
        isInReach = false;
      }
    }
    await clear();
    if (this.#isOver) return;
    const { key } = await submit((transaction) => share(transaction, scope));
    this.#around = {
      body,
      id,
      key,
      name: scope,
      offer,
      sign,
      verifier: new Verifier(),
      change: (apply) => submit((transaction) => apply(transaction, this.#requireHeld(transaction))),
      noteRefusal: (problem) => {
        this.#problem = this.#unreported = problemOf(problem);
      },
    };
    await this.#claim();
    if (this.#state === "offline" && isInReach) await this.#firstOutcome();
    if (this.#state === "refused") throw this.#endError();
  }

  status(): ConnectionStatus {
    const { store } = this.#owner.body;
    const shared = findShared(store, this.#settings.scope);
    const rights = (shared?.rights?.split(",") ?? []) as Right[];
    const queued = store.use(selectQueued).get(shared?.key ?? 0)?.count ?? 0;
    return { state: this.#state, problem: this.#problem, rights, queued };
  }

  flush(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.#isOver) throw this.#endError();
      const abort = (): void => flush.settle(signal?.reason);
      const flush: Flush = {
        through: lastJournalKey(this.#owner.body.store),
        settle: (error) => {
          this.#flushes.delete(flush);
          signal?.removeEventListener("abort", abort);
          if (error === undefined) resolve();
          else reject(error);
        },
      };
      signal?.addEventListener("abort", abort);
      this.#flushes.add(flush);
      this.look();
    });
  }

  /** For when something has committed, in this process or another. */
  look(): void {
    if (this.#isLookDue || this.#isOver) return;
    this.#isLookDue = true;
    queueMicrotask(() => {
      this.#isLookDue = false;
      try {
        if (!this.#isOver && this.#around !== undefined) this.#look(this.#around);
      } catch (thrown) {
        this.#line?.end(thrown);
      }
    });
  }

  /** `patience` resolves when the hub should be waited for no longer. */
  close(patience: Promise<void>): Promise<void> {
    this.#closing ??= (async (): Promise<void> => {
      if (this.#state === "online") await Promise.race([this.flush().catch(() => {}), patience]);
      if (this.#state === "online") await Promise.race([this.#conversation?.leave(), patience]);
      await this.#letGo("closed");
    })();
    return this.#closing;
  }

  /** Stores nothing, as if the thread had died. */
  stop(state: "closed" | "refused" = "closed"): void {
    if (this.#isOver) return;
    this.#state = state;
    this.#hangUp();
    for (const flush of this.#flushes) flush.settle(this.#endError());
    this.#onOutcome?.();
  }

  #look({ body: { store }, key, name }: Surroundings): void {
    if (this.#state === "standby") noteScopesChanged(store);
    const holder = findShared(store, name)?.worker;
    if (this.#state === "standby") {
      if (holder === null && this.#closing === undefined) this.#claim().catch(() => {});
    } else if (holder !== this.#owner.worker()) {
      this.#hangUp();
      this.#state = "standby";
      this.look();
    }
    this.#conversation?.look();
    this.#pulse?.adjust();
    if (this.#flushes.size === 0) return;
    const first = store.use(selectFirstQueued).get(key)?.key ?? Number.POSITIVE_INFINITY;
    const refused = this.#unreported;
    this.#unreported = undefined;
    for (const flush of this.#flushes)
      if (refused !== undefined || flush.through < first)
        flush.settle(refused && new CursorsError(refused.code, refused.message));
  }

  async #claim(): Promise<void> {
    if (this.#isClaiming) return;
    this.#isClaiming = true;
    const { key, name } = this.#around as Surroundings;
    try {
      const isHeld = await this.#owner.submit((transaction) => {
        const { worker = null, now } = transaction;
        const isFree = (findShared(transaction, name)?.worker ?? worker) === worker && !this.#isOver;
        if (isFree) handConnection(transaction, key, worker, now);
        return isFree;
      });
      if (!isHeld || this.#isOver) return;
      this.#state = "offline";
      this.#dial();
    } finally {
      this.#isClaiming = false;
    }
  }

  #requireHeld(transaction: Transaction): SharedScope {
    const shared = findShared(transaction, this.#settings.scope);
    if (shared !== undefined && shared.worker === transaction.worker) return shared;
    throw new CursorsError("LEASE_LOST", "another process has taken the connection over");
  }

  #requireRights(frame: Heard): void {
    const { scope, offer } = this.#settings;
    if ("rights" in frame && offer.length > 0 && !frame.rights.includes("exec")) throw lacksRight(scope, "exec");
  }

  async #hello(body: string, sign: Signer, nonce: Uint8Array, sequence: number): Promise<Hello> {
    const { scope, token } = this.#settings;
    return { type: "hello", body, token, sequence, signature: await sign(helloText(scope, nonce)) };
  }

  /** A hub that has said welcome is waited for until the body has caught up. */
  #firstOutcome(): Promise<void> {
    return new Promise((resolve) => {
      const cancel = this.#owner.body.clock.setTimer(() => this.#conversation ?? resolve(), PATIENCE_MS);
      this.#onOutcome = (): void => {
        cancel();
        resolve();
      };
    });
  }

  #dial(): void {
    const around = this.#around as Surroundings;
    const { body, id, key, sign } = around;
    const line: Line = new Line(body.host.openSocket, this.#settings.address, {
      greet: async (nonce) => {
        this.#conversation?.end();
        this.#conversation = undefined;
        return this.#hello(id, sign, nonce, readSequence(body.store, key));
      },
      onSound: () => this.#pulse?.noteSound(),
      onFrame: (frame, bytes) => {
        if (frame.type === "news") this.#conversation?.hear(frame, bytes);
        if (frame.type !== "welcome" || this.#conversation !== undefined) return;
        this.#requireRights(frame);
        this.#conversation = new Conversation(around, frame, {
          send: (sent) => line.send(sent),
          onCaughtUp: () => this.#noteOnline(),
          onStored: () => this.look(),
          onFault: (thrown) => line.end(thrown),
        });
      },
      onEnd: (error) => this.#noteLost(error),
    });
    this.#line = line;
    this.#pulse = new Pulse(around, line, this.#slack, () => this.look());
  }

  #noteOnline(): void {
    if (this.#state === "offline") this.#problem = this.#unreported;
    this.#state = "online";
    this.#onOutcome?.();
  }

  #noteLost(error: CursorsError): void {
    const { body, key, change } = this.#around as Surroundings;
    const { heardAt } = this.#pulse as Pulse;
    const wasOnline = this.#state === "online";
    this.#problem = problemOf(error);
    if (FINAL_CODES.includes(error.code)) return void this.#letGo("refused");
    this.#hangUp();
    this.#state = "offline";
    // A slow line would otherwise never get a large frame through within a short lease.
    this.#slack = wasOnline && error.message.endsWith("silent") ? Math.min(2 * this.#slack, MOST_SLACK) : this.#slack;
    // A hub that admits the body and then refuses it is not to be pressed.
    this.#failures = wasOnline && error.code === "HUB_UNREACHABLE" ? 0 : this.#failures + 1;
    const delayMs = Math.min(FIRST_RETRY_MS * 2 ** this.#failures, LONGEST_RETRY_MS);
    this.#cancelRetry = body.clock.setTimer(
      () => this.#dial(),
      Math.ceil(delayMs * (1 - body.host.random() / RANDOM_RANGE / 2)),
    );
    const onOutcome = (): void => this.#onOutcome?.();
    if (findShared(body.store, this.#settings.scope)?.unsentFrom !== null) onOutcome();
    else change((transaction) => markLost(transaction, key, heardAt)).then(onOutcome, onOutcome);
  }

  async #letGo(state: "closed" | "refused"): Promise<void> {
    if (this.#isOver) return;
    const heardAt = this.#pulse?.heardAt;
    const onOutcome = this.#onOutcome;
    this.#onOutcome = undefined;
    this.stop(state);
    // A process that does not hold the connection, or cannot write, has nothing to hand back that its end will not.
    await this.#around
      ?.change((transaction, { key }) => handConnection(transaction, key, null, heardAt ?? transaction.now))
      .catch(() => {});
    onOutcome?.();
  }

  #hangUp(): void {
    this.#cancelRetry?.();
    this.#conversation?.end();
    this.#pulse?.stop();
    this.#line?.close();
    this.#conversation = this.#pulse = this.#line = undefined;
  }

  #endError(): CursorsError {
    const problem = this.#state === "refused" ? this.#problem : undefined;
    return new CursorsError(problem?.code ?? "CONNECTION_CLOSED", problem?.message ?? "the connection has been closed");
  }
}
