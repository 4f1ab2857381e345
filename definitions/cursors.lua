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

---@class cursors.CapnwebCall
---@field name? string What later calls, and the effect's answer, call its result.
---@field on? string An earlier result or a part of one, such as "session"; the main stub unless given.
---@field method? string
---@field get? string A property to read, in place of `method`.
---@field args? any[] Always plain data.
---@field refs? table<string, string> What to put into `args`, as in `{ ["args[1].user"] = "user.id" }`. "$id" is the effect's id.

---@class cursors.CapnwebRequest
---@field url string
---@field calls cursors.CapnwebCall[] Sent together, in one round trip.
---@field headers? table<string, string|number>

---@class cursors.ScopeOptions
---@field scope? string The dataspace; "local" unless given.

---@class cursors.WaitOptions: cursors.ScopeOptions
---@field timeout? cursors.Duration After this the wait returns `nil, "timeout"`. 0 looks once.

---@class cursors.SendOptions: cursors.ScopeOptions
---@field id? string A second one with this id is dropped.
---@field ttl? cursors.Duration How long it waits to be consumed.

---@class cursors.OutOptions: cursors.SendOptions
---@field attributes? table

---@class cursors.AssertOptions: cursors.ScopeOptions
---@field attributes? table
---@field lease? cursors.Duration How long it outlasts a body that has stopped renewing it.

---The captures by name, and where the tuple came from.
---@class cursors.Match
---@field tuple table
---@field attributes table
---@field publisher string
---@field grant string
---@field lease_until? integer
---@field [string] any

---@class cursors.Assertion

---@class cursors.Handle
---@field id string The continuation's id.

---@class cursors.Envelope
---@field id string
---@field address string
---@field scope string
---@field sender? string The id of the continuation that sent it.
---@field publisher string
---@field sent_at integer
---@field expires_at? integer
---@field reply_to? string Set if the sender waits for `cursors.reply`.

---@class cursors.Mailbox
---@field send fun(self: cursors.Mailbox, value: any, options?: cursors.SendOptions)
---@field receive fun(self: cursors.Mailbox, options?: cursors.WaitOptions): any, cursors.Envelope|"timeout"

---One of its fields says what to wait for.
---@class cursors.Arm
---@field take? table A pattern.
---@field interest? table A pattern.
---@field receive? string An address.
---@field join? cursors.Handle
---@field scope? string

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
---@overload fun(name: "capnweb", payload: cursors.CapnwebRequest, options?: cursors.EffectOptions): table<string, any>
---@overload fun(name: "sql", payload: string|{ sql: string, params: table? }, options?: cursors.EffectOptions): table[]
function cursors.effect(name, payload, options) end

---Runs effects at once and waits for all of them. If any fails, raises the first error, with `results` set.
---@param requests { [1]: string, [2]: any, [3]: cursors.EffectOptions? }[]
---@return any[] values In the order of the requests.
function cursors.effects(requests) end

---Runs a module once and returns its value. The name must be a literal, so that it can be found at install.
---@param name string
---@return any
function cursors.import(name) end

---In a pattern, matches any value.
---@type table
cursors.any = nil

---In a pattern, matches any value and gives it a name. A name used twice must match equal values.
---@param name string
---@return table
---@nodiscard
function cursors.capture(name) end

---Publishes a tuple that can be taken once, and outlives this program.
---@param tuple table
---@param options? cursors.OutOptions
function cursors.out(tuple, options) end

---Publishes a fact that holds while the current facet lives and its body renews the lease.
---@param tuple table
---@param options? cursors.AssertOptions
---@return cursors.Assertion
function cursors.assert(tuple, options) end

---Withdraws an assertion.
---@param assertion cursors.Assertion
function cursors.retract(assertion) end

---Changes an assertion, with no moment at which neither tuple holds.
---@param assertion cursors.Assertion
---@param tuple table
---@param options? { attributes: table? }
function cursors.replace(assertion, tuple, options) end

---Waits for a tuple that matches, and removes it.
---@param pattern table
---@param options? cursors.WaitOptions
---@return cursors.Match? match
---@return "timeout"?
function cursors.take(pattern, options) end

---Waits for an assertion or a tuple that matches, and leaves it there.
---@param pattern table
---@param options? cursors.WaitOptions
---@return cursors.Match? match
---@return "timeout"?
function cursors.interest(pattern, options) end

---Commits, and returns every present match, oldest first.
---@param pattern table
---@param options? { limit: integer?, scope: string? }
---@return cursors.Match[]
function cursors.query(pattern, options) end

---For a `for` loop: the present matches, then every change. None is missed while the loop's body waits.
---@param pattern table
---@param options? cursors.WaitOptions The loop ends after `timeout` with no change.
---@return fun(): "added"|"removed", cursors.Match
function cursors.observe(pattern, options) end

---Waits for all the arms and consumes exactly one.
---@param arms cursors.Arm[]
---@param options? cursors.WaitOptions
---@return integer? index
---@return any ... What that arm's own call would return, or "timeout".
function cursors.select(arms, options) end

---@param address string
---@param options? cursors.ScopeOptions
---@return cursors.Mailbox
---@nodiscard
function cursors.mailbox(address, options) end

---Sends a request and waits for its reply. A timeout withdraws a request that has not been received.
---@param address string
---@param value any
---@param options? cursors.WaitOptions
---@return any reply
---@return "timeout"?
function cursors.exchange(address, value, options) end

---Answers a request from `cursors.exchange`.
---@param envelope cursors.Envelope
---@param value any
function cursors.reply(envelope, value) end

---Starts a child for each function. Each gets its own copy of what it closes over.
---@param ... function
---@return cursors.Handle ...
function cursors.split(...) end

---Waits for all of them and returns their results in order. A child's error is raised here.
---@param ... cursors.Handle
---@return any ...
function cursors.join(...) end

---Waits for the first to end, and cancels the rest.
---@param ... cursors.Handle
---@return integer index
---@return any ... Its results.
function cursors.race(...) end

---Cancels them when this step commits. Their `<close>` handlers still run.
---@param ... cursors.Handle
function cursors.cancel(...) end

---Runs a function as a child for each item, and returns the results in order.
---@generic Item, Result
---@param list Item[]
---@param f fun(item: Item, index: integer): Result
---@param options? { concurrency: integer? }
---@return Result[]
function cursors.map(list, f, options) end

---Runs a function as a child for as long as each match holds.
---@param pattern table
---@param f fun(match: cursors.Match)
---@param options? cursors.WaitOptions
---@return cursors.Handle handle Cancelling it ends them all.
function cursors.during(pattern, f, options) end

---Starts a child that runs on this body if it holds `needs`, or else on another that offers them.
---@param what function|string A function, or the name of an installed program.
---@param options? { args: any, needs: string[]?, scope: string?, body: string? }
---@return cursors.Handle
function cursors.exec(what, options) end

---Starts an installed program as an independent continuation, which outlives this one.
---@param name string
---@param args? any
---@param options? { id: string? }
---@return cursors.Handle
function cursors.spawn(name, args, options) end

---Runs a function. The assertions, interests and children made inside end together when it does.
---@param f function
---@param options? { republish: boolean? } `false` drops its assertions for good once their lease has lapsed.
---@return any ... What the function returns.
function cursors.facet(f, options) end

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
