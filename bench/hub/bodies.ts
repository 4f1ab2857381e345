// The benchmark's end of `commands.js`.

export type Call = <Result = void>(name: string, ...args: unknown[]) => Promise<Result>;

export interface Bodies {
  call: Call;
  /** For a command that gives a moment: that moment by this process's clock. */
  momentOf(name: string, ...args: unknown[]): Promise<number>;
}

const CLOCK_READINGS = 50;

/** The two clocks are compared over the quickest of several round trips. */
export async function driveBodies(call: Call): Promise<Bodies> {
  let best = { roundTripMs: Number.POSITIVE_INFINITY, aheadMs: 0 };
  for (let reading = 0; reading < CLOCK_READINGS; reading++) {
    const startMs = performance.now();
    const theirMs = await call<number>("now");
    const roundTripMs = performance.now() - startMs;
    if (roundTripMs < best.roundTripMs) best = { roundTripMs, aheadMs: theirMs - startMs - roundTripMs / 2 };
  }
  return { call, momentOf: async (name, ...args) => (await call<number>(name, ...args)) - best.aheadMs };
}

export function callEach<Result = void>(all: Bodies[], name: string, ...args: unknown[]): Promise<Result[]> {
  return Promise.all(all.map(({ call }) => call<Result>(name, ...args)));
}
