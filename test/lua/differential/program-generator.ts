/**
 * Writes random Lua programs that end, and whose output the manual fixes. So they never show an address, the order of
 * `pairs`, the border of a table with holes or the sign of a NaN, and no call inside an expression changes a variable
 * or a field.
 *
 * About one seed in 400 still differs, in ways that are known. Real Lua 5.4.5 fails on `upvalue[a == b]`, gives 0.0 for
 * `-0.0 - 0`, enters a descending integer loop whose limit is NaN, and names operands that it has folded to constants.
 */
type Kind = "integer" | "float" | "number" | "string" | "any";

interface Variable {
  name: string;
  kind: Kind;
  isConstant: boolean;
}

interface Scope {
  variables: Variable[];
  /** Functions that change nothing outside themselves, and those that may. */
  pure: string[];
  procedures: string[];
  labels: string[];
  isPure: boolean;
  isVararg: boolean;
  isInLoop: boolean;
  depth: number;
}

const KINDS: Kind[] = ["integer", "integer", "float", "number", "string", "any"];
const INTEGERS =
  `0 1 2 3 7 (-1) (-5) 31 32 63 64 255 65536 94906267 1073741824 2147483647 2147483648 (-2147483648) 4294967295
  4294967296 9007199254740991 9007199254740992 (-9007199254740993) 0x7fffffffffffffff math.mininteger`.split(/\s+/);
const FLOATS = `0.0 (-0.0) 1.0 2.0 0.5 (-1.5) 0.1 3.25 1e15 1e308 2147483648.0 9007199254740992.0 0x1p63 (-0x1p63) (1/0)
  (-1/0) (0/0)`.split(/\s+/);
const STRINGS = ['""', '"a"', '"x"', '"10"', '"-3"', '"0x10"', '"1.5"', '" 2 "', '"\\0\\255"', '"hello world"'];
const COMPARISONS = ["<", "<=", ">", ">=", "==", "~="];
const ARITHMETIC = ["+", "-", "*", "//", "%"];
const BITWISE = ["&", "|", "~", "<<", ">>"];

const HEADER = `
local record, list, kept = { x = 1, y = 2.5 }, { 1, 2, 3 }, {}
local function noted(...) show("noted", ...) return ... end
local function resource(name) return setmetatable({}, { __close = function(_, problem) show("close", name, problem) end }) end
local function pause(...) if coroutine.isyieldable() then return coroutine.yield(...) end end
local meta = { __index = function(_, key) return key end, __call = function(_, ...) return ... end }
for event in ("add sub mul div mod idiv band bor bxor shl shr unm bnot len concat lt le"):gmatch("%a+") do
  meta["__" .. event] = function() return #event end
end
local object = setmetatable({ first = function(_, ...) return (...) end }, meta)`;

