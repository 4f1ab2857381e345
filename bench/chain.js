/** The program of the durable workloads, on Node and in the browser. */
export const CHAIN = `
  local job = ...
  local total = job.from
  for _ = 1, job.steps do
    total = cursors.effect("increment", total)
  end
  return total`;
