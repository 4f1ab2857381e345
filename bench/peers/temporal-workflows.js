// Temporal bundles its workflows from a module of their own.

import { condition, defineSignal, proxyActivities, setHandler } from "@temporalio/workflow";

// Local activities would be faster, but are recorded in batches, so a finished step is not yet durable.
const { increment } = proxyActivities({ startToCloseTimeout: "1 minute" });

export async function chain(steps, from) {
  let total = from;
  for (let step = 0; step < steps; step++) total = await increment(total);
  return total;
}

export async function waiter() {
  const received = [];
  setHandler(defineSignal("wake"), (number) => {
    received.push(number);
  });
  await condition(() => received.length > 0);
  return received[0] + 1;
}
