import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import { invalid } from "../../machine/validate.ts";
import { CursorsError } from "../../values/errors.ts";
import { parseJson } from "../../values/json.ts";
import { isValueMap, type ValueMap } from "../../values/value.ts";

export interface Environment {
  Bindings: HttpBindings;
}
export type Exchange = Context<Environment>;

/** The fields of a request's body, which may be empty. Its type is not looked at, so that `curl -d` needs no header. */
export async function readFields({ env }: Exchange, mostBytes: number, required: string[]): Promise<ValueMap> {
  const text = decode(await readBody(env, mostBytes));
  const fields = text === "" ? {} : parseJson(text, "the body");
  if (!isValueMap(fields)) throw invalid("the body must be a JSON object");
  const missing = required.find((name) => !Object.hasOwn(fields, name));
  if (missing !== undefined) throw invalid(`the body needs the field "${missing}"`);
  return fields;
}

/** Reads Node's own stream, which is several times as fast as the standard one that would wrap it. */
async function readBody({ incoming }: HttpBindings, mostBytes: number): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > mostBytes) break;
      chunks.push(chunk);
    }
  } catch {
    throw invalid("the connection ended before the body did");
  }
  if (size > mostBytes) throw new CursorsError("LIMIT_EXCEEDED", `the body is over the limit of ${mostBytes} bytes`);
  return Buffer.concat(chunks);
}

const UTF8 = new TextDecoder("utf-8", { fatal: true });

function decode(bytes: Uint8Array): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw new CursorsError("INVALID_JSON", "the body is not UTF-8 text");
  }
}

/** Text of any other form is passed on as it is, for the machine to refuse in its own words. */
const READERS = {
  text: (text: string): unknown => text,
  number: (text: string): unknown => (/^\d+$/.test(text) ? Number(text) : text),
  flag: (text: string): unknown => (/^(true|false)$/.test(text) ? text === "true" : text),
  list: (text: string): unknown => text.split(","),
};

/** The parameters of the URL, as the options of a call that checks them. */
export function readQuery<Options>({ req }: Exchange, kinds: Record<keyof Options, keyof typeof READERS>): Options {
  const options: Partial<Record<keyof Options, unknown>> = {};
  for (const [name, values] of Object.entries(req.queries())) {
    if (!Object.hasOwn(kinds, name)) {
      const known = Object.keys(kinds).join(", ") || "none";
      throw invalid(`there is no parameter ${JSON.stringify(name)} here; this path takes ${known}`);
    }
    const kind = kinds[name as keyof Options];
    if (values.length > 1 && kind !== "list") throw invalid(`the parameter ${name} is given more than once`);
    options[name as keyof Options] = READERS[kind](values.join(","));
  }
  return options as Options;
}
