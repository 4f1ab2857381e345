import { LuaTable, type LuaValue, type Results, toLua } from "../../lua/index.ts";
import { checkTable } from "../../lua/library/arguments.ts";
import { readCount } from "../../values/count.ts";
import { captureFrom } from "../../values/pattern.ts";
import type { Interest, MatchKind, SpaceWaits } from "../space-packet.ts";
import { mailValueOf } from "../space-requests.ts";
import { idOfHandle, valuesOfChild } from "./children.ts";
import { readReceipt, toLuaEnvelope } from "./mailboxes.ts";
import { hasOnlyPositions, readLuaOptions } from "./options.ts";
import { newCapture, patternModule, readInterest } from "./patterns.ts";
import { catchably, type Primitives, refuse, step, waitFor } from "./primitive.ts";
import { dataOf, momentAfter, TIMED_OUT, toLuaMatch } from "./space-arguments.ts";

const MAX_ARMS = 1000;
const ARM_FORMS = "{ take = pattern }, { interest = pattern }, { receive = address } or { join = handle }";

type Answer = SpaceWaits["select"]["answer"];

function awaitMatch(kind: "take" | "interest", pattern: LuaValue, given: LuaValue): Results {
  const { timeout, scope } = readLuaOptions(given, ["timeout", "scope"], `cursors.${kind}`);
  return waitFor({ kind, arms: [readInterest(kind, pattern, scope)], until: momentAfter(timeout, "timeout") });
}

function select(given: LuaValue, givenOptions: LuaValue): Results {
  const list = checkTable(given, 1);
  const { length } = list;
  const { timeout, scope } = readLuaOptions(givenOptions, ["timeout", "scope"], "cursors.select");
  if (length === 0 || length > MAX_ARMS || !hasOnlyPositions(list, length)) {
    refuse(`cursors.select takes a list of 1 to ${MAX_ARMS} arms, each ${ARM_FORMS}`);
  }
  const arms = Array.from({ length }, (_, index) => readArm(list.get(index + 1), index + 1, scope));
  return waitFor({ kind: "select", arms, until: momentAfter(timeout, "timeout") });
}

function readArm(given: LuaValue, position: number, sharedScope: LuaValue): Interest | string {
  const what = `arm ${position} of cursors.select`;
  const known = ["take", "interest", "receive", "join", "scope"] as const;
  const { scope = sharedScope, ...arm } = given instanceof LuaTable ? readLuaOptions(given, known, what) : {};
  if (Object.keys(arm).length !== 1) refuse(`${what} must be one of ${ARM_FORMS}`);
  if (arm.take !== undefined) return readInterest("take", arm.take, scope);
  if (arm.interest !== undefined) return readInterest("interest", arm.interest, scope);
  if (arm.receive !== undefined) return readReceipt(arm.receive, scope);
  return idOfHandle(arm.join) ?? refuse(`${what} must join the handle of a continuation`);
}

function query(pattern: LuaValue, given: LuaValue): Results {
  const options = readLuaOptions(given, ["limit", "scope"], "cursors.query");
  const limit = catchably(() => readCount(dataOf(options.limit, "limit") ?? Number.MAX_SAFE_INTEGER, "limit", 0));
  return waitFor({ kind: "query", interest: readInterest("query", pattern, options.scope), limit });
}

function valuesOf(answer: Answer): LuaValue[] {
  if (answer === undefined) return TIMED_OUT;
  if ("joined" in answer) {
    step().intents.push({ kind: "joined", id: answer.joined.id });
    return valuesOfChild(answer.joined);
  }
  const { mode, pattern, entry, envelope } = answer;
  if (mode === "take" || mode === "interest") return [toLuaMatch(entry, captureFrom(pattern))];
  const value = toLua(mailValueOf(entry));
  return envelope === undefined ? [value] : [value, toLuaEnvelope(envelope)];
}

function listMatches({ pattern, entries }: SpaceWaits["query"]["answer"]): LuaValue[] {
  if (entries === undefined) {
    refuse(`the matches come to more than ${step().limits.valueBytes} bytes (valueBytes); give the query a limit`);
  }
  const capture = captureFrom(pattern);
  const list = toLua([]) as LuaTable;
  for (const entry of entries) list.append(toLuaMatch(entry, capture));
  return [list];
}

const single = { resume: valuesOf };

export const matching: Primitives<MatchKind | "query"> = {
  functions: {
    capture: newCapture,
    take: (pattern, options) => awaitMatch("take", pattern, options),
    interest: (pattern, options) => awaitMatch("interest", pattern, options),
    select,
    query,
  },
  resumers: {
    take: single,
    interest: single,
    receive: single,
    exchange: single,
    select: { resume: (answer) => (answer === undefined ? TIMED_OUT : [answer.arm + 1, ...valuesOf(answer)]) },
    query: { resume: listMatches },
  },
  hiddenModules: [patternModule],
};
