/** The globals of stock Lua that do not exist here, each with what to do instead. */
export const FORBIDDEN_GLOBALS: ReadonlyMap<string, string> = new Map([
  ["load", "code cannot be made at run time; json.decode reads data"],
  ["loadfile", 'cursors.import("name") loads a module'],
  ["dofile", 'cursors.import("name") loads a module'],
  ["require", 'cursors.import("name") loads a module'],
  ["package", 'cursors.import("name") loads a module'],
  ["debug", "a failure already shows its traceback, and `cursors show` shows a waiting program's locals"],
  ["io", "print writes to the log; reach files and devices through cursors.effect"],
  ["os", "cursors.now() gives the time in milliseconds"],
  ["ffi", "reach native code through cursors.effect"],
]);
