-- Bit operations: CRC-32, FNV-1a, Adler-32 and a 32-bit xorshift generator.
local state = 2463534242
local function xorshift()
  state = state ~ (state << 13) & 0xffffffff
  state = state ~ (state >> 17)
  state = state ~ (state << 5) & 0xffffffff
  return state
end

local crcTable = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = crc & 1 == 1 and 0xedb88320 ~ (crc >> 1) or crc >> 1 end
  crcTable[byte] = crc
end

local function crc32(text)
  local crc = 0xffffffff
  for i = 1, #text do crc = crcTable[(crc ~ text:byte(i)) & 0xff] ~ (crc >> 8) end
  return crc ~ 0xffffffff
end

local function fnv1a(text)
  local hash = 2166136261
  for i = 1, #text do hash = (hash ~ text:byte(i)) * 16777619 & 0xffffffff end
  return hash
end

local function adler32(text)
  local low, high = 1, 0
  for i = 1, #text do
    low = (low + text:byte(i)) % 65521
    high = (high + low) % 65521
  end
  return high << 16 | low
end

local checksum = 0
for _ = 1, 4000 do
  local bytes = {}
  for i = 1, 1000 do bytes[i] = xorshift() & 0xff end
  local text = string.char(table.unpack(bytes))
  checksum = checksum ~ crc32(text) ~ fnv1a(text) ~ adler32(text)
end
print(string.format("%08x", checksum))
