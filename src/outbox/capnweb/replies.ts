import { deserialize } from "capnweb";
import { canonical, type Value } from "../../values/value.ts";

export interface Reply {
  readonly end: "resolve" | "reject";
  readonly expression: unknown;
}

const STREAMED = ["readable", "writable", "blob", "request", "response"];

/** What a server sent back for a batch: how each call ended, and each promise within a result. */
export class Replies {
  readonly #replies = new Map<unknown, Reply>();

  /** Any other line is passed over, so a body that is no batch answers nothing. */
  constructor(body: string) {
    for (const [line] of body.matchAll(/^\[\s*"re(?:solve|ject)"[^\n]*/gm)) {
      const [end, id, expression] = parseMessage(line);
      if (expression !== undefined) this.#replies.set(id, { end: end as Reply["end"], expression });
    }
  }

  /**
   * A call that gave a promise ends as that does. Each reply is given once: promises that named each other, or one of
   * them many times, could stand for an endless value.
   */
  take(id: unknown): Reply | undefined {
    for (let next = id; ; ) {
      const reply = this.#replies.get(next);
      this.#replies.delete(next);
      if (reply?.end !== "resolve" || !Array.isArray(reply.expression) || reply.expression[0] !== "promise")
        return reply;
      next = reply.expression[1];
    }
  }

  /** What was returned or thrown. Throws, with a path that starts at `what`, if that cannot be stored. */
  read({ expression }: Reply, what: string): Value {
    return canonical(this.#decode(expression), what);
  }

  #decode(expression: unknown): unknown {
    if (typeof expression !== "object" || expression === null) return expression;
    if (!Array.isArray(expression)) return this.#decodeFields(expression);
    const [kind, ...parts] = expression;
    if (Array.isArray(kind)) return kind.map((item) => this.#decode(item));
    // A stub ends with its batch.
    if (kind === "export") return undefined;
    if (kind === "promise") {
      const reply = this.take(parts[0]);
      if (reply?.end !== "resolve") throw new Error("it holds a promise that gave no value");
      return this.#decode(reply.expression);
    }
    if (kind === "error") {
      const [name, message, , fields] = parts;
      return { ...this.#decodeFields(fields ?? {}), name, message };
    }
    if (STREAMED.includes(kind)) throw new Error(`it holds a stream (${kind}), which a batch cannot carry`);
    return deserialize(JSON.stringify(expression));
  }

  #decodeFields(fields: object): object {
    return Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, this.#decode(field)]));
  }
}

function parseMessage(line: string): unknown[] {
  try {
    return JSON.parse(line);
  } catch {
    return [];
  }
}
