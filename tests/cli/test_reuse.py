"""Nothing is measured or compiled twice, unless what it depends on has changed."""

from cli.scripted import READS_X, SOURCE, ScriptedTest, winners

VARIANTS = """\
local function variant(name)
  return { name = name, source = name .. ".cu", params = { X = { 1, 2 } } }
end

return tune.kernel {
  name = "scripted", size = { "n" }, entry = "add", block = 32, grid = 1,
  args = { { "in", "f32", len = 1, fill = 1 }, { "out", "f32", len = 1, role = "out" } },
  variants = { variant("first"), variant("second") },
  default = { variant = "first", X = 1 },
}
"""


class Measurements(ScriptedTest):
    def test_the_same_command_touches_neither_gpu_nor_database(self):
        self.script([30, 10, 20])
        first = self.search(sizes="100,200")
        before = self.db.read_bytes()
        self.log.unlink()
        again = self.search(sizes="100,200")
        self.assertEqual((first["measured"], again["measured"]), (6, 0))
        self.assertEqual(again["sizes"][1]["winner"], first["sizes"][1]["winner"])
        self.assertEqual(self.gpu_calls(), [])
        self.assertEqual(self.db.read_bytes(), before)

    def test_a_new_value_is_all_that_is_measured(self):
        self.script([30, 20])
        self.search()
        self.script([30, 20, 10])
        self.assertEqual(self.search()["measured"], 1)
        self.assertEqual((self.best(), self.count("all_results")), ((3, 10), 3))

    def test_a_removed_value_no_longer_wins(self):
        self.script([30, 20, 10])
        self.search()
        self.script([30, 20])
        self.assertEqual(self.search()["measured"], 0)
        self.assertEqual((self.best(), self.count(), self.count("all_results")), ((2, 20), 2, 3))

    def test_another_card_has_its_own_results(self):
        self.script([30, 20])
        self.search()
        self.assertEqual(self.search(env={"FAKE_GPU_NAME": "Other GPU"})["measured"], 2)
        self.assertCountEqual(
            self.query("SELECT device FROM best"), [("Fake GPU",), ("Other GPU",)]
        )

    def test_an_edit_makes_rows_stale_until_it_is_undone(self):
        self.write("value.cuh", "#define VALUE 1\n")
        self.script([20, 10], source='#include "value.cuh"\n' + SOURCE)
        self.edit("scripted.lua", 'role = "out"', 'role = "inout", fill = 1')
        self.search()
        edits = [
            ("scripted.cu", "= 1;", "= 2;"),
            ("value.cuh", "VALUE 1", "VALUE 2"),
            ("scripted.lua", "block = 32", "block = 64"),
            ("scripted.lua", "fill = 1", "fill = 2"),
            ("scripted.lua", "grid = 1,", 'grid = 1, flags = "--use_fast_math",'),
        ]
        for done, (name, old, new) in enumerate(edits, 1):
            with self.subTest(new):
                self.edit(name, old, new)
                result = self.tune(*self.command())
                self.assertIn("2 stored results are stale", result.stderr)
                self.assertIn("Measured 2 configurations", result.stdout)
                self.edit(name, new, old)
                self.assertEqual(self.search()["measured"], 0)
                self.assertEqual((self.count(), self.count("all_results")), (2, 2 + 2 * done))
                self.assertEqual(self.best(), (2, 10))

    def test_an_edit_hides_the_sizes_that_were_not_tuned_again(self):
        self.script([20, 10])
        self.search(sizes="100,200")
        self.edit("scripted.lua", "block = 32", "block = 64")
        self.search(sizes=200)
        for view in ("results", "best"):
            self.assertEqual(self.query(f"SELECT DISTINCT size FROM {view}"), [("200",)])

    def test_a_comment_in_the_spec_changes_nothing(self):
        self.script([20, 10])
        self.search()
        self.edit("scripted.lua", "block = 32,", "block = 32, -- one warp")
        self.assertEqual(self.search()["measured"], 0)

    def test_editing_one_variant_keeps_the_others(self):
        self.write("scripted.lua", VARIANTS)
        for name, term in [("first", 1), ("second", 2)]:
            self.write(f"{name}.cu", f"__global__ void add(float *a, float *b) {{ *b = {term}; }}")
        self.search()
        self.edit("second.cu", "= 2", "= 3")
        self.assertEqual(self.search()["measured"], 2)
        self.assertEqual(
            self.by_tunable("variant", "stale", "all_results WHERE stale"), {"second": 1}
        )

    def test_fresh_replaces_stored_times(self):
        self.script([20, 10])
        self.search()
        self.assertEqual(self.search("--fresh", env={"FAKE_GPU_SLOW_US": "1e12"})["measured"], 2)
        self.assertEqual(self.by_tunable("X", "time_us"), {1: 26, 2: 13})
        self.assertEqual((self.best(), self.count("all_results")), ((2, 13), 2))

    def test_a_short_fresh_search_must_beat_the_stored_winner(self):
        self.script([40, 30, 20, 10])
        self.search()
        self.search("--fresh", "--budget", 2, env={"FAKE_GPU_SLOW_US": "1e12"})
        self.assertEqual(self.best(), (4, 13))


class Cubins(ScriptedTest):
    def work(self, **options):
        self.forget()
        report = self.search(**options)
        self.assertEqual(set(winners(report)), {2})
        return report["compiled"], report["from_cache"]

    def setUp(self):
        super().setUp()
        self.cache = self.home / "cache"
        self.env["XDG_CACHE_HOME"] = str(self.cache)
        self.script([30, 10, 20], source=READS_X)  # with tune's own kernels, four programs

    def test_one_compile_serves_all_sizes_and_runs_until_it_is_damaged(self):
        self.assertEqual(self.work(sizes="1..12:1"), (4, 0))
        self.assertEqual(self.work(), (0, 4))
        entries = sorted(self.cache.glob("tune/cubins-*/??/" + "?" * 16), key=size_of)
        entries[0].write_bytes(b"")
        entries[1].write_bytes(entries[1].read_bytes()[:-1])
        entries[2].write_bytes(entries[2].read_bytes().replace(b"ELF", b"ELK"))
        self.assertEqual(self.work(), (3, 1))
        self.assertEqual(self.work(), (0, 4))

    def test_a_cache_that_cannot_be_written_is_done_without(self):
        self.cache.write_text("a file where the folder should be")
        self.assertEqual(self.work(sizes="1..12:1"), (4, 0))


def size_of(path):
    return path.stat().st_size
