"""The cover on a real GPU."""

from harness import BUILD, TuneTest

# WIDE is much the fastest, and wrong only in a stretch of sizes that no awkward size meets.
SPEC = """\
local function N(n) return n end
return tune.kernel {
  name = "stretch", size = { "n" }, entry = "twice",
  source = [[
    __global__ void twice(const float *x, float *y, int n) {
      for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
        y[i] = WIDE && n > 1300000 && n < 1700000 ? x[i] : 2 * x[i];
    }]],
  args = { { "x", "f32", len = N }, { "y", "f32", len = N, role = "out" }, { "n", "i32" } },
  params = { WIDE = { 0, 1 } },
  default = { WIDE = 0 },
  block = 256,
  grid = function(n, WIDE) return WIDE == 1 and tune.cdiv(n, 1024) or 8 end,
}
"""


class Cover(TuneTest):
    def served(self, size):
        return self.tune_json("best", "stretch", "--size", size)["config"]["WIDE"]

    def test_a_probe_finds_and_confines_what_the_awkward_sizes_miss(self):
        command = (self.write("stretch.lua", SPEC), "--sizes", "1M,2M")
        self.tune(*command, "--cover", 0)
        self.assertEqual(self.served(1500001), 1)
        self.assertIn("WIDE=1 is right at", self.tune(*command, "--cover", "1s").stderr)
        sizes = (2**20, 1300001, 1500000, 1500001, 1699999, 2**21)
        self.assertEqual([self.served(size) for size in sizes], [1, 0, 0, 0, 0, 1])

    def test_a_launch_between_the_tuned_sizes_needs_no_compiler(self):
        run = self.tune_json("matmul", "--sizes", "256,1024", "--budget", 24, "--cover", "2s")
        self.assertGreater(len(run["cover"]["portfolio"]), 2)
        answer = self.tune_json("best", "matmul", "--size", "700x500x300")
        self.assertEqual(answer["checked"], "around")
        self.assertGreaterEqual(answer["expected_loss"], 1)
        self.tune("export", "matmul", "--format", "db", "-o", "shipped.db")
        self.env["TUNE_DB"] = str(self.home / "shipped.db")
        self.env["XDG_CACHE_HOME"] = str(self.home / "empty")
        self.env["LD_DEBUG"], self.env["LD_DEBUG_OUTPUT"] = "files", str(self.home / "loaded")
        self.assertIn(", 0 elements differ", self.succeed(BUILD / "examples/multiply"))
        loaded = "".join(path.read_text() for path in self.home.glob("loaded.*"))
        self.assertIn("libtune_cuda", loaded)
        self.assertNotIn("libnvrtc", loaded)
