// As much of `node:assert/strict` as the workloads use in a page.

function equal(actual, expected) {
  if (actual !== expected) throw new Error(`expected ${expected}, and got ${actual}`);
}

export default { equal, ok: (value) => equal(Boolean(value), true) };
