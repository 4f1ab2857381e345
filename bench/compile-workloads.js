// Installs a program of so many lines and runs two steps: one defines its functions, and one calls each once.

import assert from "node:assert/strict";
import { formatCount, poll, timeMs } from "./measure.js";
import { open, workload } from "./workload.js";

const functionNumbered = (n) => `function rules.rule${n}(order)
  local total, names = ${n % 7}, {}
  for index, line in ipairs(order.lines) do
    if line.count > ${n % 3} and line.sku ~= "gift-${n}" then total = total + line.count * line.cents end
    names[#names + 1] = string.format("%d:%s", index, line.sku)
  end
  while total > ${1000 + n} do total = total // 2 end
  return { id = ${n}, total = total, summary = table.concat(names, ",") }
end
`;

const lineCount = Number(workload);
const functionCount = Math.ceil(lineCount / functionNumbered(0).split("\n").length);
const source = `local rules = {}
${Array.from({ length: functionCount }, (_, n) => functionNumbered(n)).join("\n")}
cursors.take({ "go" })
local sum = 0
for _, rule in pairs(rules) do sum = sum + rule({ lines = { { sku = "cup", count = 2, cents = 450 } } }).id end
return sum`;

const machine = await open();
let program;
const installMs = await timeMs(async () => {
  program = await machine.install(source);
});
let handle;
const firstMs = await timeMs(async () => {
  handle = await machine.spawn(program);
  await poll(async () => (await machine.metrics()).statuses.awaiting, 1);
});
const callingMs = await timeMs(async () => {
  await machine.space.out(["go"]);
  assert.equal(await handle.result(), (functionCount * (functionCount - 1)) / 2);
});
await machine.close();
const [lines, install, first, calling] = [lineCount, installMs, firstMs, callingMs].map(formatCount);
console.log(`  ${lines} lines: install ${install} ms, first step ${first} ms, every function once ${calling} ms`);
