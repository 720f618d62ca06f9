"""An exported header and an exported database answer as libtune does. Times are made up."""

import contextlib
import json
import random
import shutil
import sqlite3
import struct

from cli.scripted import SOURCE, Act, ScriptedTest
from cli.test_export_header import WARNINGS
from harness import BUILD

SPEC = """\
return tune.kernel {{
  name = "tiled", size = {{ "m", "n" }}, source = "scripted.cu", entry = "scripted",
  args = {{
    {{ "out", "f32", len = 8, role = "out" }},
    {{ "fake_us", "f64",
       value = function(m, n, X) return 20 + (m // 100 + n // 70 + 3 * X) % 8 end }},
    {{ "fake_warm_us", "f64", value = function(m, X) return 20 + (m // 100 + X) % 8 end }},
    {{ "fake_act", "f64", value = function(m, n, X) return ({wrong}) and {act} or 0 end }},
  }},
  params = {{ X = tune.range(1, 8) }},
  constraints = {{ function(m, n, X) return {allowed} end }},
  block = 32,
  grid = function(m, n, X) return tune.cdiv(m, 16 * X), tune.cdiv(n, 32) end,
  {fields}
}}
"""

# Prints the header's X at each size in a file, or 0 for none.
ASK_HEADER = r"""
#include "tiled.h"
#include <stdio.h>

int main(int argc, char **argv)
{
    FILE *sizes = argc == 3 ? fopen(argv[2], "r") : NULL;
    for (long long m, n; sizes && fscanf(sizes, "%lldx%lld", &m, &n) == 2;) {
        const tune_tiled_winner *answer = tune_tiled_nearest(argv[1], m, n);
        printf("%lld\n", answer ? answer->p_X : 0);
    }
    return !sizes || fclose(sizes) != 0;
}
"""

CARD = "Fake GPU"
LEAST, MOST = 96, 3072
EVERY_X = range(1, 9)
PROGRAMS = "SELECT unit, arch, names, symbols, checksum FROM programs ORDER BY unit"
TUNED = [(LEAST, LEAST), (768, 768), (MOST, MOST)]
USUAL_CONSTRAINTS = """({ true, n % 3 == 0, n % (2 * X) == 0 and m % 4 == 0, n <= 768, m >= 701,
  n % 48 == 0 and n > 200 and m < 2500, m % 2 == 0 or n % 2 == 0, true })[X]"""


