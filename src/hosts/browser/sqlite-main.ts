// Built into sqlite.js. The package's other export refers to a Worker script that is not shipped.

export { default } from "@sqlite.org/sqlite-wasm";
