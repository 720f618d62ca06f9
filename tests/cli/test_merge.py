"""`tune merge`: what it keeps, what it prefers, what it refuses, and that order does not matter."""

import contextlib
import itertools
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys

from cli import test_baselines
from cli.scripted import SOURCE, Act, ScriptedTest, winners
from cli.test_database import DIE_AFTER_SQL, UNFINISHED_WRITE

OBSERVED = (
    "kernel, device, size, cache, origin, config, status, time_us, samples_us, flags, message"
)

# All that a file says, without the ids, which do depend on the order.
CONTENTS = {
    "rows": f"SELECT {OBSERVED}, finalist, winner, stale, stored_at FROM all_results",
    "best": "SELECT * FROM best",
    "problems": "SELECT size, cache, origin, settled, ties, baseline_us, flops FROM problems",
    "specs": "SELECT label, files_hash, path, content FROM kernels JOIN files ON kernel_id = id",
    "devices": "SELECT name, arch, sms, max_shared, l2_bytes, memory_bytes FROM devices",
    "searches": "SELECT size, hash FROM searches JOIN problems ON id = problem_id",
    "programs": "SELECT * FROM programs",
}

# `edit` changes the code of X = 2 alone.
OPEN_ENDED = """\
return tune.kernel {{
  name = "open", size = {{ "n" }}, source = "scripted.cu", entry = "scripted",
  args = {{ {{ "out", "f32", len = 1, role = "out" }},
           {{ "fake_us", "f64", value = function(X) return X == 2 and {edit} or 100 - X end }},
           {{ "b", "f64", value = 0 }}, {{ "c", "f64", value = 0 }} }},
  params = {{ X = tune.range(1, {last}) }}, runtime = {{ "X" }}, block = 32, grid = 1,
}}
"""


