import type { Command } from "commander";
import { readName } from "../../machine/validate.ts";
import { addDeliveryOptions, type DeliveryOptions, deliver } from "../deliver.ts";
import { readJsonArgument } from "../files.ts";
import { addCommand } from "../options.ts";

export function addSend(cursors: Command): void {
  const command = addCommand(cursors, "send <address> <value>", "put a value, as JSON or @FILE, in a mailbox", [
    `send inbox '{"text": "hello"}'`,
    `send inbox '"hello"' --ttl 5m --id greeting-1`,
  ]);
  addDeliveryOptions(command).action(async (address: string, text: string, options: DeliveryOptions) => {
    readName(address, "the address");
    const value = readJsonArgument("the value", text);
    await deliver("sent", options, (machine, common) => machine.mailbox(address).send(value, common));
  });
}
