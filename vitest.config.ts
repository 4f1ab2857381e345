import { defineConfig } from "vitest/config";

/** These start the built command or import the built library, as users do. */
const BUILT = ["test/{cli,crash,docs,examples,hubs,package}/**/*.test.ts"];
const BROWSER = ["test/browser/**/*.test.ts"];
/** These run a second time, with a port between them and their machines. */
const THROUGH_PORT = [
  "test/{machine/machine,dataspace/host,dataspace/mailboxes,outbox/effects,scheduler/cancel}.test.ts",
];

export default defineConfig({
  test: {
    // A limit for hung tests only: a busy two-core machine must not fail a correct one.
    testTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "source", include: ["test/**/*.test.ts"], exclude: [...BUILT, ...BROWSER] } },
      { extends: true, test: { name: "port", include: THROUGH_PORT, setupFiles: "test/rpc/through-port.ts" } },
      { extends: true, test: { name: "built", include: BUILT, globalSetup: "test/support/build.ts" } },
      {
        extends: true,
        test: { name: "browser", include: BROWSER, globalSetup: ["test/support/chromium.ts", "test/support/build.ts"] },
      },
    ],
  },
});
