"""`tune export` in each format but header, and where it writes. Times are made up."""

import csv
import io
import itertools
import json
import os
import resource
import zlib

from cli.scripted import Act, ScriptedTest
from harness import CASES

RIVALS = """\
return tune.kernel {
  name = "rivals", size = { "n" }, entry = "k", block = 32, grid = 1,
  source = "__global__ void k() {}",
  params = { size = { -1, 0.1 } },
  variants = {
    { name = "plain", params = { FAST = { true, false } } },
    { name = "odd", params = { TEXT = { "=1+1", " @x", "", "a,\\"b\\"", "é" } } },
  },
}
"""
CARD = '=Card, "new"'
ROWS = "SELECT device, arch, sms, size, cache, config, status, time_us FROM results"
BASELINES = "SELECT size, baseline, baseline_us, tuned_baseline_us FROM best"
READ_BACK = ("csv", "t4", "kernel-tuner")


class Formats(ScriptedTest):
    def export(self, kernel, form, *args):
        return self.tune("export", kernel, "--format", form, *args).stdout

    def import_rivals(self):
        statuses = itertools.cycle(["ok", "out_of_bounds", "ok", "compile_timeout", "over_limit"])
        configs = [("plain", fast, "") for fast in ("true", "false")]
        configs += [("odd", "", text) for text in ("=1+1", " @x", "", 'a,"b"', "é")]
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        headings = "Size device arch sms cache variant FAST TEXT size status time_ms"
        writer.writerow([*headings.split(), "baseline", "baseline_ms", "tuned_baseline_ms"])
        for i, (config, size) in enumerate(itertools.product(configs, (-1, 0.1)), 1):
            problem = (64, CARD, "sm_90", 132, "warm")
            writer.writerow([*problem, *config, size, next(statuses), i / 7, "-lib", 2, 1.5])
        self.write("rivals.csv", text.getvalue())
        self.tune("import", "rivals.csv", "--kernel", self.write("rivals.lua", RIVALS))

    def test_an_import_gives_the_same_rows_back_with_or_without_the_spec(self):
        self.import_rivals()
        rows = self.query(ROWS)
        self.assertEqual(len(rows), 14)
        for form in READ_BACK:
            self.export("rivals", form, "-o", form)
        for form, spec in itertools.product(READ_BACK, ([], ["--kernel", "rivals.lua"])):
            with self.subTest(form=form, spec=spec):
                self.forget()
                self.assertEqual(self.tune("import", form, *spec).stderr, "")
                self.assertCountEqual(self.query(ROWS), rows)
                self.assertEqual(self.query(BASELINES), [("64", "-lib", 2000, 1500)])

    def test_a_spreadsheet_finds_no_formula(self):
        self.import_rivals()
        rows = list(csv.reader(io.StringIO(self.export("rivals", "csv"))))
        signed = {cell for row in rows for cell in row if cell.lstrip()[:1] in tuple("=+-@")}
        self.assertEqual(signed, {"-1"})

    def test_values_that_were_set_come_along(self):
        self.write("times.csv", "device,size,BLOCK,WIDTH,time_ms\nA,8,48,1,1\nA,8,128,1,2\n")
        spec = CASES / "lookup.lua"
        self.tune(spec, "--replay", "times.csv", "--set", "BLOCK=48")
        for form in READ_BACK:
            self.export("scale", form, "-o", form)
        for form in READ_BACK:
            self.forget()
            self.assertEqual(self.tune("import", form, "--kernel", spec).stderr, "")
            self.assertEqual(self.by_tunable("BLOCK", "winner"), {48: 1, 128: 0})

    def test_a_cache_is_as_kernel_tuner_needs_it(self):
        self.import_rivals()
        text = self.export("rivals", "kernel-tuner")
        cache = json.loads(text)
        self.assertEqual((list(cache)[-1], text[-3:]), ("cache", "}\n}"))
        self.assertEqual((cache["device_name"], cache["problem_size"]), (CARD, [64]))
        self.assertEqual(list(cache["tune_params"]), cache["tune_params_keys"])
        for name, values in cache["tune_params"].items():
            self.assertCountEqual(values, {row[name] for row in cache["cache"].values()})
        for key, row in cache["cache"].items():
            self.assertEqual(key, ",".join(str(row[name]) for name in cache["tune_params_keys"]))
            self.assertIsInstance(row["time"], str if "__error__" in row else float)
            self.assertEqual(row.get("__error__", row["time"]), row["time"])

    def test_a_size_that_is_most_of_the_file_comes_out_in_order(self):
        times = {(x, y): 1 + (x * 131 + y * 17) % 997 for x in range(130) for y in range(130)}
        rows = [f"64,{x},{y},{ms}" for (x, y), ms in times.items()] + ["128,500,0,0.5"]
        self.tune("import", self.write("wide.csv", "\n".join(["size,X,Y,time_ms", *rows, ""])))
        self.query("UPDATE measurements SET stale = 1 WHERE config LIKE '{\"X\":129,%'")
        current = sorted(((x, y) for x, y in times if x != 129), key=times.get)
        sheet = csv.DictReader(io.StringIO(self.export("wide", "csv", "--size", 64)))
        self.assertTrue([(int(row["X"]), int(row["Y"])) for row in sheet] == current)
        cache = json.loads(self.export("wide", "kernel-tuner", "--size", 64))
        self.assertEqual(cache["tune_params"]["X"], list(range(129)))
        self.assertEqual(len(cache["cache"]), len(current))

    def test_a_cache_holds_one_device_and_size(self):
        self.tune("import", CASES / "lookup.csv", "--kernel", CASES / "lookup.lua")
        command = ["export", "scale", "--format", "kernel-tuner"]
        self.refuse(command, "--device", "Card A", "Card B")
        self.refuse([*command, "--device", "Card A"], "--size", "1024x1024")
        self.assertEqual(len(json.loads(self.tune(*command, "--size", "2x32").stdout)["cache"]), 2)

    def test_samples_and_messages(self):
        times = [0.25, 20.5, 300, 4567.5, 1]
        self.script(times, [*[Act.BEHAVE] * 4, Act.WRONG_OUTPUT])
        self.search()
        [problem] = json.loads(self.export("scripted", "json"))["problems"]
        self.assertEqual((problem["size"], problem["origin"]), ([100], "measured"))
        stored = self.query(
            "SELECT config, status, time_us, samples_us, message, winner, registers FROM results"
            " ORDER BY time_us IS NULL, time_us"
        )
        keys = ("config", "status", "time_us", "samples_us", "message", "winner", "registers")
        self.assertEqual(
            [[row[key] for key in keys] for row in problem["results"]],
            [[json.loads(c), s, t, json.loads(us or "[]"), *rest] for c, s, t, us, *rest in stored],
        )
        results = json.loads(self.export("scripted", "t4"))["results"]
        self.assertEqual([r["invalidity"] for r in results], ["correct"] * 4 + ["correctness"])
        for result, us in zip(results[:4], times):
            self.assertEqual(set(result["times"]["runtimes"]), {us / 1000})
            self.assertEqual(result["measurements"][0]["value"], us / 1000)

    def test_a_databases_cubins_are_compressed_and_read_back_whole(self):
        self.script([20, 10])
        self.search()
        whole = sorted(cubin for (cubin,) in self.query("SELECT cubin FROM programs"))
        self.export("scripted", "db", "-o", "small.db")
        self.db.unlink()
        self.tune("merge", "small.db")  # which holds each to its checksum
        packed = [cubin for (cubin,) in self.query("SELECT cubin FROM programs")]
        self.assertEqual(sorted(map(zlib.decompress, packed)), whole)
        self.assertLess(sum(map(len, packed)), sum(map(len, whole)) / 2)
        for damage in ("inflated_bytes - 1", "1 << 60"):
            self.query(f"UPDATE programs SET inflated_bytes = {damage}")
            self.refuse(["merge", "tune.db", "--db", "all.db"], "checksum")

    def test_a_database_keeps_the_winners_and_their_cubins_and_no_other_kernel(self):
        self.script([20, 10, 30], [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT])
        self.search(sizes="100,200")
        schema = "SELECT sql FROM sqlite_master ORDER BY name"
        wanted = ("SELECT * FROM best", "SELECT unit, checksum FROM programs ORDER BY 1", schema)
        before = [self.query(sql) for sql in wanted]
        self.write("other.lua", RIVALS)
        self.tune("other.lua", "--sizes", 8, "--budget", 1)
        self.export("scripted", "db", "-o", "all.db")
        self.export("scripted", "db", "-o", "one.db", "--size", 200)
        self.db = self.home / "all.db"
        self.assertEqual([self.query(sql) for sql in wanted], before)
        self.assertEqual(list(map(len, before[:2])), [2, 1])
        self.assertEqual(self.query("PRAGMA integrity_check"), [("ok",)])
        self.db = self.home / "one.db"
        self.assertEqual(self.query("PRAGMA foreign_key_check"), [])
        self.assertEqual(self.query("SELECT size FROM best"), [("200",)])
        self.assertEqual(self.count("results WHERE status = 'wrong_output'"), 2)

    def test_a_database_keeps_metrics(self):
        self.script([20, 10, 30])
        self.search(sizes="100")
        self.query("UPDATE measurements SET metrics = json_object('energy', id)")
        before = self.query("SELECT * FROM metrics ORDER BY value")
        self.export("scripted", "db", "-o", "cut.db")
        self.db = self.home / "cut.db"
        self.assertEqual(len(before), 3)
        self.assertEqual(self.query("SELECT * FROM metrics ORDER BY value"), before)


