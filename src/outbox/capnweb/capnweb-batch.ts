// One attempt of a `capnweb` effect: an HTTP batch, in which call N is pushed and then pulled under the id N.
// The messages are written and read here, not by the library's stubs, which cannot name a place in a list or a method
// called `map`, and which drop keys such as `constructor` from results, and the names of errors.

import { messageOf } from "../../values/errors.ts";
import { isValueMap, setField, type Value, type ValueMap } from "../../values/value.ts";
import { type EffectContext, EffectError, PermanentError } from "../handler.ts";
import { ERROR_BODY_BYTES, type HttpAnswer, sendRequest } from "../http.ts";
import { nameRequest, readRequest, refuse, refuseUnknownFields } from "../http-request.ts";
import { type Call, readCalls } from "./calls.ts";
import { Replies, type Reply } from "./replies.ts";

type EndedCall = Call & Reply;

/** Gives the results of the calls that have names. */
export async function sendBatch(payload: Value, context: EffectContext): Promise<ValueMap> {
  if (!isValueMap(payload)) refuse("the payload must be a table with a `url` and `calls`");
  refuseUnknownFields(payload, ["url", "calls", "headers"]);
  const calls = readCalls(payload.calls, context.id);
  // A server answers once all that was pulled has ended, so a call that was not pulled could fail unseen.
  const messages = [...calls.map(({ pipeline }) => ["push", pipeline]), ...calls.map(({ id }) => ["pull", id])];
  const body = messages.map((message) => JSON.stringify(message)).join("\n");
  const request = readRequest({ url: payload.url, headers: payload.headers, body });
  const answer = await sendRequest("capnweb", request, context);
  return readResults(calls, answer, nameRequest(request));
}

function readResults(calls: readonly Call[], { status, headers, body }: HttpAnswer, requestName: string): ValueMap {
  const data = { status, headers, body: body.slice(0, ERROR_BODY_BYTES) };
  if (status >= 300) throw new PermanentError(`${requestName}: status ${status}`, { code: status, data });
  const replies = new Replies(typeof body === "string" ? body : "");
  const ended = calls.map((call): EndedCall => {
    const reply = replies.take(call.id);
    if (reply !== undefined) return { ...call, ...reply };
    const message = `${requestName}: the response holds no Cap'n Web answer to ${call.label}`;
    throw new PermanentError(message, { code: "BAD_RESPONSE", data, outcome: "unknown" });
  });

  const resolved = ended.filter(({ end }) => end === "resolve");
  const results: ValueMap = {};
  for (const call of resolved) {
    if (call.name !== undefined) setField(results, call.name, readValue(replies, call, call.name));
  }
  // A call that depends on a failed one fails too, so the first is a cause.
  const failed = ended.find(({ end }) => end === "reject");
  if (failed === undefined) return results;
  throw remoteError(failed, readValue(replies, failed, "error"), results, resolved.length > 0);
}

/** An exception is the server's answer, so it is final unless it says otherwise, as those of Workers do. */
function remoteError(failed: Call, error: Value, results: ValueMap, isPartlyDone: boolean): EffectError {
  const { name, message, retryable }: ValueMap = isValueMap(error) ? error : { message: error };
  const words = [name, message].filter((part) => typeof part === "string").join(": ") || "a value that is no error";
  throw new (retryable === true ? EffectError : PermanentError)(`${failed.label} threw ${words}`, {
    code: "REMOTE_ERROR",
    data: { call: failed.id, error, results },
    outcome: retryable === true || isPartlyDone ? "unknown" : undefined,
  });
}

function readValue(replies: Replies, call: EndedCall, what: string): Value {
  try {
    return replies.read(call, what);
  } catch (cause) {
    const message = `what ${call.label} gave cannot be stored: ${messageOf(cause)}`;
    throw new PermanentError(message, { code: "INVALID_RESULT", outcome: "unknown", cause });
  }
}
