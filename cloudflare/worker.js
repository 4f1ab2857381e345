export { default, ScopeHub } from "cursor-machine/cloudflare";