class MergeTest(ScriptedTest):
    def sql(self, name, statement, *values):
        with contextlib.closing(sqlite3.connect(self.home / name)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            return connection.execute(statement, values).fetchall()

    def merge(self, *sources, into="tune.db", **options):
        return self.tune("merge", *sources, "--db", into, **options)

    def contents(self, name="tune.db"):
        queries = dict(CONTENTS)
        if self.sql(name, "SELECT 1 FROM sqlite_master WHERE name = 'set_aside'"):
            queries["aside"] = f"SELECT {OBSERVED}, finalist, stored_at FROM set_aside"
        found = {key: sorted(self.sql(name, query), key=repr) for key, query in queries.items()}
        return {"aside": [], **found}

    def copy(self, name, to):
        shutil.copy(self.home / name, self.home / to)

    def files(self):
        return {path.name: path.read_bytes() for path in self.home.glob("*.db*") if path.is_file()}

    def open_spec(self, edit=50, last=3):
        self.write("scripted.cu", SOURCE)
        self.write("scripted.lua", OPEN_ENDED.format(edit=edit, last=last))


class Keeping(MergeTest):
    def test_of_two_cubins_of_one_unit_the_same_one_stays_in_either_order(self):
        self.open_spec()
        self.search("--db", "a.db")
        self.write("scripted.cu", SOURCE + "__device__ int another_cubin = 1;\n")
        self.search("--db", "b.db")
        both = []
        for name in ("a.db", "b.db"):
            self.sql(name, "UPDATE programs SET unit = 1")
            both += self.sql(name, "SELECT checksum, cubin FROM programs")
        self.assertEqual(len(set(both)), 2)
        for into, sources in (("ab.db", ["a.db", "b.db"]), ("ba.db", ["b.db", "a.db"])):
            self.merge(*sources, into=into)
            self.assertEqual(self.sql(into, "SELECT checksum, cubin FROM programs"), [max(both)])

    def test_a_cubin_that_describes_its_structs_outranks_one_that_does_not(self):
        for seed in range(4):  # whichever has the higher checksum
            for name, args in (("a.db", ""), ("b.db", '{ "p", "struct", members = { X } },')):
                (self.home / name).unlink(missing_ok=True)
                taken = "P p" if args else ""
                source = f"struct P {{ int x; }}; __global__ void k({taken}) {{ /* {seed} */ }}"
                self.write(
                    "k.lua",
                    f"""local X = {{ "x", "i32", value = 1 }}
                    return tune.kernel {{ name = "k", size = {{ "n" }}, entry = "k", block = 1,
                      grid = 1, source = "{source} __device__ int v = {seed};",
                      args = {{ {args} }} }}""",
                )
                self.tune("k.lua", "--sizes", 1, "--db", name)
                self.sql(name, "UPDATE programs SET unit = 1")
            described = self.sql("b.db", "SELECT symbols FROM programs")
            self.merge("a.db", "b.db", into=f"{seed}.db")
            self.assertIn(b"p.x", described[0][0])
            self.assertEqual(self.sql(f"{seed}.db", "SELECT symbols FROM programs"), described)

    def test_one_file_comes_through_whole(self):
        self.script([20, 10, 5], [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT])
        self.search("--db", "a.db")
        self.script([30, 10, 5], [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT])
        self.search("--db", "a.db", "--cache", "warm")
        self.replay({1: 0.5, 2: 0.25}, "--db", "a.db")
        self.write("product.cu", "__global__ void product(void *a, void *c, double us) {}")
        self.write("product.lua", test_baselines.SPEC)
        self.tune("product.lua", "--sizes", 8, "--set", "X=6,1,3,2", "--db", "a.db")
        before = self.files()
        result = self.merge("a.db", into="new/all.db")
        self.assertIn("12 measurements, 12 of them new", result.stdout)
        self.assertEqual(self.contents("new/all.db"), self.contents("a.db"))
        self.assertEqual(self.files(), before)
        self.assertEqual(os.listdir(self.home / "new"), ["all.db"])

    def test_sizes_from_different_files_stay_settled(self):
        self.script([20, 10, 30])
        self.search("--db", "a.db", sizes=100)
        self.search(sizes=200)
        self.assertEqual(self.merge("a.db", "tune.db", "./a.db").stderr, "")
        self.log.unlink()
        self.assertEqual(winners(self.search("--cover", 0, sizes="100,200")), [2, 2])
        self.assertEqual(self.gpu_calls(), [])

    def test_slices_meet_in_one_final(self):
        times = [104, 103, 300, 102, 100, 400, 105, 500]
        self.script(times, fields='runtime = { "X" }, default = { X = 3 }')
        shards = [f"tune.shard-{i}-of-3.db" for i in range(3)]
        for strategy in ("exhaustive", "auto"):
            with self.subTest(strategy):
                for i in range(3):
                    (self.home / shards[i]).unlink(missing_ok=True)
                    self.search("--shard", f"{i}/3", strategy=strategy)
                self.forget()
                self.assertIn("leaders of 1 size have not met", self.merge(*shards).stderr)
                self.assertEqual(self.query("SELECT settled FROM best"), [(0,)])
                report = self.search(strategy=strategy)
                self.assertEqual((report["measured"], winners(report)), (0, [5]))
                timed = {us for why, us, _ in self.gpu_calls() if why == "sample"}
                self.assertEqual(timed, {100, 102, 103, 104, 105, 300})
                best = self.query("SELECT * FROM best WHERE settled")
                self.assertNotIn("have not met", self.merge(*shards).stderr)
                self.assertEqual((len(best), self.query("SELECT * FROM best")), (1, best))

    def test_a_tie_between_files_ends_as_in_one_run(self):
        self.open_spec(last=12)
        times = {9: 0.5, 10: 0.5}  # as text, 10 comes first
        single = winners(self.replay(times, "--db", "single.db"))
        for x in times:
            self.replay(times, "--set", f"X={x}", "--db", f"{x}.db")
        self.merge("10.db", "9.db")
        self.assertEqual(winners(self.replay(times)), single)

    def test_a_file_cut_down_for_lookups_changes_nothing(self):
        self.script([20, 10, 5], [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT])
        self.search("--db", "full.db")
        self.tune("export", "scripted", "--format", "db", "-o", "cut.db", "--db", "full.db")
        self.merge("cut.db", "full.db")
        self.assertEqual({**self.contents(), "aside": []}, self.contents("full.db"))

    def test_imports_without_a_spec_add_up(self):
        for name, row in (("a.db", "8,0.5"), ("b.db", "16,0.25")):
            self.write("bare.csv", f"device,size,X,time_ms\nCard,100,{row}\n")
            self.tune("import", "bare.csv", "--db", name)
        self.merge("a.db", "b.db")
        self.assertEqual((self.count(), self.best()), (2, (16, 250)))

    def test_an_import_that_gained_a_variant_merges_with_its_earlier_self(self):
        self.tune("import", self.write("bare.csv", "variant,X,time_ms\na,1,2\n"))
        self.copy("tune.db", "old.db")
        self.tune("import", self.write("bare.csv", "variant,X,time_ms\nb,1,2\n"))
        self.assertNotIn("stale", self.merge("old.db").stderr)
        self.assertEqual(self.count(), 2)

    def test_an_import_without_a_spec_never_displaces_a_real_one(self):
        self.open_spec()
        self.replay({1: 0.5, 2: 0.25}, "--db", "real.db")
        self.write("open.csv", "device,size,X,time_ms\nOther Card,100,8,0.125\n")
        self.tune("import", "open.csv", "--db", "bare.db")
        self.merge("real.db", "bare.db")
        self.assertEqual(self.contents()["specs"], self.contents("real.db")["specs"])
        self.assertEqual((self.count(), self.best()), (2, (2, 250)))

    def test_many_files_need_few_descriptors(self):
        self.open_spec()
        self.replay({1: 0.5, 2: 0.25}, "--db", "0.db")
        names = [f"{i}.db" for i in range(1, 101)]
        for i, name in enumerate(names):
            self.copy("0.db", name)
            self.sql(name, "UPDATE problems SET size = ?", str(i + 1))
        self.merge(*names, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
        self.assertEqual((self.count(), self.count("best WHERE settled")), (200, 100))


class Rivals(MergeTest):
    def setUp(self):
        super().setUp()
        self.open_spec()

    def test_which_of_two_measurements_counts(self):
        self.replay({1: 0.5}, "--db", "seed.db")
        unsettle = "UPDATE problems SET winner_id = NULL, settled = 0"
        change = (
            "UPDATE measurements SET (status, time_us, flags, limit_s, stored_at) = (?,?,?,?,?)"
        )
        for counts, other in [
            (("ok", 20, None, None, "2002"), ("ok", 10, None, None, "2001")),
            (("ok", 20, None, None, "2001"), ("ok", 10, "shared", None, "2002")),
            (("wrong_output", None, None, None, "2001"), ("ok", 10, None, None, "2002")),
            (("out_of_bounds", None, None, None, "2001"), ("crash", None, None, None, "2002")),
            (("crash", None, None, None, "2001"), ("ok", 10, None, None, "2002")),
            (("ok", 10, None, None, "2001"), ("timeout", None, None, 5, "2002")),
            (("timeout", None, "shared", 9, "2001"), ("timeout", None, None, 5, "2002")),
        ]:
            for name, row in (("a.db", counts), ("b.db", other)):
                self.copy("seed.db", name)
                self.sql(name, unsettle)
                self.sql(name, change, *row)
            for order in (("a.db", "b.db"), ("b.db", "a.db")):
                with self.subTest(counts=counts, order=order):
                    self.forget()
                    self.merge(*order)
                    select = "SELECT status, time_us, flags FROM "
                    self.assertEqual(self.query(select + "results"), [counts[:3]])
                    self.assertEqual(self.query(select + "set_aside"), [other[:3]])
                    self.assertEqual(self.count("best"), counts[0] == "ok")

    def test_the_spec_last_tuned_is_kept(self):
        self.search("--db", "old.db", sizes="100,200")
        self.open_spec(edit=500)
        self.search("--db", "new.db", sizes=100)
        for order in (("old.db", "new.db"), ("new.db", "old.db")):
            self.forget()
            self.assertIn("differ in their spec of open", self.merge(*order).stderr)
            self.assertEqual(self.contents()["specs"], self.contents("new.db")["specs"])
            stale = self.query("SELECT size, time_us FROM all_results WHERE stale")
            self.assertCountEqual(stale, [("100", 50), ("200", 50)])
            best = self.query("SELECT size, time_us, settled FROM best")
            self.assertCountEqual(best, [("100", 97, 1), ("200", 97, 0)])
        self.assertEqual(self.search(sizes="100,200")["measured"], 1)

    def assert_spec_kept(self, name, first, second, third):
        """In one merge, and whichever two are merged first."""
        expected = self.contents(name)["specs"]
        for *pair, last in itertools.permutations((first, second, third)):
            self.forget()
            self.merge(*pair)
            self.merge(last)
            self.assertEqual(self.contents()["specs"], expected, pair)
        self.forget()
        self.merge(first, second, third)
        self.assertEqual(self.contents()["specs"], expected)

    def test_measurements_outrank_later_imports_and_those_later_replays(self):
        self.search("--db", "measured.db")
        self.open_spec(edit=60)
        self.write("rows.csv", "device,size,X,time_ms\nCard,100,2,1\n")
        self.tune("import", "rows.csv", "--kernel", "scripted.lua", "--db", "imported.db")
        for name, edit in (("replayed.db", 70), ("later.db", 80)):
            self.open_spec(edit)
            self.replay({2: 1}, "--db", name)
        self.assert_spec_kept("imported.db", "imported.db", "replayed.db", "later.db")
        self.assert_spec_kept("measured.db", "measured.db", "imported.db", "replayed.db")
        self.assertEqual(self.count("results WHERE origin = 'measured'"), 3)

    def test_an_import_without_a_spec_lends_no_rank_to_a_real_one(self):
        self.replay({2: 1}, "--db", "old.db")
        self.open_spec(edit=60)
        self.replay({2: 1}, "--db", "new.db")
        self.write("open.csv", "device,size,X,time_ms\nCard,100,8,1\n")
        self.tune("import", "open.csv", "--db", "bare.db")
        self.assert_spec_kept("new.db", "old.db", "new.db", "bare.db")
        self.assertIn("must be imported again", self.merge("bare.db").stderr)

    def test_an_import_without_a_spec_takes_no_rank_from_the_target(self):
        for name, edit, x, year in (("a", 60, 2, 2023), ("a", 50, 1, 2020), ("b", 70, 3, 2021)):
            self.open_spec(edit=edit)
            self.write("open.csv", f"device,size,X,time_ms\nCard,100,{x},1\n")
            self.tune("import", "open.csv", "--kernel", "scripted.lua", "--db", f"{name}.db")
            self.sql(f"{name}.db", f"UPDATE measurements SET stored_at = '{year}' WHERE NOT stale")
        self.tune("import", "open.csv", "--db", "bare.db")
        expected = self.contents("a.db")["specs"]
        self.merge("b.db", "bare.db", into="a.db")
        self.assertEqual(self.contents("a.db")["specs"], expected)

    def test_rows_that_go_stale_are_counted_and_can_return(self):
        for edit in (40, 50):  # leaves a row that is stale already
            self.open_spec(edit, last=5)
            self.search("--db", "wide.db")
        self.open_spec(last=3)
        self.search("--db", "narrow.db")
        for sources, target in (("wide.db", "narrow.db"), "tune.db"), (["narrow.db"], "wide.db"):
            note = self.merge(*sources, into=target).stderr
            self.assertIn(f"{target} has that of narrow.db. 2 rows with", note)
            self.assertIn(f"with --db {target}, and they are current again", note)
        self.open_spec(last=5)
        self.assertEqual((self.search()["measured"], self.best()), (0, (2, 50)))
        self.assertEqual(self.count(), 5)

    def test_values_that_were_set_are_joined(self):
        self.search("--set", "X=9", "--db", "a.db")
        self.search("--set", "X=7", "--db", "b.db")
        self.merge("a.db", "b.db")
        self.assertEqual(self.by_tunable("X", "time_us"), {7: 93, 9: 91})
        self.assertEqual(self.tune_json("best", "open", "--size", 100)["config"], {"X": 9})
        self.assertEqual(self.search("--set", "X=7,9")["measured"], 0)

    def test_the_values_of_a_spec_that_lost_return_with_it(self):
        for name, edit, value in (("a.db", 50, 9), ("b.db", 60, 1), ("c.db", 50, 7)):
            self.open_spec(edit)
            self.search("--set", f"X={value}", "--db", name)
        self.merge("a.db", "b.db", into="ab.db")
        self.merge("ab.db", "c.db")
        self.assertEqual(self.by_tunable("X", "time_us"), {1: 99, 7: 93, 9: 91})

    def test_one_spec_with_other_data(self):
        self.edit("scripted.lua", 'role = "out"', 'role = "inout", fill = { file = "in.raw" }')
        for name, data in (("old.db", "1234"), ("new.db", "4321")):
            self.write("in.raw", data)
            self.search("--db", name)
        self.merge("new.db", "old.db")
        self.assertEqual((self.count(), self.count("all_results")), (3, 6))
        self.assertEqual(self.search()["measured"], 0)


class Refusing(MergeTest):
    def setUp(self):
        super().setUp()
        self.script([20, 10, 30])
        self.search(sizes=100)
        self.search("--db", "good.db", sizes=200)

    def assert_nothing_changes(self, sources, *causes, **options):
        before = self.files()
        for target in ("tune.db", "new.db"):
            self.refuse(["merge", *sources, "--db", target], *causes, **options)
            self.assertTrue(self.files() == before)

    def test_a_source_that_is_no_database(self):
        (self.home / "cut.db").write_bytes(self.db.read_bytes()[:10000])
        (self.home / "folder.db").mkdir()
        self.write("text.db", "a long letter\n" * 100)
        self.write("empty.db", "")
        self.sql("foreign.db", "CREATE TABLE measurements (x)")
        for name, cause in {
            "missing.db": "there is no database",
            "cut.db": "damaged",
            "folder.db": "not a plain file",
            "text.db": "not a database",
            "empty.db": "is empty",
            "foreign.db": "another program's",
        }.items():
            with self.subTest(name):
                self.assert_nothing_changes(["good.db", name], name, cause)

    def test_a_source_that_is_wrong_inside(self):
        for damage, cause in {
            "PRAGMA user_version = 1000": "newer",
            "UPDATE measurements SET status = 'fine' WHERE id = 3": "'fine' is not a status",
            "UPDATE measurements SET time_us = -1 WHERE id = 3": "does not fit its status",
            "UPDATE problems SET size = 'large'": "damaged",
            "DELETE FROM devices": "damaged",
            "UPDATE programs SET cubin = x'00'": "checksum",
            "UPDATE files SET content = 'end'": "does not load",
        }.items():
            with self.subTest(damage):
                self.copy("good.db", "bad.db")
                self.sql("bad.db", "UPDATE kernels SET files_hash = 1")
                self.sql("bad.db", damage)
                self.assert_nothing_changes(["good.db", "bad.db"], "bad.db", cause)

    def test_damage_where_a_merge_reads_nothing(self):
        self.copy("good.db", "bad.db")
        query = "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        [(page, page_size)] = self.sql("bad.db", query, "failures")
        with (self.home / "bad.db").open("r+b") as file:
            file.seek((page - 1) * page_size)
            file.write(bytes(page_size))
        self.assert_nothing_changes(["bad.db", "good.db"], "bad.db is damaged")
        self.sql("bad.db", "UPDATE files SET content = 'end'")
        self.sql("bad.db", "UPDATE kernels SET files_hash = 1")
        self.assert_nothing_changes(["bad.db", "good.db"], "bad.db is damaged")

    def test_imports_without_a_spec_that_would_hide_each_other(self):
        for name, text in (("a.db", "X,time_ms\n1,2\n"), ("b.db", "X,Y,time_ms\n1,1,3\n")):
            self.tune("import", self.write("res.csv", text), "--db", name)
        for order in (("a.db", "b.db"), ("b.db", "a.db")):
            self.assert_nothing_changes(order, *order, "kernels named res", "--kernel")
        self.tune("export", "res", "--format", "csv", "-o", "second.csv", "--db", "b.db")
        self.tune("import", "second.csv", "--kernel", "second", "--db", "second.db")
        self.merge("a.db", "second.db", into="all.db")
        self.assertCountEqual(
            self.sql("all.db", "SELECT kernel FROM best"), [("res",), ("second",)]
        )

    def test_a_full_disk(self):
        self.sql("good.db", "UPDATE measurements SET message = printf('%.9000c', 'x')")
        room = self.db.stat().st_size
        self.assert_nothing_changes(
            ["good.db"],
            ".db: ",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )

    def test_a_source_whose_writer_was_killed(self):
        stored = self.contents("good.db")
        killed = [sys.executable, "-c", DIE_AFTER_SQL, self.home / "good.db", UNFINISHED_WRITE]
        subprocess.run(killed, check=True)
        before = self.files()
        self.assertIn("good.db-journal", before)
        self.assert_nothing_changes(["good.db"], "cut short", env={"TMPDIR": "missing"})
        (self.home / "spare").mkdir()
        result = self.merge("good.db", into="out/all.db", env={"TMPDIR": "spare"})
        self.assertEqual(result.stderr.count("good.db has a write that was cut short"), 1)
        self.assertEqual(self.contents("out/all.db"), stored)
        self.assertTrue(self.files() == before)
        self.assertEqual(os.listdir(self.home / "spare"), [])


class AnyOrder(MergeTest):
    """Random files, drawn from so few values that they clash in every way."""

    SEEDS = int(os.environ.get("MERGE_SEEDS", "10"))
    VERSIONS = ((50, 3, "X=1"), (50, 3, "X=8,7"), (50, 3, "X=9"), (60, 3, "X=1"), (50, 2, "X=1"))

    def run_version(self, name, edit, last, values):
        self.open_spec(edit, last)
        self.tune("scripted.lua", "--replay", "all.csv", "--set", values, "--db", name)

    def make_templates(self):
        """A file for each version of the spec, with the rows of every version, judged by it."""
        rows = [f"Card,{size},{x},1\n" for size in (1, 2, 3) for x in (1, 2, 3, 7, 8, 9)]
        self.write("all.csv", "device,size,X,time_ms\n" + "".join(rows))
        self.run_version("all.db", 50, 3, "X=1,2,3,7,8,9")
        self.run_version("all.db", 60, 3, "X=2")
        self.run_version("all.db", 70, 3, "X=2")
        for i, version in enumerate(self.VERSIONS):
            self.copy("all.db", f"version{i}.db")
            self.run_version(f"version{i}.db", *version)

    @staticmethod
    def scramble_problem(db, problem, dice):
        rows = db.execute("SELECT id FROM measurements WHERE problem_id = ?", [problem]).fetchall()
        kept = dice.choice((0, 0.3, 1))
        for (row,) in rows:
            status = dice.choice(["ok"] * 9 + ["wrong_output", "timeout"])
            time_us = dice.choice((10, 10.1, 10.1, 20)) if status == "ok" else None
            db.execute(
                "UPDATE measurements SET (status, time_us, finalist, stored_at) = (?, ?, ?, ?)"
                " WHERE id = ?",
                (status, time_us, dice.random() < 0.6, f"200{dice.randrange(10)}", row),
            )
            if dice.random() >= kept:
                db.execute("DELETE FROM measurements WHERE id = ?", [row])
        finalists = db.execute(
            "SELECT id FROM measurements WHERE problem_id = ?"
            " AND finalist AND time_us AND NOT stale",
            [problem],
        ).fetchall()
        (winner,) = dice.choice(finalists or [(None,)])
        baseline = dice.choice([(None, None), ("copy", 5), ("copy", 6)])
        settled = bool(finalists) and dice.random() < 0.8
        db.execute(
            "UPDATE problems SET (winner_id, settled, ties, flops, baseline, baseline_us)"
            " = (?, ?, ?, ?, ?, ?) WHERE id = ?",
            (winner, settled, dice.randrange(2), dice.choice((None, 1, 2)), *baseline, problem),
        )
        db.execute("INSERT OR IGNORE INTO searches VALUES (?, ?)", (problem, dice.randrange(4)))

    def make_random(self, name, dice):
        self.copy(f"version{dice.randrange(len(self.VERSIONS))}.db", name)
        with contextlib.closing(sqlite3.connect(self.home / name)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("UPDATE devices SET l2_bytes = ?", [dice.randrange(3)])
            for (problem,) in db.execute("SELECT id FROM problems").fetchall():
                origin = dice.choice(["replayed"] * 4 + ["imported", "measured"])
                db.execute("UPDATE problems SET origin = ? WHERE id = ?", (origin, problem))
                self.scramble_problem(db, problem, dice)

    def observations(self, *names):
        found = [self.contents(name) for name in names]
        width = OBSERVED.count(",") + 1
        return {row[:width] for file in found for row in file["rows"] + file["aside"]}

    def check_seed(self, dice):
        names = [f"{letter}.db" for letter in "abcd"]
        for name in names:
            self.make_random(name, dice)
        self.forget()
        self.merge(*names)
        expected = self.contents()
        self.assertEqual(self.observations("tune.db"), self.observations(*names))
        self.merge(*dice.sample(names, 4))
        self.assertEqual(self.contents(), expected, "twice")
        while len(names) > 1:
            dice.shuffle(names)
            sources = [names.pop() for _ in range(dice.randint(1, min(2, len(names) - 1)))]
            self.merge(*sources, into=names[0])
        self.assertEqual(self.contents(names[0]), expected, "in groups")
        self.assertEqual(self.query("PRAGMA foreign_key_check"), [])

    def test_any_order_and_grouping(self):
        self.make_templates()
        for seed in range(self.SEEDS):
            with self.subTest(seed=seed):
                self.check_seed(random.Random(seed))
