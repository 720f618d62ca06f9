"""Energy, and tunables that change the work, on a real GPU."""

from harness import CASES, TuneTest

FLOPS = "flops = function(n, STEPS) return 2 * n * STEPS end,"
REFERENCE = """reference = {
    source = [[__global__ void plain(float *o, const float *x, int n) {
      int i = blockIdx.x * 256 + threadIdx.x;
      if (i < n) o[i] = 2 + (x[i] - 2) / (1 << STEPS); }]],
    entry = "plain", block = 256, grid = function(n) return tune.cdiv(n, 256) end },"""

# It updates a buffer, which the loop therefore has to restore.
SCALE = """\
return tune.kernel {
  name = "scale", size = { "n" }, sizes = "64M", entry = "k",
  source = "__global__ void k(float *x) { x[blockIdx.x * 256 + threadIdx.x] *= 3; }\\n",
  args = { { "x", "f32", len = function(n) return n end, role = "inout" } },
  constraints = function(n) return n % 256 == 0 end,
  block = 256, grid = function(n) return n // 256 end,
}
"""


class Objectives(TuneTest):
    def test_the_depth_with_the_most_flops_wins(self):
        case = (CASES / "work_tunable.lua").read_text()
        for fields in (FLOPS, FLOPS + REFERENCE):
            spec = self.write("fused.lua", case.replace("  block = 256,", f"{fields} block = 256,"))
            size = self.tune_json(spec)["sizes"][0]
            self.assertEqual(size["statuses"], {"ok": 4})
            self.assertEqual(size["winner"]["config"], {"STEPS": 8})
        self.assertEqual(self.tune_json("best", "fused", "--size", 1001)["config"], {"STEPS": 8})

    def test_energy_is_power_times_the_time_of_a_launch(self):
        add = ("vector_add", "--sizes", "64M", "--budget", 2)
        for kernel in (add, [self.write("scale.lua", SCALE)]):
            winner = self.tune_json(*kernel, "--objective", "energy")["sizes"][0]["winner"]
            joules, watts = winner["metrics"]["energy"], winner["metrics"]["watts"]
            self.assertTrue(10 < watts < 1500, winner)
            self.assertAlmostEqual(1e6 * joules / watts / winner["time_us"], 1, delta=0.25)
