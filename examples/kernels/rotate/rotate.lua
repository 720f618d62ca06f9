-- Rotation of an image. Shows a texture with a linear filter and a border.

---@param width integer
---@param height integer
---@return integer
local function pixels(width, height) return width * height end

---@param width integer
---@param height integer
---@return tune.Texture
local function filtered(width, height) return { shape = { width, height }, filter = "linear", address = "border" } end

return tune.kernel {
  name = "rotate",
  summary = "rotation of an image, through a texture",
  size = { "width", "height" },
  sizes = "1920x1080,4096x4096",
  source = "rotate.cu",
  entry = "rotate",
  args = {
    { "image", "f32", len = pixels, fill = { min = 0, max = 1 }, texture = filtered },
    -- The filter's two weights have eight bits each.
    { "out", "f32", len = pixels, role = "out", tolerance = { abs = 2 ^ -6 } },
    { "cosine", "f32", value = math.cos(0.5) },
    { "sine", "f32", value = math.sin(0.5) },
    { "width", "i32" },
    { "height", "i32" },
  },
  params = { BX = tune.pow2(8, 256), BY = tune.pow2(1, 32), ROWS = tune.pow2(1, 8) },
  constraints = { function(BX, BY) return BX * BY >= 32 and BX * BY <= 1024 end },
  block = function(BX, BY) return BX, BY end,
  grid = function(width, height, BX, BY, ROWS) return tune.cdiv(width, BX), tune.cdiv(height, BY * ROWS) end,
  default = { BX = 16, BY = 16, ROWS = 1 },
  reference = {
    source = "reference.cu",
    entry = "rotate_plainly",
    block = 256,
    grid = function(width, height) return tune.cdiv(width * height, 256) end,
  },
  baseline = "copy",
  bytes = function(width, height) return 8 * width * height end,
}
