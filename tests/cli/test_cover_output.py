"""A run's last lines and its JSON: what the sizes between the tuned ones get."""

import json
import math
import re

from cli.covered import CoveredTest
from cli.scripted import ENDS, FULL_COVER, SOURCE, ScriptedTest

QUARTERS_SHOWN = """\
Sizes from 256x256 to 4096x4096 get a portfolio of 3 configurations,
about 4% slower than tuning each size (40 replayed probes, none new).

Each letter in this map stands for the configuration that the size gets:
       n  aligned sizes                       odd sizes
    4096  BBBBBBBBBBBBBBBBCCCCCCCCCCCCCCCCC   CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCC
    2048  BBBBBBBBBBBBBBBBCCCCCCCCCCCCCCCCC   CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCC
    1024  BBBBBBBBBBBBBBBBAAAAAAAAAAAAAAAAA   AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
     512  BBBBBBBBBBBBBBBBAAAAAAAAAAAAAAAAA   AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
     256  BBBBBBBBBBBBBBBBAAAAAAAAAAAAAAAAA   AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
       m  256    512     1024    2048  4096   256    512     1024    2048  4096

   share  configuration
  A  46%  X=2
  B  40%  X=1
  C  14%  X=3
"""

# Which X is fast follows no rule that a selector could learn.
ERRATIC = """\
return tune.kernel {
  name = "erratic", size = { "n" }, source = "scripted.cu", entry = "scripted",
  args = {
    { "out", "f32", len = 8, role = "out" },
    { "fake_us", "f64", value = function(n, X) return 10 + 20 * ((n * n * n % 101 + X) % 3) end },
    { "fake_warm_us", "f64", value = 1 },
    { "fake_act", "f64", value = 0 },
  },
  params = { X = tune.range(1, 3) }, block = 32, grid = 1,
}
"""


def last_lines(result):
    """Those after the count of configurations."""
    lines = result.stdout.splitlines()
    [count] = [i for i, line in enumerate(lines) if line.startswith(("Measured", "Replayed"))]
    return lines[count + 2 :]


class KnownSelector(CoveredTest):
    def lines(self, *args, **options):
        return last_lines(self.replay(*args, **options))

    def json(self, *args, **options):
        return json.loads(self.replay("--json", *args, **options).stdout)["cover"]

    def test_a_run_that_measures_nothing_shows_the_map(self):
        self.cover()
        self.assertEqual(self.lines(), QUARTERS_SHOWN.splitlines())

    def test_json_has_the_portfolio_by_share(self):
        self.cover(members=(1, 2, 3, 4))
        cover = self.json()
        portfolio = cover.pop("portfolio")
        self.assertEqual(
            cover,
            {
                "least": [256, 256],
                "most": [4096, 4096],
                "probes": 40,
                "new_probes": 0,
                "seconds": 0,
                "expected_loss": 1.04,
            },
        )
        self.assertEqual([member["config"]["X"] for member in portfolio], [2, 1, 3, 4])
        first = 7 / 8 * math.log(1000 / 256, 16)  # an eighth of the extents are odd
        second = (1 - first) * math.log(2000 / 256, 16)
        for member, share in zip(portfolio, (second, first, 1 - first - second, 0)):
            self.assertAlmostEqual(member["share"], share, delta=0.05)
        self.assertAlmostEqual(sum(member["share"] for member in portfolio), 1)

    def test_only_a_selector_for_all_of_the_run_is_shown(self):
        self.cover()
        self.assertEqual(self.json(sizes="512,1024")["most"], [4096, 4096])
        for options in ({"sizes": "256"}, {"sizes": "256,8192"}, {"device": "Other"}):
            with self.subTest(**options):
                self.assertEqual(self.lines(**options), [])
                self.assertIsNone(self.json(**options))
        for other in ("cache = 'warm'", "cache = 'cold', origin = 'measured'"):
            self.change(f"UPDATE selectors SET {other}")
            self.assertIsNone(self.json())

    def test_one_configuration_takes_two_lines_that_word_the_loss(self):
        self.cover("X > 0")
        probes = "tuning each size (40 replayed probes, none new)."
        for loss, words in (
            (None, f"at an unknown loss against {probes}"),
            (1, f"within 0.1% of {probes}"),
            (1.004, f"about 0.4% slower than {probes}"),
            (1.0099, f"about 1% slower than {probes}"),
            (1.05, f"about 5% slower than {probes}"),
            (1.3, f"about 30% slower than {probes}"),
        ):
            self.put_selector([1, 2], loss=loss)
            self.assertEqual(self.lines(), ["Sizes from 256x256 to 4096x4096 get X=1,", words])
            self.assertEqual(self.json()["expected_loss"], loss)

    def test_sizes_that_the_portfolio_does_not_serve_are_marked(self):
        self.write_spec("({ n <= 32, n <= 1024 or n == 65536 })[X] and n % 2 == 0", "n")
        self.replay(sizes="2,128,65536")
        self.put_selector([1], "2", "65536")
        aligned, odd, axis, _, _, *legend = self.lines(sizes="2,128,65536")[4:]
        self.assertRegex(aligned, r"^ aligned  A{19}\?{20}-{25}\+$")
        self.assertEqual(odd, "     odd  " + "-" * 65)
        self.assertEqual(" ".join(axis.split()), "n 2 8 32 128 512 2048 8192 64K")
        self.assertEqual([line.split()[0] for line in legend], list("A+?-"))

    def test_an_error_in_the_spec_at_some_sizes_is_no_answer(self):
        self.cover("m % 2 == 0 or error('odd')")
        lines = self.lines()
        self.assertEqual(lines[5].split(), ["4096", "A" * 33, "-" * 33])
        self.assertRegex(lines[-1], "^  - +1.%  no answer$")

    def test_a_large_portfolio_stays_compact(self):
        self.write_spec("(m // 300 + k // 900) % 48 + 1 == X", "m, n, k", "tune.range(1, 48)")
        options = {"sizes": "256,4096", "values": range(1, 49)}
        self.replay(**options)
        self.put_selector(range(1, 49), "256x256x256", "4096x4096x4096", loss=1.2)
        lines = self.lines(**options)
        self.assertEqual(len(lines), 18)
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertRegex(lines[4], "n  aligned sizes, k = 1024 +odd sizes, k = 1025$")
        self.assertIn("the other 44", lines[-1])

    def test_members_share_a_mark_once_the_letters_run_out(self):
        self.write_spec("n // 40 % 96 + 1 == X", "n", "tune.range(1, 96)")
        options = {"sizes": "256,4096", "values": range(1, 97)}
        self.replay(**options)
        self.put_selector(range(1, 97), "256", "4096")
        self.assertEqual(len(self.json(**options)["portfolio"]), 96)
        marks = re.findall(r"^  (\S) +\S+%  X=", self.tune("show", "tiles").stdout, re.MULTILINE)
        self.assertEqual((len(set(marks[:48])), marks[48:]), (48, ["*"] * 48))

    def test_a_damaged_selector_does_not_cost_the_winners(self):
        self.cover()
        self.change("UPDATE selectors SET model = x'00'")
        result = self.replay()
        self.assertIn("X=3", result.stdout)
        self.assertEqual(last_lines(result), [])
        self.assertEqual(result.stderr.count("cannot show what the sizes in between get"), 1)


