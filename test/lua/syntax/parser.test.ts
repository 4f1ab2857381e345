import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { textToByteString } from "../../../src/lua/syntax/byte-text.ts";
import { CompileError } from "../../../src/lua/syntax/diagnostic.ts";
import { parse } from "../../../src/lua/syntax/parser.ts";
import { realOutput } from "../differential/oracle.ts";
import { runLua } from "../harness.ts";

function refusal(text: string) {
  try {
    parse(text, "test");
  } catch (error) {
    if (error instanceof CompileError) return error;
    throw error;
  }
  return undefined;
}

const diagnosticOf = (text: string) => refusal(textToByteString(text))?.diagnostics[0];

describe("a syntax error has real Lua's line and wording", () => {
  // biome-ignore format: many short cases
  test.each([
    "x", "x y", "x, y", "x, f() = 1", "(x) = 1", "x = ", "x = = 1", "x = 1 +", "x = (1", "x = (1\n\n,", "f(1,)", "f(\n1 2)",
    "x = {1 2}", "x = {\n[1] 2}", "x = {\n1;;}", "x = a.1", "x = a.end", "a:b", "a:b.c()", "x = a[1", "return 1 x", "return return",
    "if x do end", "if x then", "if x then\nelse\nelse end", "while x end", "repeat\nx()\nend", "do\ndo end", "end", "for x do end",
    "for x = 1 do end", "for x, y = 1, 2 do end", "for 1 in x do end", "function() end", "function a:b.c() end", "function f(1) end",
    "function f(..., a) end", "function f(a,) end", "local function a.b() end", "x = function()\n\nreturn", "local 1", "local x <y>",
    "local x <const", "goto 1", "::a", "x = 3x", "x = 1..2", "x = 0x", "x = 1e+", "x = 'a", "x = 'a\nb'", "x = '\\q'", "x = '\\256'",
    "x = '\\xg0'", "x = '\\u1'", "x = '\\u{}'", "x = '\\u{1'", "x = '\\u{80000000}'", "x = '\\", "x = [[a", "--[==[ a ]]", "x = [=a",
    "x = @", "x = \x01", "x = \xe9", "x = 1 'text'", "x = 1\r\n\r\ny\n\rz", "x = [[\n\n]] )", "x = 'a\\\n\\z\n\nb' )",
  ])("%j", async (source) => {
    const [{ line, message }] = refusal(source)?.diagnostics ?? [];
    expect([`failed: test:${line}: ${message}`]).toEqual(await realOutput(source));
  });

  test("and random runs of tokens are refused just when real Lua refuses them", async () => {
    const words = "x x y 1 's' = = , . : ( ) { } [ ] - .. ; do end if then local function return not".split(" ");
    const tokens = fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 7 });
    const sources = fc.sample(tokens, { seed: 1, numRuns: 5000 }).map((list) => list.join(" "));
    const verdicts = await realOutput(
      sources.map((text) => `print(select(2, load([==[${text}]==], "=test")))`).join("\n"),
    );
    const ours = sources.map((text) => refusal(text)?.diagnostics[0].message);
    expect(ours.map((message) => (message === undefined ? "" : `test:1: ${message}`))).toEqual(verdicts);
  });
});

describe("a diagnostic", () => {
  test("shows the line, marks the fault and gives a hint", () => {
    expect(refusal("local a = 1\nif a != 2 then end")?.message.split("\n")).toEqual([
      "test:2:6: 'then' expected near '!'",
      "  2 | if a != 2 then end",
      "    |      ^",
      "  hint: Lua writes 'not equal' as ~=",
    ]);
  });

  test("keeps its mark in place after tabs, accents and wide characters, and cannot steer a terminal", () => {
    expect(refusal(textToByteString('\tx = "é日\x1b" oops!'))?.message.split("\n").slice(1, 3)).toEqual([
      '  1 |     x = "é日\ufffd" oops!',
      `    | ${" ".repeat(19)}^`,
    ]);
  });

  test("clips a long line around the fault", () => {
    const [, line, mark] = refusal(`${"x = 1 ".repeat(500)}@${" x = 1".repeat(500)}`)?.message.split("\n") ?? [];
    expect(line).toMatch(/^ {2}1 \| \.\.\..{140}\.\.\.$/);
    expect(line[mark.indexOf("^")]).toBe("@");
  });

  test.each([
    ["x += 1", "x = x + 1"],
    ["x++", "x = x + 1"],
    ["x = a && b", "as and"],
    ["x = a || b", "as or"],
    ["x = !a", "as not"],
    ["x = a === b", "as =="],
    ["// note", "starts with --"],
    ["x = “a”", "typographic quote"],
    ["x\u00a0= 1", "invisible"],
    ["let x = 1", "with local"],
    ["if x = 1 then end", "compare with =="],
    ["x = [1, 2]", "braces"],
    ["while x do continue end", "no continue"],
    ["x = '\\d'", "patterns escape with %"],
  ])("for %j hints %j", (source, hint) => {
    expect(diagnosticOf(source)?.hint).toContain(hint);
  });
});

describe("a file as people save it", () => {
  test("may have a byte order mark, a shebang line and CRLF", () => {
    const { output } = runLua(
      "\xef\xbb\xbf#!/usr/bin/env lua\r\nprint([[a\r\nb]])\r\nprint(pcall(error, 'here', 2))\r\n",
    );
    expect(output).toEqual(["a\nb", "false\ttest:4: here"]);
  });

  test.each(["\xff\xfex\0=\0", "\xfe\xff\0x\0=", "x\0=\x001\0"])("is refused by name if it is UTF-16: %j", (source) => {
    expect(refusal(source)?.diagnostics[0]).toMatchObject({
      message: expect.stringContaining("UTF-16"),
      hint: "save the file as UTF-8",
    });
  });
});

describe("the height of a tree", () => {
  test.each([
    ["parentheses", (count: number) => `x = ${"(".repeat(count)}1${")".repeat(count)}`, 190, "nested"],
    ["blocks", (count: number) => "do ".repeat(count) + "end ".repeat(count), 190, "nested"],
    ["concatenations", (count: number) => `x = a${" .. a".repeat(count)}`, 190, "nested"],
    ["sums", (count: number) => `x = a${" + a".repeat(count)}`, 1000, "too long"],
    ["fields", (count: number) => `x = a${".b".repeat(count)}`, 1000, "too long"],
    ["calls", (count: number) => `a${"()".repeat(count)}`, 1000, "too long"],
    ["chains within chains", (count: number) => `x = (a${".b".repeat(count)})${".b".repeat(count)}`, 500, "too long"],
  ])("is limited for %s", (_, write, allowed, complaint) => {
    expect(refusal(write(allowed))).toBeUndefined();
    expect(refusal(write(allowed + 11))?.diagnostics[0].message).toContain(complaint);
  });

  test("does not grow with a list of branches, fields or statements", () => {
    const source = `if a then ${"elseif a.b then ".repeat(5000)}end x = {${"a.b + 1,".repeat(5000)}} ${"a.b() ".repeat(5000)}`;
    expect(parse(source, "test").statements).toHaveLength(5002);
  });
});
