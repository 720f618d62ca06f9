"""`tune prune`. Times are made up."""

import contextlib
import shutil
import sqlite3

from cli.scripted import Act, ScriptedTest
from harness import TESTS

# So few sizes that the cover ends long before its time, on any machine.
SIZES = "64,80"


class Prune(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.script([5, 3, 4], fields="default = { X = 1 }")

    def run_version(self, number, *args, sizes=SIZES):
        """Tunes the source as it is after edit `number`."""
        source = (self.home / "scripted.cu").read_text().partition("//")[0]
        self.write("scripted.cu", f"{source}// {number}\n")
        return self.search("--cover", "10m", *args, sizes=sizes)

    def tables(self):
        names = self.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name: sorted(self.query(f"SELECT * FROM {name}"), key=repr) for (name,) in names}

    def answers(self):
        return [self.ask(size) for size in (1, 64, 65, 72, 80, 1000, 10**6)]

    def units(self):
        return set(self.query("SELECT unit FROM programs"))

    def exported_units(self):
        (self.home / "out.db").unlink(missing_ok=True)
        self.tune("export", "scripted", "--format", "db", "-o", "out.db")
        with contextlib.closing(sqlite3.connect(self.home / "out.db")) as exported:
            return set(exported.execute("SELECT unit FROM programs"))

    def test_it_shows_what_would_go_and_then_only_that_goes(self):
        for version in range(3):
            earlier = self.units() if version else set()
            self.run_version(version)
        answers, current, before = self.answers(), self.units() - earlier, self.db.read_bytes()
        self.assertEqual(current, self.exported_units())
        shown = self.tune("prune")
        self.assertRegex(
            shown.stdout,
            r"scripted: 12 stale rows, \d+ checks, \d+ probes, 2 selectors\n"
            rf"  {len(earlier)} unused programs\n",
        )
        self.assertIn("--yes", shown.stderr)
        self.assertEqual(self.db.read_bytes(), before)
        done = self.tune("prune", "--yes").stdout
        self.assertEqual(done.splitlines()[1:3], shown.stdout.splitlines()[1:3])
        self.assertEqual((self.answers(), self.units()), (answers, current))
        self.assertEqual((self.count("all_results"), self.count("selectors")), (6, 1))
        self.assertLess(self.db.stat().st_size, len(before))
        self.assertEqual(self.query("PRAGMA foreign_key_check"), [])
        self.assertEqual(self.tune("prune", "--yes").stdout, "Nothing to remove.\n")
        self.assertEqual(self.run_version(2)["measured"], 0)

    def test_an_edit_that_is_undone_afterwards_is_searched_again(self):
        self.run_version(0)
        self.run_version(1, sizes=64)
        self.tune("prune", "--yes")
        self.assertEqual(self.run_version(0)["measured"], 6)
        self.assertEqual(self.count("best WHERE settled"), 2)

    def test_a_failure_at_an_awkward_size_is_remembered(self):
        self.misbehave_where("X == 2 and n % 2 == 1", Act.WRONG_OUTPUT)
        self.run_version(0)
        failures = self.query("SELECT * FROM served_sizes WHERE failed_size <> ''")
        self.assertTrue(failures)
        self.edit("scripted.lua", "n % 2 == 1", "false")
        self.run_version(1)
        self.tune("prune", "--yes")
        self.assertEqual(self.query("SELECT * FROM served_sizes WHERE failed_size <> ''"), failures)

    def test_a_member_without_a_row_keeps_its_program(self):
        self.run_version(0)
        units = self.units()
        self.query("DELETE FROM measurements WHERE config = '{\"X\":2}'")
        self.assertEqual((self.count("all_results"), self.count("selectors")), (4, 1))
        self.tune("prune", "--programs", "--yes")
        self.assertEqual(self.units(), units)
        self.query("DELETE FROM selectors")
        self.assertIn("  1 unused program\n", self.tune("prune", "--programs").stdout)

    def test_code_that_depends_on_the_size_keeps_what_an_export_would(self):
        self.script([5, 3], fields="defines = { N = function(n) return n % 3 end }")
        self.run_version(0)
        needed = self.exported_units()
        self.tune("prune", "--yes")
        self.assertLessEqual(needed, self.units())

    def test_programs_alone(self):
        self.run_version(0)
        self.run_version(1)
        before = self.tables()
        self.tune("prune", "--programs", "--yes")
        self.assertEqual(
            {k for k, rows in self.tables().items() if rows != before[k]}, {"programs"}
        )

    def test_a_kernel_goes_without_a_trace_and_others_keep_their_stale_rows(self):
        self.run_version(0)
        self.run_version(1)
        self.tune("merge", self.db)
        self.tune("prune", "--programs", "--yes")
        before = self.tables()
        self.edit("scripted.lua", 'name = "scripted"', 'name = "other"')
        self.run_version(1)  # the two kernels share these programs
        self.run_version(2)
        self.tune("merge", self.db)
        shown = self.tune("prune", "--drop", "scripted.lua", "--yes").stdout
        self.assertIn("  other: the kernel itself, 12 rows", shown)
        self.assertEqual(self.tables(), before)
        self.tune("prune", "--drop", "scripted", "--yes")
        self.assertEqual({name for name, rows in self.tables().items() if rows}, {"devices"})

    def test_a_merge_leaves_nothing_of_earlier_code(self):
        for name, version in [("a.db", 0), ("b.db", 0), ("c.db", 1)]:
            self.run_version(version, "--db", name)
        self.tune("merge", "a.db", "b.db", "c.db")
        answers = self.answers()
        self.assertIn("merge records", self.tune("prune", "--yes").stdout)
        self.assertEqual(self.count("(SELECT DISTINCT version FROM merged_files)"), 1)
        self.assertEqual(self.count("merged_rows"), 0)
        self.tune("merge", self.db, "--db", "again.db")
        self.db = self.env["TUNE_DB"] = self.home / "again.db"
        self.assertEqual(self.answers(), answers)

    def test_a_failure_half_way_removes_nothing(self):
        self.run_version(0)
        self.run_version(1)
        self.query("CREATE TRIGGER t BEFORE DELETE ON programs BEGIN SELECT raise(FAIL, 'no'); END")
        before = self.tables()
        self.refuse(["prune", "--yes"], "no")
        self.assertEqual(self.tables(), before)

    def test_a_run_goes_on_beside_it(self):
        self.run_version(0)
        self.edit("scripted.cu", "// 0", "// 1")
        with self.start(*self.command(sizes="64..4096")) as run:
            while run.poll() is None:
                self.tune("prune", "--yes")
            self.assertEqual(run.returncode, 0, run.stderr.read())
        self.assertEqual(self.count("best WHERE settled AND checked"), 7)
        self.assertTrue(self.exported_units())

    def test_a_file_of_format_1_is_upgraded_only_with_yes(self):
        shutil.copy(TESTS / "fixtures" / "format_1_merged.db", self.db)
        before, best = self.db.read_bytes(), self.query("SELECT kernel, size, config FROM best")
        self.tune("prune")
        self.assertEqual(self.db.read_bytes(), before)
        self.tune("prune", "--yes")
        self.assertEqual(self.query("SELECT kernel, size, config FROM best"), best)

    def test_mistakes_are_named(self):
        self.refuse(["prune", "--yes"], "no database", status=1)
        self.assertFalse(self.db.exists())
        self.run_version(0)
        self.refuse(["prune", "--drop", "nothing", "--yes"], "nothing", "scripted", status=1)
        self.refuse(["prune", "--drop", "scripted", "--programs"], "choose one")
        self.refuse(["prune", "scripted", "--yes"], "unexpected 'scripted'")
