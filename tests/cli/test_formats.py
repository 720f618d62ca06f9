"""Every version must read the files that the scripts in fixtures/ made. Times are made up.

unit/test_upgrade.c kills the upgrade.
"""

import contextlib
import shutil
import sqlite3

from cli.scripted import Act, ScriptedTest, winners
from harness import CASES, TESTS

NEWEST = 2


class Formats(ScriptedTest):
    def open_fixture(self, version):
        shutil.copy(TESTS / "fixtures" / f"format_{version}.db", self.db)
        self.env["FAKE_GPU_NAME"] = "Made-up Card"

    def answer(self, size):
        answer = self.tune_json("best", "scripted", "--size", size, "--device", "Made-up Card")
        return answer["config"]["X"], answer["checked"]

    def check_contents(self):
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
        best = self.query("SELECT kernel, size, config, round(time_us, 1) FROM best ORDER BY 1, 2")
        expected = [
            ("scale", "1024x1024", '{"BLOCK":256,"WIDTH":4}', 4.0),
            ("scale", "16x65536", '{"BLOCK":1024,"WIDTH":4}', 3.9),
            ("scale", "2x32", '{"BLOCK":32,"WIDTH":1}', 1.1),
            ("scripted", "100", '{"X":2}', 30.0),
        ]
        self.assertEqual(best, expected)
        statuses = self.query("SELECT status, count(*) FROM results GROUP BY 1 ORDER BY 1")
        self.assertEqual(statuses, [("crash", 1), ("ok", 11), ("wrong_output", 1)])
        self.assertEqual(self.count("all_results WHERE stale"), 1)
        self.assertEqual(self.count("set_aside"), 1)
        self.assertIn("X=2", self.tune("show", "scripted").stdout)
        near = self.tune_json("best", "scale", "--size", 1023, "--device", "Card A")
        self.assertEqual((near["match"], near["config"]), ("near", {"BLOCK": 512, "WIDTH": 1}))
        exact = self.tune_json("best", "scripted", "--size", 100, "--device", "Made-up Card")
        self.assertEqual((exact["match"], exact["origin"]), ("exact", "measured"))

    def test_each_opens_whole_and_reading_changes_nothing(self):
        for version in range(1, NEWEST + 1):
            self.open_fixture(version)
            before = self.db.read_bytes()
            self.assertEqual(self.query("PRAGMA user_version"), [(version,)])
            self.check_contents()
            self.assertEqual(self.db.read_bytes(), before)

    def test_each_takes_further_writes_and_its_rows_are_still_current(self):
        for version in range(1, NEWEST + 1):
            self.open_fixture(version)
            imported = self.tune("import", CASES / "lookup.csv", "--kernel", CASES / "lookup.lua")
            self.assertEqual(
                (imported.stderr, self.query("PRAGMA user_version")), ("", [(NEWEST,)])
            )
            self.check_contents()

    def test_format_2_knows_where_its_winner_may_be_served(self):
        self.open_fixture(2)
        answers = [self.answer(size) for size in (100, 102, 101)]
        self.assertEqual(answers, [(2, "here"), (2, "around"), (1, "no")])

    def test_rows_of_format_1_are_served_as_before_and_marked(self):
        self.open_fixture(1)
        shutil.copy(self.db, self.home / "old.db")
        as_before = [(2, "no"), (2, "no")]
        self.assertEqual([self.answer(100), self.answer(101)], as_before)
        self.tune("import", CASES / "lookup.csv", "--kernel", CASES / "lookup.lua")
        self.assertEqual([self.answer(100), self.answer(101)], as_before)
        self.forget()
        self.tune("merge", "old.db")
        self.assertEqual([self.answer(100), self.answer(101)], as_before)

    def test_format_1_is_exported_as_a_database(self):
        self.open_fixture(1)
        self.tune("export", "scripted", "--format", "db", "-o", "cut.db")
        self.db = self.home / "cut.db"
        self.assertEqual(self.answer(100), (2, "no"))
        self.assertEqual(self.count("metrics"), 0)

    def test_the_next_run_checks_the_leaders_of_format_1(self):
        acts = [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT]
        self.open_fixture(1)
        self.script([50, 30, 20], acts, fields="default = { X = 2 }")
        report = self.search()
        self.assertEqual((report["measured"], winners(report)), (0, [2]))
        self.assertEqual([self.answer(100), self.answer(101)], [(2, "here"), (2, "around")])

    def test_a_winner_of_format_1_that_fails_the_deep_check_gives_way(self):
        acts = [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT]
        self.open_fixture(1)
        self.script([50, 30, 20], acts, fields="default = { X = 2 }")
        report = self.search(env={"FAKE_GPU_RACY_US": "30"})
        self.assertEqual((winners(report), self.answer(100)), ([1], (1, "here")))


