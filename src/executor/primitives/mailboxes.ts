// A mailbox is a table with an address and a scope. It carries no authority: each use is checked.

import { LuaTable, type LuaValue, libraryTable, NO_VALUES, natives, type Results, toLua } from "../../lua/index.ts";
import { checkTable } from "../../lua/library/arguments.ts";
import { stableId } from "../../values/stable-id.ts";
import type { Value } from "../../values/value.ts";
import type { Envelope, Interest } from "../space-packet.ts";
import { readLuaOptions } from "./options.ts";
import { type Primitives, refuse, step, waitFor } from "./primitive.ts";
import {
  dataOf,
  intendToPublish,
  momentAfter,
  nameOf,
  nextSlot,
  requesting,
  requireOwnScope,
} from "./space-arguments.ts";

const METATABLE = "cursors mailbox";

/** Takes an address or a mailbox. */
function locate(target: LuaValue, scope: LuaValue): { address: string; scope: Value } {
  const mailbox = target instanceof LuaTable ? target : undefined;
  return {
    address: nameOf(mailbox === undefined ? target : mailbox.get("address"), "the address of a mailbox"),
    scope: dataOf(scope ?? mailbox?.get("scope"), "scope"),
  };
}

export function readReceipt(target: LuaValue, givenScope: LuaValue): Interest {
  const { address, scope } = locate(target, givenScope);
  return requesting((requests) => requests.receipt(address, scope));
}

export function toLuaEnvelope({ sentAt, expiresAt, replyTo, ...plain }: Envelope): LuaValue {
  return toLua({ ...plain, sent_at: sentAt, expires_at: expiresAt, reply_to: replyTo });
}

function requireMailbox(self: LuaValue, method: string): void {
  if (self instanceof LuaTable && self.metatable === libraryTable(METATABLE)) return;
  refuse(`${method} is a method: write mailbox:${method}(...), with a colon`);
}

const methods = natives(METATABLE, {
  send(self, value, given): Results {
    requireMailbox(self, "send");
    const options = readLuaOptions(given, ["id", "ttl", "scope"], "send");
    const { address, scope } = locate(self, options.scope);
    const mail = requesting((requests) => requests.mail(address, dataOf(value, "value"), scope));
    intendToPublish(mail, options);
    return NO_VALUES;
  },
  receive(self, given): Results {
    requireMailbox(self, "receive");
    const { timeout, scope } = readLuaOptions(given, ["timeout", "scope"], "receive");
    return waitFor({ kind: "receive", arms: [readReceipt(self, scope)], until: momentAfter(timeout, "timeout") });
  },
});

export const mailboxes: Primitives<never> = {
  functions: {
    mailbox(target, given): Results {
      const { address, scope } = locate(target, readLuaOptions(given, ["scope"], "cursors.mailbox").scope);
      const mailbox = toLua({ address, scope: requesting((requests) => requests.scope(scope)) }) as LuaTable;
      mailbox.setMetatable(libraryTable(METATABLE));
      return mailbox;
    },
    exchange(target, value, given): Results {
      const options = readLuaOptions(given, ["timeout", "scope"], "cursors.exchange");
      const { address, scope } = locate(target, options.scope);
      const until = momentAfter(options.timeout, "timeout");
      const { id, seed } = step().packet;
      const replyTo = stableId("reply", id, seed, nextSlot());
      const { request, interest } = requesting((requests) =>
        requests.exchange(address, dataOf(value, "value"), scope, replyTo, until),
      );
      return waitFor({ kind: "exchange", arms: [interest], until, request });
    },
    reply(given, value, options): Results {
      const envelope = checkTable(given, 1);
      requireOwnScope(envelope, readLuaOptions(options, ["scope"], "cursors.reply").scope, "envelope");
      const [replyTo, scope] = ["reply_to", "scope"].map((field) => dataOf(envelope.get(field), field));
      intendToPublish(requesting((requests) => requests.reply(replyTo, dataOf(value, "value"), scope)));
      return NO_VALUES;
    },
  },
  resumers: {},
  hiddenModules: [{ name: METATABLE, isHidden: true, fields: methods, links: { __index: METATABLE } }],
};
