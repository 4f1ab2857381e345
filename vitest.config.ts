import { defineConfig } from "vitest/config";

/** These start the built command or import the built library, as users do. */
const BUILT = ["test/{cli,crash,docs,examples,package}/**/*.test.ts"];

export default defineConfig({
  test: {
    // A limit for hung tests only: a busy two-core machine must not fail a correct one.
    testTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "source", include: ["test/**/*.test.ts"], exclude: BUILT } },
      { extends: true, test: { name: "built", include: BUILT, globalSetup: "test/support/build.ts" } },
    ],
  },
});