class FittedSelector(ScriptedTest):
    def test_a_run_says_what_it_added(self):
        self.script([10, 20, 30])
        first = self.search(*FULL_COVER, sizes=ENDS)["cover"]
        self.assertGreater(first["new_probes"], 0)
        self.assertGreater(first["seconds"], 0)
        self.assertEqual(first["portfolio"][0], {"config": {"X": 1}, "share": 1})
        self.assertEqual(self.search(sizes=ENDS)["cover"], {**first, "new_probes": 0, "seconds": 0})
        # The first cover used up its range, so only a wider one is sure to have new sizes.
        lines = last_lines(self.tune(*self.command(*FULL_COVER, sizes="100,400")))
        counts = re.search(r"\((\d+) probes, (\d+) new in [\d.]+ s\)\.$", lines[1])
        self.assertTrue(counts, lines[1])
        self.assertEqual(int(counts[1]) - int(counts[2]), first["probes"])

    def test_more_cover_is_advised_only_if_the_run_had_less(self):
        self.write("scripted.cu", SOURCE)
        self.write("erratic.lua", ERRATIC)
        for cover, is_advised in (("29s", True), ("30s", False)):  # so few sizes take far less
            result = self.tune("erratic.lua", "--sizes", "1,24", "--cover", cover)
            self.assertRegex(result.stdout, r"about \d\d+% slower")
            self.assertEqual("`--cover" in result.stdout, is_advised)

    def test_each_model_of_gpu_has_its_own(self):
        self.script([10, 20, 30])
        self.env.update(FAKE_GPU_COUNT="2", FAKE_GPU_NAME_1="Old GPU")
        report = self.search("--gpus", "all", *FULL_COVER, sizes=ENDS)
        covers = [model["cover"] for model in report["models"]]
        self.assertEqual([cover["most"] for cover in covers], [[200]] * 2)
        self.assertEqual(report["cover"], covers[0])
        lines = last_lines(self.tune(*self.command("--gpus", "all", sizes=ENDS)))
        self.assertEqual(
            lines[::3],
            [f"On {gpu} GPU, sizes from 100 to 200 get X=1," for gpu in ("Fake", "Old")],
        )
