import { describe, expect, onTestFinished, test, vi } from "vitest";
import { variablesAt } from "../../src/lua/compiler/ir.ts";
import { CompileError, compile } from "../../src/lua/index.ts";
import { load, runLua } from "../lua/harness.ts";

const irOf = (source, modules = {}) => load(source, { modules }).ir;

function diagnosticsOf(source, modules = {}) {
  try {
    irOf(source, modules);
  } catch (error) {
    expect(error).toBeInstanceOf(CompileError);
    return error.diagnostics;
  }
  throw new Error("it compiled");
}

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");

describe("faults that a parser cannot see", () => {
  test.each(
    [
      ["goto nowhere", "no visible label 'nowhere' for <goto> at line 1"],
      ["do ::inner:: end goto inner", "no visible label 'inner' for <goto> at line 1"],
      ["::outer:: local function f() goto outer end", "no visible label 'outer' for <goto> at line 1"],
      ["goto on\nlocal x\n::on:: print(x)", "<goto on> at line 1 jumps into the scope of local 'x'"],
      ["repeat goto on; local x ::on:: until x", "<goto on> at line 1 jumps into the scope of local 'x'"],
      ["::a::\ndo ::a:: end", "label 'a' already defined on line 1"],
      ["while true do local function f() break end end", "break outside a loop at line 1"],
      ["local x <const> = 1; function f() x = 2 end", "attempt to assign to const variable 'x'"],
      ["local x <close> = nil; x = 2", "attempt to assign to const variable 'x'"],
      ["local a <close>, b <close> = nil", "multiple to-be-closed variables in local list"],
      ["function f() return ... end", "cannot use '...' outside a vararg function"],
      [lines(201, (index) => `local v${index}`), "too many local variables (limit is 200)"],
      [`print(${"1,".repeat(255)}1)`, "too many values in one list (limit is 255)"],
      [lines(401, (index) => `::l${index}::`), "too many labels in one scope (limit is 400)"],
    ].map(([source, message]) => [message, source]),
  )("%s", (message, source) => {
    expect(diagnosticsOf(source)[0].message).toBe(message);
  });
});

describe("the sandbox", () => {
  test.each(["load", "loadfile", "dofile", "require", "package", "debug", "io", "os", "ffi"])("refuses %s", (name) => {
    const [diagnostic] = diagnosticsOf(`local x = 1\nreturn function() return ${name} end`);
    expect(diagnostic).toMatchObject({ line: 2, column: 26, length: name.length, hint: expect.any(String) });
    expect(runLua(`print(_G["${name}"])`).output).toEqual(["nil"]);
  });

  test("allows a local, a field or a private environment with such a name", () => {
    const source = `local print, t = print, {os = 1}
      do local io = 2; print(t.os, io) end
      local _ENV = {debug = 3}; print(debug)`;
    expect(runLua(source).output).toEqual(["1\t2", "3"]);
  });

  test("puts none of a program's text in the generated code", () => {
    const source = `local function zebraName(zebraArgument) ::zebraLabel::
      for _, zebraItem in ipairs(zebraArgument) do zebraGlobal = {zebraKey = zebraItem.zebraField .. "zebra*/\`\${"} end
      if not zebraGlobal then goto zebraLabel end end
      for _ = 1, 10000 do zebraName({{zebraField = 1}}) end`;
    const generated = vi.spyOn(globalThis, "Function");
    onTestFinished(() => generated.mockRestore());
    expect(runLua(source).outcome.kind).toBe("returned");
    expect(generated).toHaveBeenCalled();
    expect(generated.mock.calls.join()).not.toMatch(/zebra/);
  });

  test("treats the names of JavaScript's own properties as ordinary keys", () => {
    const source = `local t = {}
      for _ = 1, 2 do print(t.constructor, t.__proto__, t.shape, t.array, ("").code, t.length) t.__proto__ = 1 end
      for _ = 1, 1 do print(pcall(function() return print.code end)) end`;
    expect(runLua(source).output).toEqual([
      "nil\tnil\tnil\tnil\tnil\tnil",
      "nil\t1\tnil\tnil\tnil\tnil",
      "false\ttest:3: attempt to index a function value (global 'print')",
    ]);
  });
});

describe("needs", () => {
  test.each([
    ['cursors.effect("b") cursors.effect("a", 1) cursors.effect("b")', ["a", "b"]],
    ['cursors.effects{ {"a", 1}, {"b", 2, {attempts = 1}} }', ["a", "b"]],
    ['pcall(cursors.effect, "a") xpcall(cursors.effect, print, "b")', ["a", "b"]],
    ['local c = cursors; local run = c.effect; local NAME = "a"; return function() run(NAME) end', ["a"]],
    ['local name = "a"; name = ...; cursors.effect(name) cursors.effect("x" .. name)', []],
    ['local cursors = {}; cursors.effect("a")', []],
    ['cursors.exec(function() cursors.effect("there") end, {args = cursors.effect("here")})', ["here"]],
    ['cursors.import("m")', ["from module"]],
  ])("of %s", (source, names) => {
    expect(irOf(source, { m: 'cursors.effect("from module")' }).effectNames).toEqual(names);
  });

  test.each([
    ["--! needs: payments.*, http\nreturn 1", ["payments.*", "http"]],
    ["\xef\xbb\xbf#!/usr/bin/env cursors\r\n--[[ about\r\nit ]]\r\n\r\n--! needs: a\r\n--! needs: b\r\n", ["a", "b"]],
    ["--! needs:\n", []],
    ["local x\n--! needs: late", undefined],
  ])("declared in %j", (source, names) => {
    expect(irOf(source).declaredNeeds).toEqual(names);
  });
});