class Output(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.tune("import", CASES / "lookup.csv", "--kernel", CASES / "lookup.lua")

    def test_refusals(self):
        os.symlink("tune.db", self.home / "link")
        before = self.db.read_bytes()
        for args, cause in (
            (["xml"], "expected csv, json"),
            (["db"], "needs --output"),
            (["db", "-o", "-"], "needs --output"),
            (["db", "-o", "link"], "the database itself"),
            (["db", "-o", "."], "a plain file"),
        ):
            self.refuse(["export", "scale", "--format", *args], cause)
        self.assertEqual(self.db.read_bytes(), before)

    def test_no_other_database_is_replaced(self):
        self.tune("export", "scale", "--format", "db", "-o", "other.db")
        before = (self.home / "other.db").read_bytes()
        for form in ("csv", "db"):
            self.refuse(["export", "scale", "--format", form, "-o", "other.db"], "delete it first")
        self.assertEqual((self.home / "other.db").read_bytes(), before)

    def test_a_failed_write_leaves_the_old_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        old = self.write("out", "old")
        for form, status in (("json", 1), ("db", 2)):
            command = ["export", "scale", "--format", form, "-o", "out"]
            self.refuse(command, status=status, preexec_fn=limit)
            self.assertEqual(old.read_text(), "old")
            self.assertCountEqual(os.listdir(self.home), ["out", "tune.db"])

    def test_a_link_and_a_pipe_stay_what_they_are(self):
        command = ["export", "scale", "--format", "csv"]
        text = self.tune(*command).stdout
        self.assertEqual(self.tune(*command, "-o", "-").stdout, text)
        os.symlink(self.write("real", ""), self.home / "link")
        self.tune(*command, "-o", "link")
        self.assertEqual((self.home / "real").read_text(), text)
        os.mkfifo(self.home / "pipe")
        with open(os.open(self.home / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            self.tune(*command, "-o", "pipe")
            self.assertEqual(pipe.read(), text)
