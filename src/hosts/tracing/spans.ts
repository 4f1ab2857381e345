// A continuation may outlast many processes, so no span stays open for it. The span of its spawn is stored, and is the
// parent of each attempt of an effect in its family, and of one span for its whole life that is made when it ends.

import {
  type Attributes,
  type Context,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { ContinuationHandle } from "../../machine/handle.ts";
import { readEnding } from "../../machine/result.ts";
import type { Session } from "../../machine/session.ts";
import { prepareSpawn } from "../../machine/spawning.ts";
import type { Handle, Program, SpawnOptions } from "../../machine/types.ts";
import type { Attempt } from "../../outbox/attempts.ts";
import { sql } from "../../store/sql.ts";
import type { Transaction } from "../../store/transaction.ts";
import { decodeValue } from "../../values/encoding.ts";
import { messageOf } from "../../values/errors.ts";
import { createContexts, readContext, storeContext } from "./contexts.ts";

interface Life {
  id: string;
  family: string;
  program: string;
  status: string;
  cursor: number;
  createdAt: number;
}

const LIFE = `
  SELECT c.id, coalesce(c.family, c.id) AS family, p.name AS program, c.status, c.cursor, c.created_at AS createdAt
  FROM continuations c CROSS JOIN programs p ON p.key = c.program`;
const selectLifeByKey = sql<[key: number], Life>(`${LIFE} WHERE c.key = ?`);
const selectLifeById = sql<[id: string], Life>(`${LIFE} WHERE c.id = ?`);
const selectLeased = sql<[worker: number], { key: number }>("SELECT key FROM effects WHERE worker = ?");
const selectError = sql<[effect: number], { error: Uint8Array | null }>(`
  SELECT iif(r.is_success, NULL, coalesce(r.value, e.last_error)) AS error
  FROM effects e LEFT JOIN receipts r ON r.effect = e.key WHERE e.key = ?`);

function fail(span: Span, message: string, type: unknown): void {
  span.setAttribute("error.type", String(type)).setStatus({ code: SpanStatusCode.ERROR, message });
}

export class MachineSpans {
  readonly #session: Session;
  readonly #tracer = trace.getTracer("cursor-machine");
  /** By the effect's key. Each ends when its outcome is stored. */
  readonly #attempts = new Map<number, Span>();
  /** The spans of families that began untraced, until they are stored. */
  readonly #adopted = new Map<string, SpanContext>();
  #hasTable = false;

  constructor(session: Session) {
    this.#session = session;
    this.#store(() => {});
  }

  async spawn(program: Program | string, args: unknown, options: SpawnOptions): Promise<Handle> {
    const session = this.#session;
    const apply = prepareSpawn(session.body, program, args, options);
    const name = typeof program === "string" ? program : program.name;
    const attributes = { "cursors.program": name };
    const span = this.#tracer.startSpan(`spawn ${name}`, { kind: SpanKind.PRODUCER, attributes });
    try {
      const [key, id] = await session.change((transaction) => {
        const spawned = apply(transaction);
        this.#keep(transaction, spawned[1], span.spanContext());
        return spawned;
      });
      span.setAttribute("cursors.continuation.id", id);
      return new ContinuationHandle(session, key, id);
    } catch (thrown) {
      fail(span, messageOf(thrown), (thrown as { code?: string }).code ?? "Error");
      throw thrown;
    } finally {
      span.end();
    }
  }

  /** Gives the context in which the handler is to run. */
  beginAttempt({ key, effect, attempts }: Attempt): Context {
    // A retry may be leased in the commit that stores the failure before it.
    this.#endAttempt(key);
    const attributes: Attributes = {
      "cursors.continuation.id": effect.continuationId,
      "cursors.effect.id": effect.id,
      "cursors.effect.attempt": attempts,
    };
    const parent = this.#contextOf(effect.family);
    const span = this.#tracer.startSpan(`effect ${effect.name}`, { attributes }, parent);
    this.#attempts.set(key, span);
    return trace.setSpan(parent, span);
  }

  noteCommit({ ended }: Transaction): void {
    const { scheduler, body } = this.#session;
    if (this.#attempts.size > scheduler.attempts.size) {
      const leased = body.store.use(selectLeased).all(scheduler.worker?.key ?? 0);
      const keys = new Set(leased.map(({ key }) => key));
      for (const key of this.#attempts.keys()) if (!keys.has(key)) this.#endAttempt(key);
    }
    for (const { key } of ended) this.#noteEnding(key);
  }

  #endAttempt(key: number): void {
    const span = this.#attempts.get(key);
    if (span === undefined) return;
    this.#attempts.delete(key);
    const { error } = this.#session.body.store.use(selectError).get(key) ?? {};
    if (error) {
      const { message, name, code } = decodeValue(error) as { message: string; name: string; code?: string };
      fail(span, message, code ?? name);
    }
    span.end();
  }

  #noteEnding(key: number): void {
    const { store, clock } = this.#session.body;
    const life = store.use(selectLifeByKey).get(key);
    if (life === undefined) return;
    const attributes = { ...attributesOf(life), "cursors.status": life.status, "cursors.steps": life.cursor };
    const options = { kind: SpanKind.CONSUMER, startTime: new Date(life.createdAt), attributes };
    const span = this.#tracer.startSpan(`run ${life.program}`, options, this.#contextOf(life.family));
    const error = life.status === "failed" ? readEnding(store, key)?.error : undefined;
    if (error !== undefined) fail(span, error.message, error.code);
    span.end(new Date(clock.now()));
  }

  #contextOf(family: string): Context {
    const stored = this.#hasTable ? readContext(this.#session.body.store, family) : undefined;
    const parent = stored ?? this.#adopted.get(family) ?? this.#adopt(family);
    return parent === undefined ? ROOT_CONTEXT : trace.setSpanContext(ROOT_CONTEXT, parent);
  }

  /** One that an untraced process or a transaction spawned is given its span now, dated back. */
  #adopt(family: string): SpanContext | undefined {
    const life = this.#session.body.store.use(selectLifeById).get(family);
    if (life === undefined) return undefined;
    const startTime = new Date(life.createdAt);
    const options = { kind: SpanKind.PRODUCER, startTime, attributes: attributesOf(life) };
    const span = this.#tracer.startSpan(`spawn ${life.program}`, options, ROOT_CONTEXT);
    span.end(startTime);
    const made = span.spanContext();
    if (!isSpanContextValid(made)) return undefined;
    this.#adopted.set(family, made);
    this.#store((transaction) => {
      this.#keep(transaction, family, made);
      transaction.afterCommit(() => this.#adopted.delete(family));
    });
    return made;
  }

  /** With no SDK a span has no ids. */
  #keep(transaction: Transaction, id: string, span: SpanContext): void {
    if (!isSpanContextValid(span)) return;
    this.#requireTable(transaction);
    storeContext(transaction, id, span);
  }

  #requireTable(transaction: Transaction): void {
    if (this.#hasTable) return;
    transaction.use(createContexts).run();
    transaction.afterCommit(() => {
      this.#hasTable = true;
    });
  }

  /** A failure costs no more than a link between spans, and callers hear of it by their own changes. */
  #store(change: (transaction: Transaction) => void): void {
    const stored = this.#session.linkOwner.submit((transaction) => {
      this.#requireTable(transaction);
      change(transaction);
    });
    stored.catch(() => {});
  }
}

function attributesOf({ id, program }: Life): Attributes {
  return { "cursors.continuation.id": id, "cursors.program": program };
}
