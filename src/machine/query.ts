import { type EffectContext, type EffectHandler, PermanentError } from "../outbox/handler.ts";
import { readStatement, rowsOf } from "../query/request.ts";
import type { Attachment, QueryLimits, QueryRequest, QueryRunner, Row } from "../query/runner.ts";
import { foldCase, invalidQuery } from "../query/sql-text.ts";
import type { Clock } from "../scheduler/clock.ts";
import { type Duration, parseDuration } from "../values/duration.ts";
import { CursorsError } from "../values/errors.ts";
import { isValueMap, type Value } from "../values/value.ts";
import { invalid, readName, readSignal, requireKnown } from "./validate.ts";

export interface QueryOptions {
  /** Stands in for `limits.queryMs`. */
  timeout?: Duration;
  signal?: AbortSignal;
}

const SCHEMA_NAME = /^(?!(?:main|temp)$|sqlite_)[a-z_]\w{0,63}$/i;
/** Only the database's own troubles may pass. Asking the same question again would not mend these. */
const PERMANENT_CODES = /^(?:INVALID_|NOT_GRANTED|QUERY_(?!FAILED))/;

/** Read-only SQL, for the application and for programs. */
export class Queries {
  readonly #runner: QueryRunner;
  readonly #limits: QueryLimits;
  readonly #clock: Clock;
  readonly #attachments = new Map<string, Attachment>();

  constructor(runner: QueryRunner, limits: QueryLimits, clock: Clock) {
    this.#runner = runner;
    this.#limits = limits;
    this.#clock = clock;
  }

  async query<Result>(sql: string, parameters: unknown, options: QueryOptions = {}): Promise<Result[]> {
    requireKnown(options, ["timeout", "signal"], "query");
    const queryMs = parseDuration(options.timeout ?? this.#limits.queryMs, "timeout");
    if (queryMs === 0) throw invalid("the timeout of a query must be more than zero");
    const request = this.#request(sql, parameters, [...this.#attachments.values()]);
    return (await this.#run(
      { ...request, limits: { ...request.limits, queryMs } },
      readSignal(options.signal),
    )) as Result[];
  }

  async attach(givenPath: string, schema: string): Promise<void> {
    if (typeof schema !== "string" || !SCHEMA_NAME.test(schema)) {
      throw invalid(
        `the schema name ${JSON.stringify(schema)} must be up to 64 letters, digits and underscores, ` +
          "begin with no digit, and be neither main, temp nor sqlite_*",
      );
    }
    const attachment = { path: this.#runner.locate(readName(givenPath, "the path to attach")), schema };
    const others = [...this.#attachments.values()].filter((other) => foldCase(other.schema) !== foldCase(schema));
    await this.#run(this.#request(`SELECT 1 FROM "${schema}".sqlite_schema LIMIT 1`, [], [...others, attachment]));
    const earlier = this.#attachments.get(foldCase(schema)) ?? attachment;
    if (earlier.path !== attachment.path) throw invalid(`the schema name ${schema} is taken by ${earlier.path}`);
    this.#attachments.set(foldCase(schema), attachment);
  }

  /** The built-in `sql` effect. It sees no attachment: another process, with none, may be the one to run it. */
  readonly effect: EffectHandler = async (payload: Value, context: EffectContext): Promise<Row[]> => {
    try {
      const request = this.#request(...readPayload(payload), []);
      const relations = context.isGranted("sql") ? undefined : [];
      return await this.#run({ ...request, relations, isForProgram: true }, context.signal, (name) =>
        context.isGranted(`sql:${name}`),
      );
    } catch (thrown) {
      const isPermanent = thrown instanceof CursorsError && PERMANENT_CODES.test(thrown.code);
      throw isPermanent ? new PermanentError(thrown.message, { code: thrown.code }) : thrown;
    }
  };

  close(reason: Error): Promise<void> {
    return this.#runner.close(reason);
  }

  #request(sql: unknown, parameters: unknown, attachments: Attachment[]): QueryRequest {
    return { ...readStatement(sql, parameters), attachments, now: this.#clock.now(), limits: this.#limits };
  }

  /** Grants are asked about one name at a time, so the list of relations grows as the query is found to need them. */
  async #run(request: QueryRequest, signal?: AbortSignal, isGranted?: (name: string) => boolean): Promise<Row[]> {
    const answer = await this.#runner.run(request, signal);
    if (!("unlisted" in answer)) return rowsOf(answer);
    const name = answer.unlisted;
    if (!isGranted?.(name)) {
      throw new CursorsError("NOT_GRANTED", `not authorized: the query reads ${name}, and sql:${name} is not granted`);
    }
    return this.#run({ ...request, relations: [...(request.relations ?? []), name] }, signal, isGranted);
  }
}

function readPayload(payload: Value): [sql: unknown, parameters: unknown] {
  if (!isValueMap(payload)) return [payload, []];
  const unknown = Object.keys(payload).find((key) => key !== "sql" && key !== "params");
  if (unknown !== undefined) {
    throw invalidQuery(`the sql effect has no field ${JSON.stringify(unknown)}; its fields are sql and params`);
  }
  return [payload.sql, payload.params];
}
