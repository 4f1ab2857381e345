import type { Machine, MachineOptions } from "../../machine/types.ts";
import { invalid, readChoice, readCount, readName, requireObject } from "../../machine/validate.ts";

const DEFAULT_PORT = 7410;
const DEFAULT_REQUEST_BYTES = 4 * 2 ** 20;
/** What a header can carry, and too long to be guessed. */
const TOKEN = /^[!-~]{16,1000}$/;

export interface ServerOptions extends Omit<MachineOptions, "mode" | "only"> {
  /** Whoever has it owns the body. Unless given, one is made and kept in a file beside the database. */
  token?: string;
  /** 127.0.0.1 unless given. */
  host?: string;
  /** 7410 unless given; 0 takes any that is free. */
  port?: number;
  /** Further names by which clients reach the server, as through a proxy. */
  allowHosts?: readonly string[];
  /** Origins whose pages may call the server, beside its own. */
  allowOrigins?: readonly string[];
  /** The largest body of an HTTP request: 4 MiB unless given. */
  requestBytes?: number;
  /** Whether to make OpenTelemetry spans. */
  trace?: boolean;
  /** Runs once the machine is open, before it takes a request: the place to install programs. */
  prepare?(machine: Machine): unknown;
  /** Told of faults that are the server's own, and of which a client hears no details. */
  onError?(error: unknown): void;
}

export interface ServerSettings extends Required<Pick<ServerOptions, "host" | "port" | "requestBytes" | "trace">> {
  token: string | undefined;
  hosts: readonly string[];
  origins: readonly string[];
  prepare: ServerOptions["prepare"];
  onError(error: unknown): void;
  machine: MachineOptions;
}

export function readServerSettings(options: ServerOptions): ServerSettings {
  requireObject(options, "the options of startServer");
  const { token, host, port, allowHosts, allowOrigins, requestBytes, trace, prepare, onError, ...machine } = options;
  if (machine.path === ":memory:")
    throw invalid("a served body must be in a file, which each client of the RPC opens for itself");
  if (readCount(port ?? 0, "port", 0) > 65535) throw invalid("port must be a whole number up to 65535");
  return {
    token: token === undefined ? undefined : readServerToken(token, "the token"),
    host: readName(host ?? "127.0.0.1", "host"),
    port: port ?? DEFAULT_PORT,
    hosts: readList(allowHosts, "allowHosts").map(readHostName),
    origins: readList(allowOrigins, "allowOrigins").map(readOrigin),
    requestBytes: readCount(requestBytes ?? DEFAULT_REQUEST_BYTES, "requestBytes", 1),
    trace: readChoice(trace ?? false, [true, false], "trace"),
    prepare,
    onError: onError ?? console.error,
    machine,
  };
}

export function readServerToken(given: unknown, what: string): string {
  if (typeof given === "string" && TOKEN.test(given)) return given;
  throw invalid(`${what} must be 16 to 1000 ASCII characters with no space; with none, a strong one is made`);
}

function readList(given: readonly string[] = [], what: string): readonly string[] {
  if (Array.isArray(given)) return given;
  throw invalid(`${what} must be a list`);
}

/** Gives the URL only if the text is an origin and nothing more. */
export function parseOrigin(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.href === `${url?.origin}/` && !url.host.includes("*") ? url : undefined;
}

function readHostName(given: string): string {
  const url = parseOrigin(`http://${given}`);
  if (url !== undefined) return url.hostname;
  throw invalid(`the allowed host ${JSON.stringify(given)} must be a name such as jobs.example.com`);
}

function readOrigin(given: string): string {
  const url = parseOrigin(given);
  if (url !== undefined) return url.origin;
  throw invalid(`the allowed origin ${JSON.stringify(given)} must be an origin such as https://app.example.com`);
}
