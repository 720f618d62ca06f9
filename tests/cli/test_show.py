"""`tune show`: occupancy, failures by cause, and text that must not steer the terminal."""

import re

from cli.covered import CoveredTest
from cli.reported import HOSTILE_SHOWN, ReportedTest, tile_rows

LAUNCH = """
  params = { THREADS = { 32, 96, 256, 1024 }, SHARED = { 0, 37888, 38912 } },
  block = function(THREADS) return THREADS end,
  shared = function(SHARED) return SHARED end,
"""

STEPS = """
return tune.kernel {
  name = "tiles", size = { "n" }, source = "steps.cu", params = { X = { 1 } },
  args = { { "out", "f32", len = 1, role = "out" } },
  steps = { { entry = "a", block = 32, grid = 1 }, { entry = "b", block = 256, grid = 1 } },
}
"""


class Show(ReportedTest):
    def show(self, *args):
        return self.tune("show", "tiles", *args).stdout

    def first_row(self):
        heading, row = (re.split(r"  +", line) for line in self.show().split("\n")[1:3])
        return dict(zip(heading, row))

    def test_occupancy_is_set_by_the_scarcest_resource(self):
        for arch, threads, registers, static, dynamic, expected in (
            (90, 256, 32, 0, 0, "100%"),
            (90, 256, 33, 0, 0, "75%"),  # rounded up to 40 registers: 6 blocks
            (90, 32, 16, 0, 0, "50%"),  # 32 blocks at most
            (90, 256, 16, 0, 37888, "75%"),  # with the driver's 1 KiB, 6 blocks fill 228 KiB
            (90, 256, 16, 1024, 37888, "63%"),
            (86, 1024, 16, 0, 0, "67%"),  # 1,536 threads an SM
            (75, 96, 16, 0, 0, "94%"),  # 1,024
        ):
            with self.subTest(arch=arch, threads=threads, registers=registers, static=static):
                self.db.unlink(missing_ok=True)
                self.store([f"Card,1,{threads},{dynamic},1"], LAUNCH, "THREADS,SHARED", arch)
                self.change(
                    "UPDATE measurements SET registers = ?, shared_bytes = ?", registers, static
                )
                row = self.first_row()
                self.assertEqual((row["registers"], row["occupancy"]), (str(registers), expected))
                shared = f"{(static + dynamic) / 1024} KiB" if dynamic else None
                self.assertEqual(row.get("shared"), shared)

    def test_steps_give_a_range_and_what_is_unknown_nothing(self):
        self.write("steps.cu", "__global__ void a(float *) {}\n__global__ void b(float *) {}\n")
        self.write("steps.lua", STEPS)
        self.write("times.csv", "device,arch,size,X,time_ms\nCard,sm_90,1,1,1\n")
        self.tune("import", "times.csv", "--kernel", "steps.lua")
        self.assertNotIn("occupancy", self.first_row())
        self.change("UPDATE measurements SET registers = 16")
        self.assertEqual(self.first_row()["occupancy"], "50-100%")
        self.change("UPDATE devices SET arch = 0")
        self.assertNotIn("occupancy", self.first_row())

    def test_failures_are_grouped_by_cause(self):
        self.store(tile_rows(sizes=[100]))
        self.spoil("id = 1", "compile_error", "a.cu(3): error: no float2")
        self.spoil("id = 2", "compile_error", "a.cu(4): error: no float4")
        self.spoil("id = 3", "compile_error", "a.cu(1): warning: odd\na.cu(17): error: no float4")
        self.spoil("id = 5", "wrong_output", "out[0] is -1.5e-07, expected 2")
        self.spoil("id IN (6, 7)", "wrong_output", "out[12] is 3, expected 0.25")
        wrong = "wrong_output: BX=32 BY=1 MODE=a and 2 more: out[0] is -1.5e-07, expected 2"
        commonest = "compile_error: BX=16 BY=1 MODE=b and 1 more: a.cu(4): error: no float4"
        lines = self.show().splitlines()
        self.assertTrue(lines[0].endswith("6 ok, 3 compile_error, 3 wrong_output"))
        rarer = "compile_error: BX=16 BY=1 MODE=a: a.cu(3): error: no float2"
        self.assertEqual(lines[-3:], [commonest, rarer, wrong])
        rest = "compile_error: 1 more, of other causes"
        self.assertEqual(self.show("--top", 1).splitlines()[-3:], [commonest, rest, wrong])

    def test_control_characters_are_harmless(self):
        self.store_hostile()
        shown = self.show("--size", 100)
        self.assertIn(f"on {HOSTILE_SHOWN} (measured", shown)
        self.assertIn(f"and 3 more: {HOSTILE_SHOWN}\n", shown)
        self.assertNotRegex(shown, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Ranges(CoveredTest):
    def ranges(self, *args):
        parts = self.tune("show", "tiles", *args).stdout.split("\n\n")
        return [part.splitlines() for part in parts if part.startswith("tiles from")]

    def test_each_range_has_its_whole_portfolio(self):
        self.cover(members=range(1, 10))
        self.put_selector([3], most="512x512", loss=None, probes=1)
        narrow, wide = self.ranges()
        self.assertEqual(
            narrow[:2],
            [
                "tiles from 256x256 to 512x512 on Card (replayed, cold cache): 1 probe",
                "A portfolio of 1, at an unknown loss against tuning each size.",
            ],
        )
        self.assertEqual(wide[1], "A portfolio of 9, about 4% slower than tuning each size.")
        self.assertEqual([line.split()[0] for line in wide[3:]], list("ABCDEFGHI+"))
        self.assertEqual(wide[11], "  I  <1%  X=9")

    def test_size_and_device_narrow_them(self):
        self.cover()
        self.replay(device="Other")
        self.assertEqual(len(self.ranges("--device", "Card")), 1)
        self.assertEqual(self.ranges("--device", "Other"), [])
        self.assertEqual(self.ranges("--size", 256), [])