/** Real Lua 5.4.5 reports a division by zero at the line of an earlier instruction. */
export function withoutUnreliableLines(output: string[]): string[] {
  return output.map((line) => line.replace(/test:\d+: (?=attempt to (?:divide by zero|perform 'n))/g, ""));
}

export function generateProgram(seed: number): string {
  const generator = new Generator(seed);
  const scope = { variables: [], pure: [], procedures: [], labels: [], isPure: false, isVararg: true, isInLoop: false };
  return `${HEADER}\n${generator.program({ ...scope, depth: 0 })}\nfor i = 1, math.min(#kept, 8) do try(kept[i], i) end\nshow(record.x, record.y, record.z, table.unpack(list, 0, 5))`;
}

class Generator {
  #state: number;
  #names = 0;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x9e3779b1);
  }

  program(scope: Scope): string {
    const declarations = KINDS.map((kind) => this.#declare(scope, kind, () => this.#literal(kind)));
    return [...declarations, ...this.#some(4, 6, () => `try(${this.#function(scope, false)}, 1, 2.5)`)].join("\n");
  }

  #below(bound: number): number {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * bound);
  }

  #pick<Item>(items: readonly Item[]): Item {
    return items[this.#below(items.length)];
  }

  #oneOf(...makers: (false | (() => string))[]): string {
    return this.#pick(makers.filter((maker) => maker !== false))();
  }

  #some(least: number, most: number, make: () => string): string[] {
    return Array.from({ length: least + this.#below(most - least + 1) }, make);
  }

  #name(prefix: string): string {
    return `${prefix}${++this.#names}`;
  }

  #literal(kind: Kind): string {
    if (kind === "any") return this.#pick(["nil", "true", "false", "object", "1", "2.5", '"s"']);
    if (kind === "string") return `(${this.#pick(STRINGS)})`;
    return this.#pick(kind === "float" || (kind === "number" && this.#below(2) === 0) ? FLOATS : INTEGERS);
  }

  /** An expression that is usually of this kind: now and then any value stands in, to provoke errors and coercions. */
  #expression(scope: Scope, wanted: Kind, size = 3): string {
    const kind = this.#below(80) === 0 ? "any" : wanted;
    if (kind !== wanted && wanted === "string") return `(${this.#literal(kind)})`;
    if (size === 0 || this.#below(5) === 0) {
      const candidates = scope.variables.filter((variable) => variable.kind === kind || kind === "any");
      return candidates.length > 0 && this.#below(3) > 0 ? this.#pick(candidates).name : this.#literal(kind);
    }
    const of = (part: Kind) => this.#expression(scope, part, size - 1);
    const binary = (left: Kind, operators: string[], right: Kind) => () =>
      `(${of(left)} ${this.#pick(operators)} ${of(right)})`;
    const wrapped = () =>
      this.#oneOf(
        () => `(${this.#condition(scope, size - 1)} and ${of(kind)} or ${of(kind)})`,
        () => `(noted(${of(kind)}))`,
        () => `(object:first(${of(kind)}, ${of("any")}))`,
      );
    switch (kind) {
      case "integer":
        return this.#oneOf(
          binary(kind, ["+", "-", "*"], kind),
          binary(kind, BITWISE, kind),
          () => `(${of(kind)} ${this.#pick(["//", "%"])} (${of(kind)} | 1))`,
          () =>
            `(${of(kind)} ${this.#pick([...ARITHMETIC, ...BITWISE])} ${this.#pick(["1", "3", "8", "31", "0xffffffff"])})`,
          () => `(${this.#pick(["- ", "~"])}${of(kind)})`,
          () => `(#(${of("string")} .. ""))`,
          wrapped,
        );
      case "float":
        return this.#oneOf(
          binary(kind, ARITHMETIC, "number"),
          binary("number", ARITHMETIC, kind),
          binary("number", ["/"], "number"),
          () => `(${of("number")} ^ 2)`,
          () => `(- ${of(kind)})`,
          wrapped,
        );
      case "number":
        return this.#oneOf(
          () => of("integer"),
          () => of("float"),
          binary(kind, ARITHMETIC, kind),
          () => `(math.${this.#pick(["floor", "ceil", "abs", "modf"])}(${of(kind)}))`,
          () => `math.${this.#pick(["min", "max", "fmod"])}(${of(kind)}, ${of(kind)})`,
          () => `(${this.#pick(['"10"', '"0x10"', '"1.5"', "object"])} ${this.#pick(ARITHMETIC)} ${of(kind)})`,
          wrapped,
        );
      case "string":
        return this.#oneOf(
          () => `(${of(kind)} .. ${this.#literal("integer")} .. ${of(kind)}):sub(1, 12)`,
          () => `(${of(kind)}):sub(${this.#below(7) - 3}, ${this.#below(7) - 3})`,
          () => `type(${of("any")})`,
          wrapped,
        );
      default:
        return this.#oneOf(
          () => of(this.#pick(KINDS)),
          () => this.#condition(scope, size - 1),
          binary(kind, ["and", "or"], kind),
          () => `(${this.#values(scope, size - 1)})`,
          () => `({ ${of(kind)}, ${this.#values(scope, size - 1)} })[${1 + this.#below(3)}]`,
          () => this.#field(scope, size - 1),
        );
    }
  }

  #condition(scope: Scope, size = 2): string {
    const of = (kind: Kind) => this.#expression(scope, kind, size);
    const kind = this.#pick<Kind>(["integer", "number", "float", "string"]);
    return this.#oneOf(
      () => `(${of(kind)} ${this.#pick(COMPARISONS)} ${of(kind)})`,
      () => `(${of("any")} ${this.#pick(["==", "~="])} ${of("any")})`,
      () => `(not ${of("any")})`,
      size > 0 && (() => `(${this.#condition(scope, size - 1)} ${this.#pick(["and", "or"])} ${of("any")})`),
    );
  }

  #field(scope: Scope, size: number): string {
    return this.#oneOf(
      () => this.#pick(["record.x", "record.y", "record.z", "global"]),
      () => `list[${this.#expression(scope, "integer", size)} % 6]`,
      () => `record[${this.#expression(scope, "number", size)}]`,
    );
  }

  /** An expression that may have any number of values. */
  #values(scope: Scope, size = 2): string {
    const list = () => this.#list(scope, size - 1);
    return this.#oneOf(
      () => this.#expression(scope, "any", size),
      scope.isVararg && (() => this.#pick(["...", "select('#', ...)", "select(2, nil, ...)"])),
      size > 0 && (() => `${this.#pick(["noted", "object", "pause", ...scope.pure])}(${list()})`),
    );
  }

  #list(scope: Scope, size = 2): string {
    const leading = this.#some(0, 2, () => this.#expression(scope, this.#pick(KINDS), size));
    return [...leading, this.#values(scope, size)].join(", ");
  }

  #declare(scope: Scope, kind: Kind, value: () => string, isConstant = false): string {
    const name = this.#name("v");
    const statement = `local ${name}${isConstant ? " <const>" : ""} = ${value()}`;
    scope.variables.push({ name, kind, isConstant });
    return statement;
  }

  #function(outer: Scope, isPure: boolean): string {
    const parameters = this.#some(0, 2, () => this.#name("p"));
    const isVararg = this.#below(2) === 0;
    const scope = this.#inner(outer, { isVararg, isPure: isPure || outer.isPure, isInLoop: false, labels: [] });
    if (isPure) scope.variables = scope.variables.map((variable) => ({ ...variable, isConstant: true }));
    scope.variables.push(...parameters.map((name): Variable => ({ name, kind: "any", isConstant: false })));
    const head = `function(${[...parameters, ...(isVararg ? ["..."] : [])].join(", ")})`;
    return `${head}\n${this.#block(scope)}\nreturn ${this.#list(scope)}\nend`;
  }

  #inner(outer: Scope, changes: Partial<Scope> = {}): Scope {
    const { variables, pure, procedures, depth } = outer;
    return {
      ...outer,
      variables: [...variables],
      pure: [...pure],
      procedures: [...procedures],
      depth: depth + 1,
      ...changes,
    };
  }

  #block(scope: Scope): string {
    const statements = this.#some(1, scope.depth < 2 ? 7 : 3, () =>
      scope.depth < 4 && this.#below(5) < 2 ? this.#compound(scope) : this.#simple(scope),
    );
    const shown = scope.variables.slice(-4).map(({ name }) => name);
    return `${statements.join(";\n")};\nshow(${shown.join(", ")})`;
  }

  #simple(scope: Scope): string {
    const kind = this.#pick(KINDS);
    const assignable = scope.variables.filter(({ isConstant }) => !isConstant);
    const [first, second] = [this.#pick(assignable), this.#pick(assignable)];
    const assign = first !== undefined && (() => `${first.name} = ${this.#expression(scope, first.kind)}`);
    const exits = [
      scope.isInLoop && (() => "break"),
      scope.labels.length > 0 && (() => `goto ${this.#pick(scope.labels)}`),
      () => `return ${this.#list(scope)}`,
      () => `error(${this.#pick(['"raised"', "42", "object"])}, ${this.#below(3)})`,
    ];
    return this.#oneOf(
      assign,
      assign,
      () => this.#declare(scope, kind, () => this.#expression(scope, kind), this.#below(6) === 0),
      () => this.#declare(scope, kind, () => this.#literal(kind)),
      () => `show(${this.#list(scope, 3)})`,
      () => `local ${this.#name("c")} <close> = resource(${this.#names})`,
      () => `if ${this.#condition(scope)} then ${this.#oneOf(...exits)} end`,
      first !== second &&
        (() =>
          `${first.name}, ${second.name} = ${this.#expression(scope, first.kind)}, ${this.#expression(scope, second.kind)}`),
      !scope.isPure && (() => `${this.#field(scope, 1)} = ${this.#expression(scope, kind)}`),
      !scope.isPure && (() => `record.x, list[2], record.z = ${this.#list(scope)}`),
      !scope.isPure && scope.procedures.length > 0 && (() => `${this.#pick(scope.procedures)}(${this.#list(scope)})`),
    );
  }

  #compound(scope: Scope): string {
    const name = this.#name("n");
    const block = () => this.#block(this.#inner(scope));
    const loop = (kind?: Kind) => {
      const inner = this.#inner(scope, { isInLoop: true, labels: [...scope.labels, `${name}_next`] });
      if (kind !== undefined) inner.variables.push({ name, kind, isConstant: false });
      const counted = `${name}_turns = ${name}_turns + 1; if ${name}_turns > 3 then break end`;
      return `${counted}\ndo\n${this.#block(inner)}\nend ::${name}_next::`;
    };
    const counter = `local ${name}_turns = 0\n`;
    const bounds = (kind: Kind) => this.#some(2, 3, () => this.#expression(scope, kind, 1)).join(", ");
    const define = (isPure: boolean) => () => {
      const statement = `local ${name} = ${this.#function(scope, isPure)}`;
      (isPure ? scope.pure : scope.procedures).push(name);
      return statement;
    };
    // A coroutine goes on while others wait in the middle of an expression, so it changes nothing of theirs.
    const coroutine = () => `do local ${name} = coroutine.create(${this.#function(scope, true)})
for turn = 1, ${1 + this.#below(4)} do show(coroutine.resume(${name}, turn, 0.5)) end show(coroutine.close(${name})) end`;
    return this.#oneOf(
      () =>
        `if ${this.#condition(scope)} then\n${block()}\nelseif ${this.#condition(scope)} then\n${block()}\nelse\n${block()}\nend`,
      () => `${counter}for ${name} = ${this.#pick(["1, 3", "3, 1, -1", bounds("integer")])} do ${loop("integer")} end`,
      () => `${counter}for ${name} = ${bounds("number")} do ${loop("number")} end`,
      () => `${counter}for _, ${name} in ipairs({ ${this.#list(scope)} }) do ${loop("any")} end`,
      () => `${counter}for ${name} in next, { 1, 2 }, nil, resource("${name}") do ${loop("integer")} end`,
      () => `${counter}while ${this.#condition(scope)} do ${loop()} end`,
      () => `${counter}repeat ${loop()} until ${this.#condition(scope)}`,
      () =>
        `do ${counter}::${name}:: do\n${block()}\nend ${name}_turns = ${name}_turns + 1 if ${name}_turns < 2 then goto ${name} end end`,
      () => `do do\n${this.#block(this.#inner(scope, { labels: [...scope.labels, name] }))}\nend ::${name}:: end`,
      () => `try(${this.#function(scope, false)}, ${this.#list(scope)})`,
      () => `show(xpcall(${this.#function(scope, false)}, type))`,
      !scope.isPure && (() => `table.insert(kept, ${this.#function(scope, false)})`),
      () => `local function ${name}(turns, ...) if turns == 0 then return ... end
${this.#pick(["return", "return 1,"])} ${name}(turns - 1, (${this.#function(scope, true)})(...)) end show(${name}(2))`,
      define(true),
      define(false),
      coroutine,
    );
  }
}
