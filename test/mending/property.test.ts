// A program is a list of statements, each of which records what it does through an effect. It is stopped at one of
// those, and upgraded. The oracle is a run of the new source that is never interrupted.

import fc from "fast-check";
import { expect, test } from "vitest";
import { workshop } from "./harness.ts";

const SEED = Number(process.env.SEED ?? 20270104);
const RUNS = Number(process.env.RUNS ?? 120);

const PRELUDE =
  "local sum , base , fs = 0 , 1 , { } ; local function say ( v ) return cursors.effect ( 'say' , v ) end ;";

/** Tokens are set apart by spaces, so that layout can be changed between any two. */
const STATEMENTS = [
  (n) => `sum = sum + say ( ${n} ) ;`,
  () => "sum = sum + say ( sum ) ;",
  (n) => `print ( sum , base + ${n} ) ;`,
  (n) => `for i = 1 , 2 do sum = sum * 2 + say ( i + ${n} ) end ;`,
  (n) => `for k , v in ipairs { ${n} , 7 } do fs [ #fs + 1 ] = function ( ) return k + v + base end ; say ( v ) end ;`,
  (n) => `do local c = ${n} ; fs [ #fs + 1 ] = function ( ) c = c + say ( c ) ; return c end end ;`,
  () => "for _ , f in ipairs ( fs ) do sum = sum + f ( ) end ;",
  (n) => `if sum % 2 == 0 then say ( 'even' ) else sum = sum + say ( ${n} ) end ;`,
  (n) => `pcall ( function ( ) say ( { ${n} , say ( base ) , sum } ) ; error ( { } ) end ) ;`,
  (n) => `for v in coroutine.wrap ( function ( ) coroutine.yield ( say ( ${n} ) ) ; say ( 0 ) end ) do say ( v ) end ;`,
  (n) => `do local _ <close> = setmetatable ( { } , { __close = function ( ) say ( ${n} ) end } ) ; say ( sum ) end ;`,
  (n) =>
    `local function down ( d ) return d == 0 and say ( ${n} ) or d + down ( d - 1 ) end ; sum = sum + down ( 2 ) ;`,
  (n) => `local base = base + ${n} ;`,
  () => "base = base + 1 ;",
];

const statements = fc.array(
  fc.tuple(fc.nat(STATEMENTS.length - 1), fc.nat(2)).map(([kind, n]) => STATEMENTS[kind](n)),
  { maxLength: 5, size: "max" },
);
const layout = fc.array(fc.constantFrom(" ", "\n", " -- note\n", " --[[ say(1) ]] ", "\n\n\t"), { minLength: 1 });

test(`an upgrade to other comments, layout or code not yet reached changes nothing that has happened (SEED=${SEED})`, async () => {
  const runs = new Map();
  function say(payload, { continuationId }) {
    const run = runs.get(continuationId);
    const answer = typeof payload === "number" ? (payload % 5) + 1 : 1;
    if (run.said.push(payload) !== run.stopAt) return answer;
    return new Promise((resolve) => run.onStop(() => resolve(answer)));
  }
  const { machine } = await workshop({ effects: { say }, durability: "relaxed" });
  async function launch(source, stopAt) {
    const id = `run-${runs.size}`;
    const run = { said: [], stopAt };
    const stopped = new Promise((resolve) => Object.assign(run, { onStop: resolve }));
    runs.set(id, run);
    return { handle: await machine.spawn(await machine.install(source), null, { id }), said: run.said, stopped };
  }
  async function outcomeOf({ handle, said }) {
    const result = await handle.result();
    return { result, said, lines: (await handle.logs()).map(({ message }) => message) };
  }
  const sourceOf = (parts, gaps = [" "]) =>
    [PRELUDE, ...parts, "return sum"]
      .join(" ")
      .split(" ")
      .map((token, index) => token + gaps[index % gaps.length])
      .join("");

  const counts = { accepted: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(
      statements,
      statements,
      fc.option(statements),
      layout,
      fc.nat(),
      async (head, tail, newTail, gaps, stop) => {
        const reached = ["say ( 'first' ) ;", ...head];
        const { said } = await outcomeOf(await launch(sourceOf(reached)));
        const source = sourceOf([...reached, ...(newTail ?? tail)], gaps);
        const run = await launch(sourceOf([...reached, ...tail]), (stop % said.length) + 1);
        const proceed = await run.stopped;
        const history = await run.handle.history();
        const refusal = await run.handle.upgrade({ source }).then(
          () => undefined,
          (error) => error,
        );
        expect((await run.handle.history()).slice(0, history.length)).toEqual(history);
        proceed();
        // Only new code can leave room for doubt.
        if (refusal !== undefined)
          expect([refusal.code, newTail === null], refusal.message).toEqual(["UPGRADE_REFUSED", false]);
        counts[refusal === undefined ? "accepted" : "refused"]++;
        const oracle = await launch(refusal === undefined ? source : sourceOf([...reached, ...tail]));
        expect(await outcomeOf(run)).toEqual(await outcomeOf(oracle));
      },
    ),
    { seed: SEED, numRuns: RUNS },
  );
  expect(counts.accepted).toBeGreaterThan(0.8 * RUNS);
});
