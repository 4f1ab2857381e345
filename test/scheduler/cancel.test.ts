import { describe, expect, test } from "vitest";
import { failureOf, gate, linesOf, START, start, statusOf, testBody, turns } from "../machine/harness.ts";

const DEFER = `local function defer(f) return setmetatable({}, { __close = f }) end\n`;

const SAGA = `${DEFER}
  local charge
  local guard <close> = defer(function() if charge then print("refunded", cursors.effect("refund", charge)) end end)
  charge = cursors.effect("charge")
  print("charged")
  print(pcall(cursors.effect, "ship"))
  charge = nil`;

describe.each([{}, { warmBytes: 0 }])("with limits %o", (limits) => {
  async function setUp(source, options) {
    const body = testBody();
    const effects = { charge: gate(), refund: gate(), ship: gate() };
    const machine = await body.open({ effects, limits });
    return { body, machine, ...effects, handle: await start(machine, source, null, options) };
  }
  const endOf = async (handle) => (await failureOf(handle.result())).code;

  test("a sleeping program unwinds past pcall, and its handlers may wait", async () => {
    const { body, handle } = await setUp(`${DEFER}
      local outer <close> = defer(function() print("outer") end)
      print(pcall(function()
        local inner <close> = defer(function() cursors.sleep("1s") print("inner") end)
        cursors.sleep("1d")
      end))`);
    expect(await handle.cancel()).toBe(true);
    expect(await handle.cancel()).toBe(true);
    await body.advance(999);
    expect(await statusOf(handle)).toBe("cancelling");
    await body.advance(1);
    expect(await endOf(handle)).toBe("CANCELLED");
    expect(await linesOf(handle)).toEqual(["inner", "outer"]);
    expect(await handle.cancel()).toBe(false);
  });

  test("an effect in flight is signalled; if it succeeds it is delivered, and the next never starts", async () => {
    const { handle, charge, refund, ship } = await setUp(SAGA);
    await handle.cancel();
    expect(charge.calls[0].context.signal.reason.code).toBe("CANCELLED");
    expect(await statusOf(handle)).toBe("cancelling");
    charge.calls[0].resolve("c1");
    await turns();
    expect(refund.calls[0].payload).toBe("c1");
    expect(refund.calls[0].context.signal.aborted).toBe(false);
    refund.calls[0].resolve("r1");
    expect(await endOf(handle)).toBe("CANCELLED");
    expect(await linesOf(handle)).toEqual(["charged", "refunded\tr1"]);
    expect(ship.calls).toEqual([]);
  });

  test("an effect that stops when signalled is neither retried nor raised", async () => {
    const { handle, charge } = await setUp(`print(pcall(cursors.effect, "charge"))`);
    await handle.cancel();
    charge.calls[0].reject(charge.calls[0].context.signal.reason);
    expect(await endOf(handle)).toBe("CANCELLED");
    expect(await linesOf(handle)).toEqual([expect.stringContaining("giving up")]);
  });

  test("an effect that waits for a retry is settled at once", async () => {
    const { body, handle, charge } = await setUp(SAGA);
    charge.calls[0].reject(new Error("down"));
    await turns();
    await handle.cancel();
    expect(await endOf(handle)).toBe("CANCELLED");
    await body.advance(3_600_000);
    expect(charge.calls).toHaveLength(1);
  });

  test("of several effects, those that succeeded are made known", async () => {
    const { handle, charge, ship } = await setUp(`local _, e = pcall(cursors.effects, { {"charge"}, {"ship"} })
      print(e.results[1].value, e.results[2].ok) cursors.sleep(1) print("unreached")`);
    await handle.cancel();
    charge.calls[0].resolve("c1");
    ship.calls[0].reject(new Error("stopped"));
    expect(await endOf(handle)).toBe("CANCELLED");
    expect((await linesOf(handle)).at(-1)).toBe("c1\tfalse");
  });

  test("a program that returns after a cancel is cancelled, and its value is kept", async () => {
    const { handle, charge } = await setUp(`return cursors.effect("charge")`);
    await handle.cancel();
    charge.calls[0].resolve("c1");
    expect(await endOf(handle)).toBe("CANCELLED");
    expect(await handle.inspect()).toMatchObject({ status: "cancelled", result: "c1" });
  });

  const SCOPED = `${DEFER}
    do local lock <close> = defer(function() print(cursors.effect("refund")) end) cursors.effect("charge") end
    cursors.effect("ship")`;

  test.each(["before", "during"])("a cancel %s an ordinary close handler lets it finish", async (when) => {
    const { handle, charge, refund, ship } = await setUp(SCOPED);
    if (when === "before") await handle.cancel();
    charge.calls[0].resolve();
    await turns();
    await handle.cancel();
    expect(refund.calls[0].context.signal.aborted).toBe(false);
    refund.calls[0].resolve("released");
    expect(await endOf(handle)).toBe("CANCELLED");
    expect([await linesOf(handle), ship.calls]).toEqual([["released"], []]);
  });

  test("a cleanup that fails is a failure", async () => {
    const { handle } = await setUp(
      `${DEFER} local g <close> = defer(function() error("no refund") end) cursors.sleep("1d")`,
    );
    await handle.cancel();
    expect(await failureOf(handle.result())).toMatchObject({ code: "PROGRAM_FAILED", message: "main:2: no refund" });
  });

  test("force skips the cleanup, and a late receipt changes nothing", async () => {
    const { body, handle, charge, refund } = await setUp(SAGA);
    await handle.cancel({ force: true });
    expect(await statusOf(handle)).toBe("cancelled");
    expect(charge.calls[0].context.signal.aborted).toBe(true);
    charge.calls[0].resolve("c1");
    await turns();
    expect([await statusOf(handle), await linesOf(handle), refund.calls]).toEqual(["cancelled", [], []]);
    expect(body.query("SELECT is_success FROM receipts")).toEqual([{ is_success: 1 }]);
  });

  test("force ends a cleanup that is stuck", async () => {
    const { handle, charge, refund } = await setUp(SAGA);
    await handle.cancel();
    charge.calls[0].resolve("c1");
    await turns();
    await handle.cancel({ force: true });
    expect([await statusOf(handle), refund.calls[0].context.signal.aborted]).toEqual(["cancelled", true]);
  });

  test.each(["1m", new Date(START + 60_000), START + 60_000])("the deadline %s cancels", async (deadline) => {
    const { body, handle } = await setUp(
      `${DEFER} local g <close> = defer(function() print("undone") end) cursors.sleep("1d")`,
      { deadline },
    );
    await body.advance(59_999);
    expect(await statusOf(handle)).toBe("sleeping");
    await body.advance(1);
    await expect(handle.result()).rejects.toThrow("its deadline passed");
    expect(await linesOf(handle)).toEqual(["undone"]);
  });

  test("a program that is blocked midway still cleans up", async () => {
    const { body, machine, handle } = await setUp(`${DEFER} local g <close> = defer(function() print("undone") end)
      cursors.sleep(1) cursors.effect("ship")`);
    await machine.revoke("ship");
    await body.advance(1);
    expect(await statusOf(handle)).toBe("blocked");
    await handle.cancel();
    expect([await endOf(handle), await linesOf(handle)]).toEqual(["CANCELLED", ["undone"]]);
  });
});

test("one that has not started is cancelled at once, with no worker", async () => {
  const handle = await start(await testBody().open({ mode: "inspect" }), `print("ran")`, null, { delay: "1h" });
  await handle.cancel();
  expect(await statusOf(handle)).toBe("cancelled");
});

test("a cancel leaves a result alone", async () => {
  const handle = await start(await testBody().open(), "return 1");
  expect([await handle.cancel({ force: true }), await handle.result()]).toEqual([false, 1]);
});

test("a cancel from another connection signals the handler here", async () => {
  const body = testBody();
  const work = (_payload, { signal }) => new Promise((_resolve, reject) => signal.addEventListener("abort", reject));
  const handle = await start(await body.open({ effects: { work } }), `cursors.effect("work")`);
  await (await (await body.open({ mode: "inspect" })).get(handle.id)).cancel();
  expect((await failureOf(handle.result())).code).toBe("CANCELLED");
});
