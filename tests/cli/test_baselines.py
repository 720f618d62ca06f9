"""Which of a library's calls a winner is held against. fake_gpu.c has their times."""

from cli.scripted import Act, ScriptedTest

SPEC = """\
local function square(n) return n * n end
local function element(type) return type end

return tune.kernel {
  name = "product",
  size = { "n" },
  options = { type = { "f32", "bf16" } },
  source = "product.cu",
  entry = "product",
  args = {
    { "a", element, len = square },
    { "c", element, len = square, role = "out" },
    { "fake_us", "f64", value = function(X) return 10 * X end },
  },
  params = { X = { 1, 5, 6 } },
  block = 32,
  grid = 1,
  baseline = function(n)
    return { call = "gemm", a = "a", b = "a", c = "c", m = n, n = n, k = n }
  end,
}
"""


class Baselines(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.write("product.cu", "__global__ void product(void *a, void *c, double us) {}")
        self.write("product.lua", SPEC)

    def times(self, *args, kernel="product.lua", **options):
        [size] = self.tune_json(kernel, "--sizes", 8, *args, **options)["sizes"]
        return size["winner"]["time_us"], size["baseline_us"], size["tuned_baseline_us"]

    def test_both_are_shown_and_stored(self):
        table = " ".join(self.tune("product.lua", "--sizes", 8).stdout.split())
        self.assertIn("vs cuBLAS vs tuned cuBLAS winner 8 10.0 us 0.0% 2.00x 1.60x X=1", table)
        self.assertEqual(self.times(), (10, 20, 16))
        self.assertEqual(self.query("SELECT baseline_us, tuned_baseline_us FROM best"), [(20, 16)])
        shown = self.tune("show", "product").stdout
        self.assertIn("cuBLAS takes 20.0 us.\nTuned, it takes 16.0 us.\n", shown)

    def test_a_fused_bias_is_named_for_its_library(self):
        self.write("product.lua", SPEC.replace("k = n }", 'k = n, bias = "a" }'))
        table = " ".join(self.tune("product.lua", "--sizes", 8).stdout.split())
        self.assertIn("vs cuBLASLt vs tuned cuBLASLt", table)

    def test_proposals_are_screened_once_when_no_search_waits(self):
        self.times()  # Now all three are compiled, so they are ready for the GPU at once.
        self.forget()
        self.times()
        calls = self.gpu_calls()
        checked = [us for why, us, _ in calls if why == "check"]
        self.assertEqual(checked[:6], [10, 50, 60, 19, 16, 18])
        self.assertEqual((checked.count(19), checked.count(16)), (1, 2))
        final = calls[calls.index(("check", 20, 1)) :]
        self.assertEqual({us for why, us, _ in final if why == "sample"}, {10, 16, 20})

    def test_proposals_are_screened_before_the_final_if_the_gpu_is_free(self):
        self.times("--set", "X=1")
        checked = [us for why, us, _ in self.gpu_calls() if why == "check"]
        self.assertEqual(checked[:4], [10, 19, 16, 18])

    def test_a_call_that_is_wrong_gives_way_to_a_careful_one(self):
        self.assertEqual(self.times(kernel="product.lua:type=bf16"), (10, 21, 17))

    def test_bad_proposals_cost_only_themselves(self):
        for act in (Act.WRONG_OUTPUT, Act.CRASH, Act.CRASH_IN_FINAL):
            with self.subTest(act):
                self.forget()
                env = {"FAKE_GPU_PROPOSAL_ACT": str(act.value)}
                self.assertEqual(self.times(env=env), (10, 20, None))
                self.assertEqual(self.query("SELECT status FROM results"), [("ok",)] * 3)

    def test_a_recording_carries_both(self):
        self.times()
        self.tune("export", "product", "--format", "csv", "-o", "times.csv")
        self.forget()
        self.assertEqual(self.times("--replay", "times.csv"), (10, 20, 16))
        self.tune("import", "times.csv", "--kernel", "product.lua")