def read_all(path, kind, columns=None):
    """The columns and the sorted rows of each table or view, or of those that `columns` names."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        if columns is None:
            names = db.execute("SELECT name FROM sqlite_master WHERE type = ?", [kind]).fetchall()
            describe = "SELECT name FROM pragma_table_info(?)"
            columns = {name: [c for (c,) in db.execute(describe, [name])] for (name,) in names}
        return columns, {
            name: sorted(db.execute(f"SELECT {', '.join(own)} FROM {name}"), key=repr)
            for name, own in columns.items()
        }


class Upgrade(ScriptedTest):
    FIXTURES = (TESTS / "fixtures/format_1.db", TESTS / "fixtures/format_1_merged.db")

    def assert_has_all_of(self, old):
        self.assertEqual(self.query("PRAGMA user_version"), [(NEWEST,)])
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
        self.assertEqual(self.query("PRAGMA foreign_key_check"), [])
        for kind in ("table", "view"):
            columns, rows = read_all(old, kind)
            self.assertEqual(read_all(self.db, kind, columns)[1], rows)

    def upgrade(self):
        """A merge upgrades its target first. This one then fails, so it writes nothing more."""
        self.write("no.db", "no database")
        self.refuse(["merge", "no.db"], "no.db is not a database")

    def test_the_merged_fixture_has_rows_in_every_table(self):
        _, rows = read_all(self.FIXTURES[1], "table")
        self.assertEqual(len(rows), 11)
        self.assertEqual([table for table in rows if not rows[table]], [])

    def test_every_row_of_every_table_and_view_stays(self):
        for fixture in self.FIXTURES:
            with self.subTest(fixture.name):
                shutil.copy(fixture, self.db)
                self.upgrade()
                self.assert_has_all_of(fixture)

    def test_stored_fingerprints_and_digests_still_match(self):
        """If they did not, merging a file's own copy would add rows to its merged_* tables."""
        for fixture in self.FIXTURES:
            with self.subTest(fixture.name):
                shutil.copy(fixture, self.db)
                self.tune("merge", shutil.copy(fixture, self.home / "old.db"))
                self.assert_has_all_of(fixture)

    def test_a_file_that_was_never_merged(self):
        old = shutil.copy(self.FIXTURES[0], self.home / "old.db")
        tables = ("merged_rows", "merged_files", "merged_finals", "merged_baselines")
        with contextlib.closing(sqlite3.connect(old)) as db:
            db.executescript("DROP VIEW set_aside;" + "".join(f"DROP TABLE {t};" for t in tables))
        self.assertIn("14 of them new", self.tune("merge", old).stdout)
        shutil.copy(old, self.db)
        self.upgrade()
        self.assert_has_all_of(old)

    def test_an_upgraded_file_has_the_tables_of_a_new_one(self):
        self.tune("import", CASES / "lookup.csv", "--db", "new.db")
        for fixture in (*self.FIXTURES, TESTS / f"fixtures/format_{NEWEST}.db"):
            shutil.copy(fixture, self.db)
            self.upgrade()
            for kind in ("table", "view"):
                self.assertEqual(
                    read_all(self.db, kind)[0], read_all(self.home / "new.db", kind)[0]
                )
