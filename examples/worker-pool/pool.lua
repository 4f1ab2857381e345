-- Counts the primes below a limit with a pool of workers. Each job is a tuple, and `take` gives it to exactly one of
-- them, oldest first. Kill this at any moment and run it again with the same --id: no job is lost or counted twice.
local args = ... or {}
local limit, size, workers = args.limit or 100000, args.size or 10000, args.workers or 4
local capture, run = cursors.capture, cursors.id()

local function is_prime(n)
  for divisor = 2, math.floor(math.sqrt(n)) do
    if n % divisor == 0 then return false end
  end
  return n > 1
end

local function work()
  while true do
    local job = cursors.take({ "job", run, capture("from"), capture("to") })
    local count = 0
    for n = job.from, job.to do
      if is_prime(n) then count = count + 1 end
    end
    print(("%d primes from %d to %d"):format(count, job.from, job.to))
    -- The job's removal and its answer commit together.
    cursors.out({ "answer", run, count })
  end
end

-- The workers wait for ever, and are cancelled when this program returns.
for _ = 1, workers do
  cursors.split(work)
end

local jobs = 0
for from = 0, limit - 1, size do
  cursors.out({ "job", run, from, math.min(from + size, limit) - 1 })
  jobs = jobs + 1
end

local primes = 0
for _ = 1, jobs do
  primes = primes + cursors.take({ "answer", run, capture("count") }).count
end
return { jobs = jobs, primes = primes }
