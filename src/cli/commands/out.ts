import type { Command } from "commander";
import { isValueMap } from "../../values/value.ts";
import { addDeliveryOptions, type DeliveryOptions, deliver } from "../deliver.ts";
import { CommandError } from "../errors.ts";
import { readJsonArgument } from "../files.ts";
import { addCommand } from "../options.ts";

export function addOut(cursors: Command): void {
  const command = addCommand(cursors, "out <tuple>", "publish a tuple, as JSON or @FILE, for a program to take", [
    `out '["approval", 42, "ada"]'`,
    `out '{"job": "resize", "width": 640}' --scope images --ttl 1h --id job-7`,
  ]);
  addDeliveryOptions(command).option("--attributes <json>", "a map that travels with the tuple").action(out);
}

async function out(text: string, options: DeliveryOptions & { attributes?: string }): Promise<void> {
  const tuple = readJsonArgument("the tuple", text);
  if (!(Array.isArray(tuple) || isValueMap(tuple)) || Object.keys(tuple).length === 0) {
    throw new CommandError("INVALID_TUPLE", "a tuple must be a list or a map that is not empty", {
      hint: `for example: cursors out '["approval", 42, "ada"]'`,
    });
  }
  const attributes = options.attributes === undefined ? {} : readJsonArgument("--attributes", options.attributes);
  if (!isValueMap(attributes)) throw new CommandError("INVALID_ARGUMENT", "--attributes must be a JSON object");
  await deliver("published", options, (machine, common) => machine.space.out(tuple, { ...common, attributes }));
}
