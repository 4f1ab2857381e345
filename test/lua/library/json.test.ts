import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { byteStringToText, textToByteString } from "../../../src/lua/syntax/byte-text.ts";
import { runLua } from "../harness.ts";

const printed = (source: string) => runLua(textToByteString(source), { mode: "points" }).output.map(byteStringToText);
const recoded = (text: string) => printed(`print(select(2, pcall(json.encode, json.decode([====[${text}]====]))))`)[0];

describe("json", () => {
  test("reads and writes what JavaScript does", () => {
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: "binary" }), fc.constantFrom(0, 2), (value, indent) => {
        const text = JSON.stringify(value, null, indent);
        expect(JSON.parse(recoded(text))).toEqual(JSON.parse(text));
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test.each([
    ["[9223372036854775807,-9223372036854775808,9007199254740993]", undefined],
    ['{"z":[],"a":{},"list":[null,0.1],"none":null}', undefined],
    ['"\\u00e9\\ud83d\\ude00\\/\\n\\u0000"', '"é😀/\\n\\u0000"'],
    ["\ufeff [1.0, 1E2, -0, 1e100]\r\n", "[1,100,0,1e+100]"],
    ['{"a":null,"a":1,"b":1,"b":null}', '{"a":1,"b":null}'],
  ])("carries %s through", (text, expected) => {
    expect(recoded(text)).toBe(expected ?? text);
  });

  test("reads null as nil in a map and as json.null in a list", () => {
    const source = `local t = json.decode('{"a":null,"b":[null]}') print(t.a, t.b[1] == json.null, #t.b, json.decode("null"))`;
    expect(printed(source)).toEqual(["nil\ttrue\t1\tnil"]);
  });

  test.each([
    ["''", "expected a value at line 1, column 1"],
    ["'[1,]'", "expected a value at line 1, column 4"],
    ["'[1\\n 2]'", "expected ',' or ']' at line 2, column 2"],
    ["'{a:1}'", "expected a key in double quotes"],
    ["'{\"a\" 1}'", "expected ':'"],
    ["'01'", "expected the end of the text"],
    ["'1.'", "expected a digit"],
    ["'1e999'", "number too large"],
    ["'\"a'", "unfinished string"],
    ["'\"\\n\"'", "unescaped control character"],
    ['[["\\x"]]', "invalid escape"],
    ["'\"\\255\"'", "string is not UTF-8"],
    ["('['):rep(100000)", "nested more than 1000 deep"],
  ])("refuses to decode %s", (expression, complaint) => {
    expect(printed(`print(pcall(json.decode, ${expression}))`)[0]).toContain(`false\tjson.decode: ${complaint}`);
  });

  test.each([
    ["{ ratio = 0/0 }", "value.ratio is NaN"],
    ["{ math.huge }", "value[1] is infinite"],
    ["{ ['clé'] = '\\255' }", 'value["clé"] is a string that is not UTF-8'],
    ["{ [1] = 1, [3] = 3 }", "value is a sparse list"],
  ])("refuses to encode %s", (expression, complaint) => {
    expect(printed(`print(pcall(json.encode, ${expression}))`)[0]).toContain(`false\tjson.encode: ${complaint}`);
  });
});
