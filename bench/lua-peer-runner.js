// Runs one Lua file on wasmoon or fengari, and reports on stderr the time from source to result.

import { readFileSync } from "node:fs";
import { timeMs } from "./measure.js";

/** Each gives a function that runs a source. */
const PEERS = {
  async wasmoon() {
    const { LuaFactory } = await import("wasmoon");
    const engine = await new LuaFactory().createEngine();
    return (source) => engine.doStringSync(source);
  },
  async fengari() {
    const { lua, lauxlib, lualib, to_luastring } = (await import("fengari")).default;
    const state = lauxlib.luaL_newstate();
    lualib.luaL_openlibs(state);
    return (source) => {
      if (lauxlib.luaL_dostring(state, to_luastring(source))) throw new Error(lua.lua_tojsstring(state, -1));
    };
  },
};

const [path, peer] = process.argv.slice(2);
const run = await PEERS[peer]();
console.error(await timeMs(() => run(readFileSync(path, "utf8"))));
