import { LuaTable, type LuaValue, type Results, toLua } from "../../lua/index.ts";
import { checkTable } from "../../lua/library/arguments.ts";
import { decodeValue } from "../../values/encoding.ts";
import type { EffectRequest, Receipt } from "../packet.ts";
import { effectErrorMetatable, raiseEffectError, toRaisedTable } from "./effect-error.ts";
import { readEffectRequest } from "./effect-request.ts";
import { hasOnlyPositions } from "./options.ts";
import { importValue, type Primitives, refuse, step, waitFor } from "./primitive.ts";

const ENTRY_FORM = "{ name, payload [, options] }";

export const effects: Primitives<"effect" | "effects"> = {
  functions: {
    effect: (name, payload, options) =>
      waitFor({ kind: "effect", effects: [readEffectRequest(name, payload, options)] }),
    effects(list, options): Results {
      if (options !== undefined)
        refuse(`cursors.effects takes one list; options go in its entries, each ${ENTRY_FORM}`);
      const requests = readRequests(checkTable(list, 1));
      return requests.length === 0 ? toLua([]) : waitFor({ kind: "effects", effects: requests });
    },
  },
  resumers: {
    effect: {
      resume: ([{ isSuccess, value }]) => (isSuccess ? [importValue(value)] : raiseEffectError(decodeValue(value))),
      survivesCancel: hasSuccess,
    },
    effects: { resume: resumeAll, survivesCancel: hasSuccess },
  },
  hiddenModules: [effectErrorMetatable],
};

function hasSuccess(receipts: Receipt[]): boolean {
  return receipts.some((receipt) => receipt.isSuccess);
}

function readRequests(list: LuaTable): EffectRequest[] {
  const { effectsPerStep, memoryBytes } = step().limits;
  const { length } = list;
  if (length > effectsPerStep)
    refuse(`one step may ask for ${effectsPerStep} effects at most, and this asks for ${length}`);
  if (!hasOnlyPositions(list, length)) refuse(`cursors.effects takes a list, each entry of which is ${ENTRY_FORM}`);
  const requests: EffectRequest[] = [];
  let payloadBytes = 0;
  for (let index = 1; index <= length; index++) {
    const entry = list.get(index);
    if (!(entry instanceof LuaTable) || !hasOnlyPositions(entry, 3))
      refuse(`effect ${index} of the list must be ${ENTRY_FORM}`);
    const request = readEffectRequest(entry.get(1), entry.get(2), entry.get(3));
    payloadBytes += request.payload.length;
    if (payloadBytes > memoryBytes) refuse(`the payloads of one step may come to ${memoryBytes} bytes at most`);
    requests.push(request);
  }
  return requests;
}

function resumeAll(receipts: Receipt[]): LuaValue[] {
  const values = receipts.map((receipt) => decodeValue(receipt.value));
  const firstFailed = receipts.findIndex((receipt) => !receipt.isSuccess);
  if (firstFailed === -1) return [toLua(values)];
  const results = new LuaTable();
  for (const [index, { isSuccess }] of receipts.entries()) {
    const outcome = toLua(isSuccess ? { ok: true, value: values[index] } : { ok: false }) as LuaTable;
    if (!isSuccess) outcome.set("error", toRaisedTable(values[index]));
    results.append(outcome);
  }
  return raiseEffectError(values[firstFailed], results);
}
