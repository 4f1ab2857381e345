import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DamagedStateError, DEFAULT_FUEL, DEFAULT_MEMORY_BYTES, LuaError, LuaState } from "../../src/lua/index.ts";
import { load, runLua } from "../lua/harness.ts";

/** A continuation that is restored from its saved bytes after every step. */
function begin(source) {
  const program = load(source);
  const output = [];
  const options = { fuel: DEFAULT_FUEL, memoryBytes: DEFAULT_MEMORY_BYTES, host: { log: (line) => output.push(line) } };
  const run = {
    program,
    output,
    chain: [],
    state: LuaState.start(program, "seed"),
    step: (input = () => []) => keep(run.state.run({ ...options, input })),
    close: () => keep(run.state.close(options)),
  };
  const keep = (outcome) => {
    if (outcome.kind !== "waiting") return outcome;
    const { bytes, isBase } = run.state.save();
    run.chain = isBase ? [bytes] : [...run.chain, bytes];
    run.state = LuaState.restore(program, run.chain);
    return outcome;
  };
  return run;
}

const printed = (source) => runLua(source, { mode: "waits" }).output;

describe("a saved state", () => {
  test("keeps identity, cycles, metatables, shared upvalues and addresses", () => {
    const source = `local t = setmetatable({}, {__index = function(_, key) return key end})
      t.self, t[t] = t, print
      local count = 0
      local function add() count = count + 1 end
      local function read() return count end
      local address = tostring(t)
      cursors.checkpoint()
      add()
      print(t.self == t, t[t] == print, t.missing, read(), tostring(t) == address, tostring({}) ~= address)`;
    expect(printed(source)).toEqual(["true\ttrue\tmissing\t1\ttrue\ttrue"]);
  });

  test("holds a list too long and a stack too deep to walk by recursion", () => {
    const source = `local list
      for i = 1, 200000 do list = {next = list} end
      local function descend(n) if n == 0 then cursors.checkpoint() return 0 end return 1 + descend(n - 1) end
      local depth, length = descend(100000), 0
      while list do length, list = length + 1, list.next end
      print(depth, length)`;
    expect(printed(source)).toEqual(["100000\t200000"]);
  });

  test("keeps a program's changes to the library to itself", () => {
    const source = `print(string.shout, math.pi > 3, ("a").upper ~= nil, shared)
      function string.shout(text) return text:upper() .. "!" end
      math.pi, shared, getmetatable("").__call = 3, 1, function(text) return #text end
      cursors.checkpoint()
      print(("hi"):shout(), math.pi, shared, ("four")())`;
    const expected = ["nil\ttrue\ttrue\tnil", "HI!\t3\t1\t4"];
    expect([printed(source), printed(source)]).toEqual([expected, expected]);
  });

  test("lets a traversal go on after it has emptied its list", () => {
    expect(printed("local t = {1, 2, 3} for k in pairs(t) do t[k] = nil cursors.checkpoint() end print(#t)")).toEqual([
      "0",
    ]);
  });

  test("holds each of many huge strings of one length once", () => {
    const source = `local pages, again, prefix = {}, {}, ("x"):rep(17000)
      for i = 1, 40 do pages[i] = prefix .. ("%03d"):format(i) end
      for i = 1, 400 do again[i] = pages[i % 40 + 1] end
      cursors.checkpoint()
      local copy = table.move(again, 1, 400, 1, {})
      cursors.checkpoint()
      print(copy[45]:sub(-3), copy[400] == pages[1])`;
    const { output, savedSizes } = runLua(source, { mode: "waits" });
    expect(output).toEqual(["006\ttrue"]);
    expect(savedSizes.map((bytes) => Math.floor(bytes / 17000))).toEqual([41, 0]);
  });

  test("goes on with the same random numbers", () => {
    const source = "for _ = 1, 5 do print(math.random(1 << 40)) cursors.checkpoint() end";
    expect(printed(source)).toEqual(runLua(source).output);
    expect(new Set(printed(source)).size).toBe(5);
  });

  test("is small when the program holds little", () => {
    expect(Math.max(...runLua("for i = 1, 9 do cursors.checkpoint() end", { mode: "waits" }).savedSizes)).toBeLessThan(
      64,
    );
  });

  test("traverses tables in the same order as one that was never saved", () => {
    const key = fc.oneof(
      fc.integer({ min: -2, max: 90 }).map(String),
      fc.integer({ min: 0, max: 70 }).map((number) => `"k${number}"`),
      fc.constantFrom("#t + 1", "#t", "0.5", "true", "2^53"),
    );
    const statement = fc.oneof(
      { weight: 8, arbitrary: key.map((text) => `t[${text}] = 1`) },
      { weight: 4, arbitrary: key.map((text) => `t[${text}] = nil`) },
      { weight: 4, arbitrary: fc.constant("cursors.checkpoint()") },
      fc.constantFrom(
        "for i = 1, 40 do t[#t + 1] = i end",
        "for i = 100, 60, -1 do t[i] = i end",
        'for i = 1, 40 do t["k" .. i] = i end',
        "for i = 1, #t - 2 do t[i] = nil end",
        "local n = 0 for k in pairs(t) do n = n + 1 if n % 4 > 0 then t[k] = nil end if n % 9 == 0 then cursors.checkpoint() end end",
        "table.insert(t, 1, 2)",
        "table.remove(t)",
        "show()",
      ),
    );
    const prelude = `local t, ballast = {}, ("x"):rep(4000)
      local function show() local keys = {} for k in pairs(t) do keys[#keys + 1] = tostring(k) end print(#t, table.concat(keys, " ")) end`;
    fc.assert(
      fc.property(fc.array(statement, { minLength: 40, maxLength: 120 }), (statements) => {
        const source = `${prelude}\n${statements.map((text) => `do ${text} end`).join("\n")}\nshow()`;
        const unsaved = runLua(source);
        expect(unsaved.outcome.kind).toBe("returned");
        expect(printed(source)).toEqual(unsaved.output);
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  test("that is damaged is refused, or at worst is another state", () => {
    const run = begin(`local t, n = {1.5, x = "text", [2^60] = print}, 0
      local resume = coroutine.wrap(function() n = n + 1 pcall(cursors.checkpoint) end) resume()`);
    run.step();
    const [base] = run.chain;
    for (let length = 0; length < base.length; length++) {
      expect(() => LuaState.restore(run.program, [base.slice(0, length)])).toThrow(DamagedStateError);
    }
    for (let position = 0; position < base.length; position++) {
      for (const byte of [0, 1, 11, 14, 127, 255]) {
        try {
          LuaState.restore(run.program, [base.with(position, byte)]);
        } catch (error) {
          expect(error).toBeInstanceOf(DamagedStateError);
        }
      }
    }
    expect(() => LuaState.restore(load("local a, b, c = 1, 2, 3 print()"), run.chain)).toThrow(DamagedStateError);
    expect(() => LuaState.restore(run.program, [base.with(0, 2)])).toThrow(/version is 2/);
  });
});

describe("deltas", () => {
  const held = `local rows, text = {}, ("x"):rep(100000)
    for i = 1, 5000 do rows[i] = {id = i, name = "row " .. i} end
    local function run()`;

  test.each([
    ["changes a field", "rows[i].name = i"],
    ["appends a row", "rows[#rows + 1] = {id = i}"],
    ["inserts a row", "table.insert(rows, i)"],
    ["adds a key", 'rows["key" .. i] = text'],
    ["sets a global", "last = i"],
  ])("of a step that %s do not grow with what is held", (_, change) => {
    const source = `${held} for i = 1, 20 do cursors.checkpoint() ${change} end end run()`;
    const [base, ...deltas] = runLua(source, { mode: "waits" }).savedSizes;
    expect(base).toBeGreaterThan(150_000);
    expect(Math.max(...deltas)).toBeLessThan(100);
  });

  test("do not grow with the depth of the stack", () => {
    const source = `local function descend(n)
        if n > 0 then return 1 + descend(n - 1) end
        for _ = 1, 20 do cursors.checkpoint() end return 0
      end descend(5000)`;
    expect(Math.max(...runLua(source, { mode: "waits" }).savedSizes.slice(1))).toBeLessThan(100);
  });

  test("give way to a new base, so that restoring reads a bounded amount", () => {
    const run = begin('local text = ("x"):rep(3000) for i = 1, 1000 do cursors.checkpoint() end');
    const lengths = Array.from({ length: 300 }, () => run.step() && run.chain.length);
    expect(Math.max(...lengths)).toBeGreaterThan(10);
    expect(Math.max(...lengths)).toBeLessThan(50);
  });
});

describe("a waiting state", () => {
  test("shows its stack, through coroutines, with locals by name", () => {
    const run = begin(`local total, rate = 10, 0.5 * 4
      local function inner(label) total = total + 1
        cursors.checkpoint()
      end
      coroutine.wrap(inner)("first")`);
    run.step();
    const [inner, main] = run.state.stack();
    expect(inner).toMatchObject({ name: "function 'inner'", line: 3, point: "main/inner@cursors.checkpoint()" });
    expect([inner.locals, inner.upvalues]).toEqual([
      [{ name: "label", value: "first" }],
      [{ name: "total", value: 11 }],
    ]);
    expect(main.locals.slice(0, 2)).toEqual([
      { name: "total", value: 11 },
      { name: "rate", value: { value: 2 } },
    ]);
  });

  test.each([
    ["print(pcall(cursors.checkpoint))", "false\trefused"],
    ["coroutine.wrap(function() print(pcall(cursors.checkpoint)) end)()", "false\trefused"],
    [
      "local c = coroutine.create(cursors.checkpoint) print(coroutine.resume(c)) print(coroutine.status(c))",
      "false\trefused,dead",
    ],
    [
      "pcall(coroutine.wrap(function() local _ <close> = setmetatable({}, {__close = function(_, cause) print(cause) end}) cursors.checkpoint() end))",
      "refused",
    ],
  ])("takes an error where it waits: %s", (source, expected) => {
    const run = begin(source);
    run.step();
    run.step(() => {
      throw new LuaError("refused", 0);
    });
    expect(run.output.join()).toBe(expected);
  });

  test("is in no close handler while the message handler of an xpcall waits", () => {
    const run = begin("xpcall(error, cursors.checkpoint)");
    run.step();
    expect(run.state.isInCloseHandler).toBe(false);
  });

  test.each([
    ["local _ = setmetatable({}, {__index = function() cursors.checkpoint() end}).x", "a metamethod"],
    ["table.sort({1, 2}, function() cursors.checkpoint() end)", "table.sort"],
    ['string.gsub("a", ".", coroutine.wrap(function() cursors.checkpoint() end))', "string.gsub"],
  ])("cannot be reached by %s", (source, barrier) => {
    expect(runLua(source).outcome.message).toMatch(new RegExp(`cannot wait inside .*${barrier}`));
  });
});

describe("closing", () => {
  const guard = `local function guard(name)
    return setmetatable({}, {__close = function(_, cause) cursors.checkpoint() print(name, cause) end})
  end\n`;

  test("passes every pcall and coroutine, and lets handlers wait", () => {
    const run = begin(`${guard} local outer <close> = guard("outer")
      print(pcall(coroutine.wrap(function() local inner <close> = guard("inner") cursors.checkpoint() end)))`);
    run.step();
    expect([run.state.isClosing, run.state.isInCloseHandler]).toEqual([false, false]);
    expect(run.close().kind).toBe("waiting");
    expect([run.state.isClosing, run.state.isInCloseHandler]).toEqual([true, true]);
    expect([run.step().kind, run.step().kind]).toEqual(["waiting", "closed"]);
    expect(run.output).toEqual(["inner\tnil", "outer\tnil"]);
  });

  test("after an error keeps its traceback while handlers wait", () => {
    const source = `${guard}local held <close> = guard("held")\nlocal function ship() error("lost") end\nship()`;
    const { output, outcome } = runLua(source, { mode: "waits" });
    expect(output).toEqual(["held\ttest:5: lost"]);
    expect(outcome).toMatchObject({
      message: "test:5: lost",
      traceback: "stack traceback:\n\ttest:5: in function 'ship'\n\ttest:6: in main chunk",
      line: 5,
    });
  });
});