def draw_sizes(count, least=LEAST, most=MOST):
    draw = random.Random(count)

    def extent():
        step = draw.choice([1, 1, 2, 3, 4, 6, 16, 48, 256])
        return min(most, max(least, int(least * (most / least) ** draw.random()) // step * step))

    return [(extent(), extent()) for _ in range(count)]


def random_model(members, tree_count):
    """A selector's stored form, with trees that put every member first somewhere."""
    draw = random.Random(tree_count)
    model = b""
    for x in members:
        model += struct.pack("<8q34f", 16 * x, 32, *[0] * 6, 1, 32, x, *[0] * 31)
        model += struct.pack("<4i2qd", 32, 0, 0, 1, LEAST, LEAST, 20)
    # The numbers in selector_rule.h of the blocks, the padding, the extents and the first trait.
    features = {2: (6, 2000), 4: (1, 1.2), 11: (LEAST, MOST), 12: (LEAST, 1000), 27: (1, 8)}
    for _ in range(tree_count):
        asked = [27, 27, *draw.choices(list(features), k=4)]
        leaves = [draw.randrange(-99, 100) for _ in range(64)]
        model += struct.pack(
            "<6f70h", *(draw.uniform(*features[f]) for f in asked), *asked, *leaves
        )
    return model


class Answers(ScriptedTest):
    def tune_tiled(self, *args, allowed="true", wrong="false", fields="", sizes=TUNED, **options):
        self.write("scripted.cu", SOURCE)
        parts = {"allowed": allowed, "wrong": wrong, "fields": fields, "act": int(Act.WRONG_OUTPUT)}
        self.write("tiled.lua", SPEC.format(**parts))
        listed = ",".join(f"{m}x{n}" for m, n in sizes)
        self.tune("tiled.lua", "--sizes", listed, "--strategy", "exhaustive", *args, **options)

    def plant_selector(self, members=EVERY_X, tree_count=40, least=LEAST, most=MOST):
        """Stores one for each card and cache mode. Unlike a fitted one, it never varies."""
        for config in (f'{{"X":{x}}}' for x in set(members)):
            self.query(
                "INSERT INTO served_sizes SELECT DISTINCT ?1, spec, problem_id, '1x1', '1x1',"
                " '9999x9999', 1, '', 'ok', '' FROM served_sizes s WHERE NOT EXISTS"
                " (SELECT 1 FROM served_sizes WHERE config = ?1 AND spec = s.spec)",
                config,
            )
        self.query(
            "INSERT OR REPLACE INTO selectors SELECT DISTINCT kernel_id, spec, cache, origin,"
            " device_id, 'time', ?, ?, 0, NULL, 0, 1, ?, ?"
            " FROM served_sizes JOIN problems p ON p.id = problem_id",
            f"{least}x{least}",
            f"{most}x{most}",
            json.dumps([{"X": x} for x in members]),
            random_model(members, tree_count),
        )

    def export(self, form, name, *args):
        (self.home / name).unlink(missing_ok=True)
        return self.tune("export", "tiled", "--format", form, "-o", name, *args).stderr

    def query_cut(self, sql):
        with contextlib.closing(sqlite3.connect(self.home / "cut.db")) as connection:
            return connection.execute(sql).fetchall()

    def list_sizes(self, sizes):
        return self.write("sizes", "".join(f"{m}x{n}\n" for m, n in sizes))

    def ask_header(self, sizes, *filters, card=CARD):
        self.export("header", "tiled.h", *filters)
        program = self.home / "ask"
        self.succeed("cc", "-std=c99", *WARNINGS, self.write("ask.c", ASK_HEADER), "-o", program)
        return list(map(int, self.succeed(program, card, self.list_sizes(sizes)).split()))

    def ask_libtune(self, sizes, db="tune.db", card=CARD, cache="cold"):
        arguments = [self.home / db, "tiled", card, cache, self.list_sizes(sizes)]
        lines = self.succeed(BUILD / "tests" / "ask_sizes", *arguments).splitlines()
        return [config["X"] if config else 0 for config in map(json.loads, lines)]

    def differences(self, sizes, answers, expected):
        self.assertEqual((len(answers), len(expected)), (len(sizes), len(sizes)))
        return [row for row in zip(sizes, answers, expected) if row[1] != row[2]]

    def assert_all_agree(self, sizes, *filters, card=CARD, cache="cold"):
        """Compares both exports with the full database, and returns the Xs that were served."""
        expected = self.ask_libtune(sizes, card=card, cache=cache)
        self.export("db", "cut.db", *filters)
        for answers in (
            self.ask_libtune(sizes, "cut.db", card, cache),
            self.ask_header(sizes, *filters, card=card),
        ):
            self.assertEqual(self.differences(sizes, answers, expected)[:5], [])
        return expected

    def test_without_a_selector_the_nearest_size_is_the_same(self):
        tuned = [(256, 256), (1024, 1024), (64, 4096), (4000, 100), (700, 2100)]
        self.tune_tiled("--cover", 0, sizes=tuned)
        served = self.assert_all_agree([(512, 512), (1024, 1024), *tuned, *draw_sizes(3000, 64)])
        self.assertEqual(served[0], served[1])
        self.assertNotEqual(served[0], served[2])

    def test_an_exact_tie_goes_to_the_larger_size(self):
        for small in (3, 12, 33, 66, 100, 750):
            with self.subTest(small=small):
                for path in self.home.glob("tune.db*"):
                    path.unlink()
                tuned = [(small, small), (4 * small, 4 * small)]
                allowed = f"X <= 2 and m + n ~= ({{ {8 * small}, {2 * small} }})[X]"
                self.tune_tiled("--cover", 0, allowed=allowed, sizes=tuned)
                middle = 2 * small
                ties = [(middle, middle), (small, 4 * small), (4 * small, small)]
                below = (middle, middle - 1)
                self.assertEqual(self.assert_all_agree([*ties, below]), [2, 2, 2, 1])

    def test_a_fitted_selector(self):
        self.tune_tiled("--cover", "2s", allowed=USUAL_CONSTRAINTS)
        self.assertEqual(self.count("selectors"), 1)
        self.assert_all_agree(TUNED + draw_sizes(3000))
        programs = self.query(PROGRAMS)
        self.assertGreater(self.count("probes"), 0)
        self.assertEqual(self.query_cut(PROGRAMS), programs)
        self.assertEqual(self.query_cut("SELECT * FROM probes"), [])

    def test_multiples_and_bounds_are_exact(self):
        self.tune_tiled("--cover", 0, allowed=USUAL_CONSTRAINTS)
        self.plant_selector()
        edges = [(m, n) for m in (700, 701, 768, 2499, 2500) for n in (192, 240, 767, 768, 769)]
        served = self.assert_all_agree(TUNED + edges + draw_sizes(20000))
        self.assertEqual(set(served), set(EVERY_X))

    def test_a_limit_of_the_card_is_exact(self):
        self.tune_tiled("--cover", 0, fields="shared = function(n, X) return 24 * n * X end")
        self.plant_selector()
        self.assert_all_agree([(500, n) for n in range(LEAST, MOST)] + draw_sizes(3000))

    def test_an_irregular_constraint_is_nearly_exact(self):
        allowed = "X == 1 or 900 // (tune.cdiv(m, 16 * X) * tune.cdiv(n, 32)) > n // 256"
        self.tune_tiled("--cover", 0, allowed=allowed)
        self.plant_selector()
        sizes = draw_sizes(10000)
        wrong = self.differences(sizes, self.ask_header(sizes), self.ask_libtune(sizes))
        self.assertLess(len(wrong), 50)

    def test_a_confined_member_is_served_only_where_it_passed(self):
        self.tune_tiled("--cover", 0, wrong="X == 5 and n % 4 ~= 0")
        self.plant_selector()
        sizes = draw_sizes(5000)
        served = self.assert_all_agree(sizes)
        self.assertEqual({n % 4 for (_, n), x in zip(sizes, served) if x == 5}, {0})

    def test_the_narrowest_range_counts_and_outside_all_the_nearest_size(self):
        self.tune_tiled("--cover", 0)
        self.plant_selector(most=1500)
        self.plant_selector(members=[8, 2, 5], tree_count=7, least=300, most=900)
        self.assert_all_agree(draw_sizes(5000, 40, 5000))

    def test_each_card_and_cache_mode_has_its_own_selector(self):
        self.tune_tiled("--cover", 0)
        self.tune_tiled("--cover", 0, env={"FAKE_GPU_NAME": "Other"})
        self.tune_tiled("--cover", 0, "--cache", "warm")
        self.plant_selector()
        self.query("UPDATE selectors SET model = ? WHERE cache = 'warm'", random_model(EVERY_X, 9))
        sizes = draw_sizes(1000)
        kept = "SELECT name, cache FROM selectors JOIN devices d ON d.id = device_id"
        for filters, asked, selectors in (
            ([], {"card": "Other"}, [("Other", "cold"), (CARD, "cold"), (CARD, "warm")]),
            (["--device", CARD], {}, [(CARD, "cold"), (CARD, "warm")]),
            (["--cache", "warm"], {"cache": "warm"}, [(CARD, "warm")]),
        ):
            self.assert_all_agree(sizes, *filters, **asked)
            self.assertCountEqual(self.query_cut(kept), selectors)
        self.assert_all_agree([TUNED[1]], "--size", "768x768")
        self.assertEqual(self.query_cut(kept), [])

    def test_a_filter_does_not_hide_a_fault(self):
        wrong = "X == 7 and m == 768 and n == 768"
        self.tune_tiled("--cover", 0, wrong=wrong)
        self.tune_tiled("--cover", 0, "--cache", "warm", wrong=wrong, sizes=TUNED[::2])
        self.plant_selector()
        sizes = draw_sizes(1000)
        for is_served in (False, True):
            self.export("db", "cut.db", "--cache", "warm")
            self.assertEqual(7 in self.ask_libtune(sizes, "cut.db"), is_served)
            self.assertEqual(7 in self.ask_header(sizes, "--cache", "warm"), is_served)
            self.query("DELETE FROM measurements WHERE status = 'wrong_output'")

    def test_a_filter_does_not_hide_the_fault_of_the_default(self):
        spec = {
            "wrong": "X == 7 and m == 768",
            "allowed": "X == 7 or m < 4000",
            "fields": "default = function(m) return { X = m < 4000 and 1 or 7 } end",
        }
        self.tune_tiled("--cover", 0, **spec)
        self.tune_tiled("--cover", 0, "--cache", "warm", sizes=TUNED[::2], **spec)
        self.export("db", "cut.db", "--cache", "warm")
        for db in ("tune.db", "cut.db"):
            self.assertEqual(self.ask_libtune([(5000, 768)], db, cache="warm"), [0])

    def test_a_member_with_no_row_keeps_its_cubin(self):
        self.tune_tiled("--cover", 0, sizes=TUNED[:1])
        self.plant_selector()
        programs = self.query(PROGRAMS)
        self.query("UPDATE problems SET winner_id = NULL")
        self.query(
            "DELETE FROM measurements WHERE id IN"
            " (SELECT id FROM measurements ORDER BY time_us LIMIT 7)"
        )
        self.export("db", "cut.db")
        self.assertGreater(len(programs), 0)
        self.assertEqual(self.query_cut(PROGRAMS), programs)

    def test_a_forecast_gets_a_note(self):
        self.tune_tiled("--cover", 0)
        self.assertEqual(self.export("header", "tiled.h"), "")
        self.tune_tiled("--cover", 0, fields="flops = function(m, n) return m * n end")
        self.assertRegex(self.export("header", "tiled.h"), r"\Anote: .*may differ.*--cover.*\n\Z")
        self.plant_selector()
        self.assertEqual(self.export("header", "tiled.h"), "")

    def test_the_largest_selector_works_at_compile_time_beside_another_header(self):
        self.tune_tiled("--cover", 0, allowed=USUAL_CONSTRAINTS)
        self.plant_selector(members=[*EVERY_X] * 16, tree_count=1024, least=330, most=340)
        self.export("header", "tiled.h")
        text = (self.home / "tiled.h").read_text()
        self.write("other.h", text.replace("tiled", "other").replace("TILED", "OTHER"))
        x = self.tune_json("best", "tiled", "--size", "337x333")["config"]["X"]
        self.write(
            "both.c",
            '#include "tiled.h"\n#include "other.h"\n'
            "#if defined(__cplusplus) && __cplusplus >= 201402L\n"
            f'static_assert(tune_tiled_nearest("{CARD}", 337, 333)->p_X == {x}, "");\n'
            f'static_assert(!tune_other_find("{CARD}", 337, 333), "");\n#endif\n',
        )
        for compiler in filter(shutil.which, ("cc", "clang")):
            for language in (["-std=c99"], ["-std=c++11", "-xc++"], ["-std=c++14", "-xc++"]):
                command = [compiler, *language, *WARNINGS, "-fsyntax-only", self.home / "both.c"]
                self.succeed(*command)
