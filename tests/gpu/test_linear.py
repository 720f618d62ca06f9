"""matmul with B stored as N x K and with a bias: every variant that takes them, and cuBLASLt."""

from harness import TuneTest

# Three unequal sides, aligned and not; and a K so long that it is split.
SIZES = "264x136x520,67x129x35,32x33x4099"
BOTH = "layout=nk,bias=true"
OPTIONS = (
    *(f"type={kind},{BOTH}" for kind in ("f32", "i32", "bf16", "f16", "tf32", "f32x3")),
    "type=bf16,layout=nk",
    "type=bf16,bias=true",
)

# The same three of each variant at every size, so that they are compiled once.
SAMPLE = """return function(space, run)
  local all = {}
  for config in space:each() do
    if (config.FILL or 1) == 1 then
      all[config.variant] = all[config.variant] or {}
      table.insert(all[config.variant], config)
    end
  end
  for _, list in pairs(all) do
    for i = 1, 3 do run:submit(list[i * 37 % #list + 1]) end
  end
end"""


class Linear(TuneTest):
    def test_the_variants_and_both_baselines_match_the_reference(self):
        flags = ("--sizes", SIZES, "--cover", 0, "--strategy", self.write("sample.lua", SAMPLE))
        failures = "SELECT size, config, message FROM results WHERE status <> 'ok' AND kernel = ?"
        for options in OPTIONS:
            with self.subTest(options):
                notes = self.tune(f"matmul:{options}", *flags).stderr
                run = self.tune_json(f"matmul:{options}", *flags)
                self.assertEqual(self.query(failures, run["kernel"]), [])
                self.assertEqual([bool(size["winner"]) for size in run["sizes"]], [True] * 3)
                if "i32" in options or "cannot load libcublas" in notes:
                    continue
                for size in run["sizes"]:
                    # With unaligned rows, cuBLASLt may round bf16 before it adds the bias too.
                    rounds_twice = "bf16" in options and "bias" in options and size["size"][1] % 8
                    if rounds_twice and size["baseline_us"] is None:
                        self.assertRegex(notes, r"no baseline to compare with: c\[\d+\] is ")
                        continue
                    self.assertIsNotNone(size["baseline_us"], f"{size['size']}\n{notes}")
                    self.assertIsNotNone(size["tuned_baseline_us"], size["size"])
                    self.assertEqual(
                        size["baseline"], "cuBLASLt" if "bias" in options else "cuBLAS"
                    )
