// A body's connection to the hub of one scope, as its machine and its callers see it. One process of a body holds it
// at a time; the links of the others stand by.

import { readBodyId, readPrivateKey } from "../../dataspace/identity.ts";
import { handConnection, markLost, share } from "../../dataspace/shared/presence.ts";
import type { Right } from "../../dataspace/shared/records.ts";
import { findShared, noteScopesChanged, readStanding, type SharedScope } from "../../dataspace/shared/scopes.ts";
import type { Body } from "../../scheduler/body.ts";
import type { Transaction } from "../../store/transaction.ts";
import { CursorsError } from "../../values/errors.ts";
import type { Hello, Problem } from "../frames.ts";
import { signerOf, Verifier } from "../seals.ts";
import { Dialler, helloOf, type LinkSettings, requireRights } from "./dialler.ts";
import { Flushes } from "./flushes.ts";
import { askOnce, PATIENCE_MS } from "./line.ts";
import type { Surroundings } from "./surroundings.ts";

/** Trying again would end the same way. */
const FINAL_CODES = ["UNAUTHORIZED", "WRONG_VERSION", "NOT_ALLOWED"];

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
  /** When it will next try to reach the hub, unless it is trying now or has no need to. */
  retryAt: number | undefined;
}

function problemOf({ code, message }: Problem): Problem {
  return { code, message };
}

export class Link {
  readonly #owner: LinkOwner;
  readonly #settings: LinkSettings;
  readonly #flushes = new Flushes();
  #around: Surroundings | undefined;
  #state: ConnectionStatus["state"] = "standby";
  #problem: Problem | undefined;
  #dialler: Dialler | undefined;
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
        ...(await helloOf(this.#settings, { id, sign }, nonce, { sequence: 0 })),
        isProbe: true,
      });
      try {
        requireRights(this.#settings, await askOnce(host.openSocket, clock, address, greet));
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
        this.#problem = this.#flushes.unreported = problemOf(problem);
      },
    };
    this.#dialler = new Dialler(this.#around, this.#settings, {
      onCaughtUp: () => this.#noteOnline(),
      onStir: () => this.look(),
      onLost: (error, heardAt) => this.#noteLost(error, heardAt),
    });
    await this.#claim();
    if (this.#state === "offline" && isInReach) await this.#firstOutcome();
    if (this.#state === "refused") throw this.#endError();
  }

  status(): ConnectionStatus {
    const { rights, queued } = readStanding(this.#owner.body.store, this.#settings.scope);
    return { state: this.#state, problem: this.#problem, rights, queued, retryAt: this.#dialler?.retryAt };
  }

  flush(signal?: AbortSignal): Promise<void> {
    if (this.#isOver) return Promise.reject(this.#endError());
    this.look();
    return this.#flushes.add(this.#owner.body.store, signal);
  }

  retryNow(): void {
    this.#dialler?.retryNow();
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
        this.#dialler?.fail(thrown);
      }
    });
  }

  /** `patience` resolves when the hub should be waited for no longer. */
  close(patience: Promise<void>): Promise<void> {
    this.#closing ??= (async (): Promise<void> => {
      if (this.#state === "online") await Promise.race([this.flush().catch(() => {}), patience]);
      if (this.#state === "online") await Promise.race([this.#dialler?.conversation?.leave(), patience]);
      await this.#letGo("closed");
    })();
    return this.#closing;
  }

  /** Stores nothing, as if the thread had died. */
  stop(state: "closed" | "refused" = "closed"): void {
    if (this.#isOver) return;
    this.#state = state;
    this.#dialler?.hangUp();
    this.#flushes.failAll(this.#endError());
    this.#onOutcome?.();
  }

  #look({ body: { store }, key, name }: Surroundings): void {
    if (this.#state === "standby") noteScopesChanged(store);
    const holder = findShared(store, name)?.worker;
    if (this.#state === "standby") {
      if (holder === null && this.#closing === undefined) this.#claim().catch(() => {});
    } else if (holder !== this.#owner.worker()) {
      this.#dialler?.hangUp();
      this.#state = "standby";
      this.look();
    }
    this.#dialler?.look();
    this.#flushes.review(store, key);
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
      this.#dialler?.dial();
    } finally {
      this.#isClaiming = false;
    }
  }

  #requireHeld(transaction: Transaction): SharedScope {
    const shared = findShared(transaction, this.#settings.scope);
    if (shared !== undefined && shared.worker === transaction.worker) return shared;
    throw new CursorsError("LEASE_LOST", "another process has taken the connection over");
  }

  /** A hub that has said welcome is waited for until the body has caught up. */
  #firstOutcome(): Promise<void> {
    return new Promise((resolve) => {
      const cancel = this.#owner.body.clock.setTimer(() => this.#dialler?.conversation ?? resolve(), PATIENCE_MS);
      this.#onOutcome = (): void => {
        cancel();
        resolve();
      };
    });
  }

  #noteOnline(): void {
    if (this.#state === "offline") this.#problem = this.#flushes.unreported;
    this.#state = "online";
    this.#onOutcome?.();
  }

  #noteLost(error: CursorsError, heardAt: number): void {
    const { body, key, change } = this.#around as Surroundings;
    this.#problem = problemOf(error);
    if (FINAL_CODES.includes(error.code)) return void this.#letGo("refused");
    this.#state = "offline";
    const onOutcome = (): void => this.#onOutcome?.();
    if (findShared(body.store, this.#settings.scope)?.unsentFrom !== null) onOutcome();
    else change((transaction) => markLost(transaction, key, heardAt)).then(onOutcome, onOutcome);
  }

  async #letGo(state: "closed" | "refused"): Promise<void> {
    if (this.#isOver) return;
    const heardAt = this.#dialler?.heardAt;
    const onOutcome = this.#onOutcome;
    this.#onOutcome = undefined;
    this.stop(state);
    // A process that does not hold the connection, or cannot write, has nothing to hand back that its end will not.
    await this.#around
      ?.change((transaction, { key }) => handConnection(transaction, key, null, heardAt ?? transaction.now))
      .catch(() => {});
    onOutcome?.();
  }

  #endError(): CursorsError {
    const problem = this.#state === "refused" ? this.#problem : undefined;
    return new CursorsError(problem?.code ?? "CONNECTION_CLOSED", problem?.message ?? "the connection has been closed");
  }
}