describe("modules", () => {
  test("run once, share the globals, and may wait", () => {
    const modules = { a: 'print("a", ...) cursors.checkpoint() shared = 1 return {b = cursors.import("b")}', b: "" };
    const source = 'local a = cursors.import("a") print(a == cursors.import("a"), a.b, shared)';
    expect(runLua(source, { modules, mode: "points" }).output).toEqual(["a\ta", "true\ttrue\t1"]);
  });

  test("are reported by their own name and line", () => {
    expect(diagnosticsOf('cursors.import("x.y")', { "x.y": "\nos.exit()" })[0]).toMatchObject({
      chunkName: "x/y.lua",
      line: 2,
    });
    expect(diagnosticsOf('\ncursors.import("gone")')[0]).toMatchObject({ line: 2, message: "module 'gone' not found" });
    const { outcome } = runLua('cursors.import("a")', { modules: { a: '\nerror("inside")' } });
    expect(outcome).toMatchObject({ message: "a.lua:2: inside", chunk: "a.lua", sourceLine: 'error("inside")' });
  });

  test("that import in a circle, or by a computed name, raise", () => {
    const modules = { a: 'cursors.import("b")', b: 'cursors.import("a")' };
    expect(runLua('cursors.import("a")', { modules }).outcome.message).toMatch(/^b.lua:1: module 'a' imports itself/);
    expect(runLua('cursors.import("a" .. "")', { modules }).outcome.message).toMatch(/not part of this program/);
  });

  test("that failed are tried again", () => {
    const modules = { a: 'tries = (tries or 0) + 1 assert(tries > 1) return "ready"' };
    const source = 'print((pcall(cursors.import, "a")), cursors.import("a"))';
    expect(runLua(source, { modules }).output).toEqual(["false\tready"]);
  });
});

describe("the IR", () => {
  const source = `local order = ...
    local function charge(cents) local fee = 1 return (cents + fee) * cursors.effect("pay") end
    charge(1) charge(2)`;

  test("lists at each point the locals in scope and the temporaries still to be used", () => {
    const charge = irOf(source).functions[1];
    const point = charge.points.findIndex(({ name }) => name === "cursors.effect()") + 1;
    expect(variablesAt(charge, point).map(({ name }) => name)).toEqual(["cents", "fee", undefined]);
  });

  test("names functions and points by structure, not by line", () => {
    const namesOf = (text) => irOf(text).functions.map(({ path, points }) => [path, points.map(({ name }) => name)]);
    expect(namesOf(source)).toEqual([
      ["main", ["entry", "charge()", "charge()#2"]],
      ["main/charge", ["entry", "cursors.effect()"]],
    ]);
    expect(namesOf(`-- a comment\n\n${source.replaceAll(" ", "\n")}`)).toEqual(namesOf(source));
  });
});

describe("large sources", () => {
  test.each([
    ["statements", `local n = 0\n${lines(10_000, () => "n = n + 1")}\nprint(n)`, "10000"],
    [
      "branches",
      `local n = 4999 if n < 0 then\n${lines(5000, (i) => `elseif n == ${i} then print(${i})`)} end`,
      "4999",
    ],
    ["items", `print(#{${lines(50_000, (i) => `{id = ${i}},`)}})`, "50000"],
    ["terms", `local function f(n) return 0${" + n".repeat(990)} end print(f(1))`, "990"],
    ["alternatives", `local n = 3 if false${" or n == 0".repeat(990)} or n == 3 then print(n) end`, "3"],
    ["labels", `${lines(400, (i) => `goto l${i} ::l${i}::`)} print("end")`, "end"],
    ["blocks", `${"do ".repeat(190)}print("deep")${" end".repeat(190)}`, "deep"],
    [
      "waits among locals",
      `${lines(190, (i) => `local v${i} = ${i}.0`)}\n${lines(300, () => "v1 = v1 + cursors.checkpoint(1)")}\nprint(v1)`,
      "301.0",
    ],
  ])("run with many %s", (_, source, printed) => {
    expect(runLua(source, { mode: "waits" }).output).toEqual([printed]);
    const generating = load(source, { hotFuel: 0 });
    for (let run = 0; run < 2; run++) expect(runLua(generating).output).toEqual([printed]);
  });

  test("are refused past the limit", () => {
    expect(() => compile(new Uint8Array(101).fill(32), { chunkName: "big", maxSourceBytes: 100 })).toThrow(
      /larger than the limit of 100/,
    );
  });
});
