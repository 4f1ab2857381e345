// Puts a port between a test and every machine that it opens, so that the tests of the machine also test the RPC.

import { vi } from "vitest";

vi.mock("../../src/hosts/node/open-machine.ts", async (importOriginal) => {
  const { openMachine } = await importOriginal();
  const { connectMachine } = await import("../../src/rpc/connect.ts");
  const { serveMachine } = await import("../../src/rpc/serve-machine.ts");
  const { portPair } = await import("./harness.ts");
  return {
    openMachine({ clock, ...options }) {
      const { near, far } = portPair();
      void serveMachine(far, (given) => openMachine({ ...given, clock }));
      return connectMachine(near, options);
    },
  };
});
