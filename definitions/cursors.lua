---@meta
-- Tells the Lua language server about the `cursors` and `json` globals. It is never run.

---Milliseconds, or text such as "250ms", "30s", "5m", "2h" or "3d".
---@alias cursors.Duration number|string

---@class cursors.EffectOptions
---@field attempts? integer The most tries; 20 unless given.
---@field backoff? cursors.Duration The wait before the second try, which then doubles; "1s" unless given.
---@field timeout? cursors.Duration The longest that one try may take; "10m" unless given.

---What a failed effect raises. It can be printed or joined to text.
---@class cursors.EffectError
---@field message string
---@field effect string The name of the effect.
---@field name string The kind of error, such as "PermanentError".
---@field code? string|integer
---@field data? any
---@field attempts integer
---@field outcome? "unknown" Set if the effect may have happened all the same.
---@field results? { ok: boolean, value: any, error: cursors.EffectError? }[] From `cursors.effects`: every outcome, in order.

---@class cursors.HttpRequest
---@field url string
---@field method? string POST if there is a body, else GET, unless given.
---@field headers? table<string, string|number>
---@field body? string
---@field json? any Sent as JSON, in place of `body`.

---@class cursors.HttpAnswer
---@field status integer
---@field url string Where the answer came from, after any redirects.
---@field headers table<string, string> By lower-case name.
---@field body string
---@field json? any The decoded body, if it is JSON.

cursors = {}

---Commits the program's progress.
---@param state? any What `cursors show` and `inspect()` report from now on.
function cursors.checkpoint(state) end

---Waits, across restarts if need be.
---@param duration cursors.Duration
function cursors.sleep(duration) end

---Waits until a moment, across restarts if need be.
---@param ms number Milliseconds since 1970.
function cursors.sleep_until(ms) end

---The time in milliseconds since 1970.
---@return integer
---@nodiscard
function cursors.now() end

---This continuation's id.
---@return string
---@nodiscard
function cursors.id() end

---Commits, has the host do some work, and returns the stored answer. Raises a `cursors.EffectError` if it fails.
---@param name string
---@param payload? any
---@param options? cursors.EffectOptions
---@return any
---@overload fun(name: "http", payload: cursors.HttpRequest, options?: cursors.EffectOptions): cursors.HttpAnswer
function cursors.effect(name, payload, options) end

---Runs effects at once and waits for all of them. If any fails, raises the first error, with `results` set.
---@param requests { [1]: string, [2]: any, [3]: cursors.EffectOptions? }[]
---@return any[] values In the order of the requests.
function cursors.effects(requests) end

---Runs a module once and returns its value. The name must be a literal, so that it can be found at install.
---@param name string
---@return any
function cursors.import(name) end

json = {}

---Stands for `null` in a list.
---@type lightuserdata
json.null = nil

---@param value any
---@return string
---@nodiscard
function json.encode(value) end

---Raises an error that gives the position if the text is not JSON.
---@param text string
---@return any
---@nodiscard
function json.decode(text) end

---Marks a table as a list, so that it stays one when it is empty.
---@param list? table
---@return table
function json.array(list) end
