// The calls that start continuations.

import {
  call,
  forkState,
  fromLua,
  isRunningCloseHandler,
  type LibraryModule,
  LuaTable,
  type LuaValue,
  libraryConstant,
  moduleFunction,
  native,
  packValues,
  type Results,
  toLua,
} from "../../lua/index.ts";
import { checkFunction, checkInteger, checkString, checkTable } from "../../lua/library/arguments.ts";
import { index, length } from "../../lua/runtime/access.ts";
import { byteStringToText } from "../../lua/syntax/byte-text.ts";
import { readCount } from "../../values/count.ts";
import { isBodyId } from "../../values/name.ts";
import { isPartlyAllowed, parseCapability } from "../capabilities.ts";
import type { Fork, Whereabouts } from "../child-packet.ts";
import { LOCAL_SCOPE, requireSpaceGrant } from "../space-authority.ts";
import { newHandle } from "./children.ts";
import { DURING } from "./during.ts";
import { adoptChild, isFacetOpen } from "./facets.ts";
import { readLuaOptions } from "./options.ts";
import { readInterest } from "./patterns.ts";
import { catchably, exportValue, type Primitives, refuse, step, waitFor } from "./primitive.ts";
import { dataOf, durationOf, idOf, requesting } from "./space-arguments.ts";

const GENERATED_ID = /\/\d+\.\d+\.\d+$/;

function requireRoom(count: number): void {
  const { started, limits } = step();
  if (started.count + count > limits.childrenPerStep)
    refuse(`one step may start ${limits.childrenPerStep} continuations at most`);
}

/** The same for every run of one step, and no other step's. */
function nextId(): string {
  const { packet, started } = step();
  requireRoom(1);
  return `${packet.family}/${packet.key}.${packet.cursor + 1}.${++started.count}`;
}

function counted(bytes: Uint8Array): Uint8Array {
  const { started, limits } = step();
  started.bytes += bytes.length;
  if (started.bytes > limits.memoryBytes)
    refuse(`the children of one step may be given ${limits.memoryBytes} bytes at most`);
  return bytes;
}

/** `argumentLists` has one entry for each child. */
function newFork(body: LuaValue, argumentLists: readonly LuaValue[][], options: Partial<Fork> = {}): Fork {
  return {
    kind: "fork",
    facet: adoptChild(),
    base: counted(forkState(body)),
    children: argumentLists.map((args) => ({
      id: nextId(),
      args: args.length === 0 ? null : counted(packValues(args)),
    })),
    concurrency: argumentLists.length,
    isJoinable: true,
    isCancelled: isDoomed(),
    ...options,
  };
}

function isDoomed(): boolean {
  const { isCancelling, failedChild } = step().packet;
  return (isCancelling || (failedChild !== undefined && isFacetOpen(failedChild.facet))) && !isRunningCloseHandler();
}

function start(fork: Fork): LuaValue {
  step().intents.push(fork);
  return newHandle(fork.children[0].id);
}

function split(...bodies: LuaValue[]): Results {
  const checked = bodies.map((body, offset) => checkFunction(body, offset + 1));
  return checked.map((body) => newFork(body, [[]])).map(start);
}

function map(givenList: LuaValue, body: LuaValue, given: LuaValue): Results {
  const list = checkTable(givenList, 1);
  checkFunction(body, 2);
  const count = Number(checkInteger(length(list), 1));
  const options = readLuaOptions(given, ["concurrency"], "cursors.map");
  const concurrency = catchably(() => readCount(options.concurrency ?? Math.max(1, count), "concurrency", 1));
  if (count <= 0 && list.advance(0) !== 0 && list.metatable === undefined)
    refuse("cursors.map takes a list, and this table has only other keys");
  if (count <= 0) return toLua([]);
  requireRoom(count);
  const items = Array.from({ length: count }, (_, offset) => [index(list, offset + 1), offset + 1]);
  const fork = newFork(body, items, { concurrency });
  const waiting = waitFor({ kind: "map", ids: fork.children.map(({ id }) => id) });
  start(fork);
  return waiting;
}

function spawn(name: LuaValue, args: LuaValue, options: LuaValue): Results {
  const { id: given } = readLuaOptions(options, ["id"], "cursors.spawn");
  const id = given === undefined ? nextId() : idOf(given);
  if (given !== undefined && GENERATED_ID.test(id)) refuse("an id that ends like /1.2.3 is kept for children");
  return waitFor({ kind: "spawn", ...namedProgram(name, args), id });
}

function exec(what: LuaValue, given: LuaValue): Results {
  const options = readLuaOptions(given, ["args", "needs", "body", "scope"], "cursors.exec");
  const where = readWhereabouts(options.scope, options.body);
  const { args } = options;
  const needs = options.needs === undefined ? undefined : readNeeds(options.needs);
  if (typeof what === "string") {
    return waitFor({ kind: "spawn", ...namedProgram(what, args), id: nextId(), facet: adoptChild(), needs, where });
  }
  return start(newFork(checkFunction(what, 1), [args === undefined ? [] : [args]], { needs: needs ?? [], where }));
}

/** Nothing if it is to stay on this body. */
function readWhereabouts(givenScope: LuaValue, body: LuaValue): Whereabouts | undefined {
  if (body !== undefined && (typeof body !== "string" || !isBodyId(body)))
    refuse("the body of cursors.exec must be the id of one, such as the publisher of a match");
  if (givenScope === undefined) return { body };
  const scope = requesting((requests) => requests.scope(dataOf(givenScope, "scope")));
  return scope === LOCAL_SCOPE && body === undefined ? undefined : { scope, body };
}

function namedProgram(given: LuaValue, args: LuaValue): { name: string; args: Uint8Array | null } {
  const name = byteStringToText(checkString(given, 1));
  catchably(() => requireSpaceGrant(step().packet.allow, "program", name));
  return { name, args: args === undefined ? null : exportValue(args, "args") };
}

function readNeeds(given: LuaValue): string[] {
  const isEmpty = given instanceof LuaTable && given.advance(0) === 0;
  const needs = isEmpty ? [] : catchably(() => [fromLua(given, "needs")].flat().map(parseCapability));
  const { allow } = step().packet;
  const refused = needs.find((need) => !isPartlyAllowed(allow, need));
  if (refused !== undefined) refuse(`this program is not allowed the capability ${refused}`);
  return needs;
}

const supervise = native("cursors.during:supervise", (body) => start(newFork(body, [[]], { isJoinable: false })));

function during(pattern: LuaValue, behaviour: LuaValue, given: LuaValue): Results {
  checkFunction(behaviour, 2);
  const { scope, timeout } = readLuaOptions(given, ["scope", "timeout"], "cursors.during");
  // Faults are found here, where the caller can catch them, and not in the child.
  readInterest("observe", pattern, scope);
  durationOf(timeout, "timeout");
  const primitives = ["observe", "split", "cancel", "sleep"].map((name) => libraryConstant(`cursors.${name}`));
  return call(moduleFunction(DURING), [...primitives, supervise, pattern, behaviour, given]);
}

const internals: LibraryModule = { name: "cursors internals", isHidden: true, fields: {}, internals: [supervise] };

export const starting: Primitives<"spawn"> = {
  functions: { split, map, spawn, exec, during },
  resumers: {
    spawn: {
      resume: (answer) => ("refusal" in answer ? refuse(answer.refusal) : [newHandle(answer.id)]),
      survivesCancel: (answer) => "id" in answer,
    },
  },
  hiddenModules: [internals],
};
