export { readToken } from "../tokens.ts";
export { Link } from "./link.ts";
