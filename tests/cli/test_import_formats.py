"""`tune import` of other tuners' files, of files cut short, and with no spec. Times are made up."""

import gzip
import json

from cli.scripted import ScriptedTest
from harness import CASES

SPEC = CASES / "lookup.lua"
OPTIONAL = """\
return tune.kernel {
  name = "k", size = { "m", "n" }, entry = "k", block = 32, grid = 1,
  source = "__global__ void k() {}",
  options = { type = { "f32", "f16", "bf16" } },
  params = { BLOCK = { 32, 512 }, WIDTH = { 1 } },
}
"""
FAILURES = {
    64: ("CompilationFailedConfig", "compile", "compile_error"),
    128: ("RuntimeFailedConfig", "runtime", "crash"),
    256: ("InvalidConfig", "constraints", "over_limit"),
}
TIMES = {32: 1.25, 512: 0.5625, 1024: 2.125}
EXPECTED = {
    **{block: ("ok", 1000 * ms) for block, ms in TIMES.items()},
    **{block: (names[2], None) for block, names in FAILURES.items()},
}


def cache(times=TIMES, failures=FAILURES, **heading):
    rows = {
        block: {"time": ms, "times": [ms, 9], "GB/s": float("nan")} for block, ms in times.items()
    }
    for block, (name, _, _) in failures.items():
        rows[block] = {"time": name} if block == 64 else {"__error__": name, "times": [0.1]}
    return {
        "device_name": "Card A",
        "kernel_name": "blur",
        "problem_size": [8, 16],
        "tune_params_keys": ["WIDTH", "BLOCK"],
        "tune_params": {"WIDTH": [1], "BLOCK": sorted(rows)},
        "objective": "time",
        **heading,
        "cache": {f"1,{b}": {"WIDTH": 1, "BLOCK": b, **row} for b, row in rows.items()},
    }


def t4(unit="miliseconds", scale=1):
    def result(block, invalidity, time):
        return {
            "configuration": {"BLOCK": block, "WIDTH": 1},
            "times": {"compilation": 1, "runtimes": [0.001]},
            "invalidity": invalidity,
            "correctness": 0,
            "measurements": [{"name": "time", "value": time, "unit": ""}],
        }

    results = [result(block, "correct", ms * scale) for block, ms in TIMES.items()]
    results += [result(block, names[1], names[0]) for block, names in FAILURES.items()]
    return {"results": results, "metadata": {"timeunit": unit}, "schema_version": "1.0.0"}


class FormatsTest(ScriptedTest):
    def save(self, content, name="times.json"):
        content = json.dumps(content, indent=1) if isinstance(content, dict) else content
        (self.home / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def load(self, content, *args, name="times.json"):
        return self.tune("import", self.save(content, name), *args)

    def rows(self):
        rows = self.query("SELECT config, status, time_us FROM results")
        return {json.loads(config)["BLOCK"]: (status, us) for config, status, us in rows}

    def problems(self):
        return self.query("SELECT kernel, device, size FROM best ORDER BY 1, 2, 3")


class OtherTuners(FormatsTest):
    def test_the_content_tells_the_format(self):
        text = json.dumps(cache())
        forms = {
            "cache": text,
            "gzipped": gzip.compress(text.encode()),
            "sorted": gzip.compress(json.dumps(cache(), sort_keys=True).encode()),
            "windows": json.dumps(cache(), indent=1, sort_keys=True).encode("utf-16"),
            "t4": t4(),
            "t4 with its unit last": t4("us", 1000),
        }
        for form, content in forms.items():
            with self.subTest(form):
                self.forget()
                said = self.load(content, name="any.csv").stdout
                self.assertRegex(said, r"Imported 6 rows .*: 3 failed, best 0\.5625 ms")
                self.assertEqual(self.rows(), EXPECTED)

    def test_with_a_spec(self):
        self.load(cache(), "--kernel", SPEC)
        self.load(cache(), "--kernel", "scale", "--device", "Card B", "--size", 4)
        self.refuse(["import", self.save(t4()), "--kernel", SPEC], "--device")
        self.load(t4(), "--kernel", SPEC, "--device", "Card C", "--size", 2)
        cards = [("Card A", "8x16"), ("Card B", "4x4"), ("Card C", "2x2")]
        self.assertEqual(self.problems(), [("scale", *card) for card in cards])
        self.refuse(["import", "times.json", "--kernel", "scal"], "unknown kernel")

    def test_what_is_not_a_time_never_wins(self):
        times = {32: float("nan"), 64: float("inf"), 128: 1e20, 256: 0, 512: 3}
        self.load(cache(times, {}))
        self.assertEqual([b for b, row in self.rows().items() if row[0] == "ok"], [512])

    def test_values_keep_their_kinds(self):
        values = ["true", "16", "", " a,b", "'", "-1", 0.1, False, -(2**63)]
        rows = {str(i): {"size": v, "time": 1} for i, v in enumerate([*values, None, [1, 2]])}
        self.load({"tune_params_keys": ["size"], "cache": rows})
        stored = [json.loads(c)["size"] for (c,) in self.query("SELECT config FROM results")]
        self.assertCountEqual(map(repr, stored), map(repr, [*values, "None", "[1, 2]"]))

    def test_a_mistake_is_named_and_nothing_goes_in(self):
        text = json.dumps(cache(), indent=1)
        line = text[: text.index("2.125")].count("\n") + 1
        packed = bytearray(gzip.compress(text.encode()))
        packed[-6] ^= 1
        mistakes = [
            (text.replace("2.125", "2..125", 1), f"times.json:{line}: "),
            (text.replace("2.125", "-2", 1), f"times.json:{line - 3}: time_ms is '-2'"),
            (text.replace('"time": 2.125', '"time: 2.125'), "a quote is never closed"),
            (text.replace('"BLOCK": 1024,', '"BLOCK": [[[1024,'), f"times.json:{line}: "),
            (text.replace('"BLOCK": 1024,', ""), "no value for the tunable BLOCK"),
            (text + text, "text follows"),
            (bytes(packed), "gzip data is damaged"),
            (t4("fortnights"), "the unit is 'fortnights'"),
            (json.dumps(t4()).replace('"compile"', '"bad"'), "invalidity is 'bad'"),
            ({"rows": []}, "neither T4's results nor a Kernel Tuner cache"),
            (gzip.compress(b"{" + b" " * (65 << 20)), "over 300 times its size"),
        ]
        for content, cause in mistakes:
            with self.subTest(cause):
                self.refuse(["import", self.save(content)], cause)
                self.assertFalse(self.db.exists())


class OwnExports(FormatsTest):
    def test_other_options_are_refused_and_another_name_is_noted(self):
        self.write("k.lua", OPTIONAL)
        self.load(cache(), "--kernel", "k.lua:type=bf16")
        for form in ("t4", "kernel-tuner"):
            self.tune("export", "k:type=bf16", "--format", form, "-o", form)
            for kernel in ("k.lua", "k.lua:type=f16"):
                self.refuse(["import", form, "--kernel", kernel], "exported from k:type=bf16")
            self.assertEqual(self.tune("import", form, "--kernel", "k.lua:type=bf16").stderr, "")
        self.assertEqual(self.count("kernels"), 1)
        self.assertIn("names the kernel k:", self.tune("import", "t4", "--kernel", SPEC).stderr)
        theirs = self.load(cache(kernel_name="k"), "--kernel", "k.lua:type=f16")
        self.assertIn("names the kernel k,", theirs.stderr)

    def test_a_format_that_cannot_be_read_says_which_can(self):
        self.load(cache(), "--kernel", SPEC)
        self.tune("export", "scale", "--format", "json", "-o", "json")
        for command in (["import", "json"], ["replay", "json"], [SPEC, "--replay", "json"]):
            self.refuse(command, "cannot be imported or replayed", "csv, t4 or kernel-tuner")
        self.refuse(["import", CASES / "t1" / "blur.json"], "`tune init` reads it")


class CutShort(FormatsTest):
    def test_only_whole_rows_are_taken(self):
        text = json.dumps(cache())
        recording = "BLOCK,time_ms\n32,1.25\n512,0.5625\n1024,2.125\n"
        cuts = [
            (text[:-2], 6),
            (text[:-2] + ",", 6),
            (text[:-3], 5),
            (text[: text.index("0.5625") + 4], 1),
            (text[: text.index('"1,512"') + 3], 1),
            (json.dumps(t4()).partition("625")[0], 1),
            (recording[:-2], 2),
            (recording[: -len("2.125\n")], 2),
            (gzip.compress(recording.encode(), 0)[:-10], 2),
            (gzip.compress(text.encode())[:-4], 6),
        ]
        for content, count in cuts:
            with self.subTest(content[-20:]):
                self.forget()
                self.assertIn("cut short", self.load(content).stderr)
                self.assertEqual(self.rows(), dict(list(EXPECTED.items())[:count]))
        self.refuse(["import", self.save(text.partition('"1,32"')[0])], "no whole row")

    def test_a_last_line_that_shows_itself_whole_needs_no_newline(self):
        for text in (
            "BLOCK,time_ms\n1,1.50\n2,2.25\n3,0.75\n4,1.00",
            "BLOCK,time_ms,status\n1,1,ok\n2,2,ok\n3,3,ok\n4,,crash",
        ):
            self.forget()
            self.assertNotIn("cut short", self.load(text).stderr)
            self.assertEqual(self.count(), 4)

    def test_a_replay_takes_gzip_but_only_whole(self):
        packed = gzip.compress(b"X,time_ms\n1,2\n2,1\n")
        self.script([1, 1])
        self.save(packed, "r.csv.gz")
        self.assertEqual(self.tune_json("replay", "r.csv.gz")["best"]["config"], {"X": 2})
        self.search("--replay", "r.csv.gz")
        self.assertEqual(self.best(), (2, 1000))
        self.refuse(["replay", self.save(packed[:-4], "r.csv.gz")], "cut short")


class NoSpec(FormatsTest):
    def answer(self, size, *args):
        return self.tune_json("best", "blur", "--size", size, *args)

    def test_lookups_give_only_what_was_recorded_as_correct(self):
        self.load(cache())
        for size, card in (("8x16", "Card A"), ("9x9", "Card A"), ("1Mx1", "Another")):
            answer = self.answer(size, "--device", card)
            self.assertEqual(answer["config"], {"BLOCK": 512, "WIDTH": 1})
            self.assertEqual((answer["grid"], answer["steps"]), (None, []))
        self.assertIn("BLOCK=512", self.tune("show", "blur").stdout)
        self.load(cache({}, kernel_name="hopeless"))
        self.tune("best", "hopeless", "--size", 8, "--device", "Card A", status=1)

    def test_further_imports_add_up_and_twice_is_once(self):
        self.load(cache())
        self.load(cache({48: 0.25}, {}, device_name="Card B"))
        self.load("BLOCK,time_ms\n7,1\n", "--kernel", "blur", "--device", "C", "--size", 3)
        self.assertEqual((self.count(), self.count("all_results")), (8, 8))
        self.assertEqual(self.answer("8x16", "--device", "Card B")["config"]["BLOCK"], 48)
        self.assertEqual(self.answer("8x16", "--device", "Card A")["config"]["BLOCK"], 512)
        before = self.query("SELECT * FROM all_results")
        self.load(cache())
        self.assertEqual(self.query("SELECT * FROM all_results"), before)

    def test_imports_at_one_time_add_up_too(self):
        names = [self.save(cache({n: n}, {}), f"{n}.json") for n in range(1, 9)]
        for process in [self.start("import", name) for name in names]:
            with process:
                self.assertEqual((process.communicate()[1], process.returncode), ("", 0))
        self.assertEqual(self.count(), 8)

    def test_a_merge_joins_their_values(self):
        self.load(cache(), "--db", "a.db")
        self.load(cache({48: 0.25}, {}), "--db", "b.db")
        self.tune("merge", "a.db", "b.db")
        self.assertEqual(self.rows(), {**EXPECTED, 48: ("ok", 250)})
        self.assertEqual(self.answer("8x16", "--device", "Card A")["config"]["BLOCK"], 48)

    def test_another_kernel_of_that_name_is_left_alone(self):
        self.load(cache(), "--kernel", SPEC)
        for _ in range(2):
            self.assertIn("scale is taken", self.load(cache(kernel_name="scale")).stderr)
            self.load("OTHER,time_ms\n1,1\n", name="scale.csv")
        names = ["scale", "scale-imported", "scale-imported-2"]
        self.assertEqual([row[0] for row in self.problems()], names)
        self.assertEqual(self.count(), 13)
        self.refuse(["import", "scale.csv", "--kernel", "scale-imported"], "other tunables")

    def test_a_built_in_keeps_its_name(self):
        for _ in range(2):
            self.assertIn("--kernel", self.load(cache(kernel_name="matmul")).stderr)
        self.assertEqual(self.problems(), [("matmul-imported", "Card A", "8x16")])

    def test_a_new_name_is_taken_unless_it_looks_like_a_slip(self):
        text = "BLOCK,time_ms\n7,1\n"
        self.assertIn("new one with no spec", self.load(text, "--kernel", "sharpen").stderr)
        self.assertNotIn("new one", self.load(text, "--kernel", "sharpen").stderr)
        self.write("local.lua", OPTIONAL)
        for name, meant in (("matmull", "matmul"), ("sharpn", "sharpen"), ("local", "local.lua")):
            self.refuse(["import", "times.json", "--kernel", name], f"did you mean '{meant}'")
        for name in ("gone.lua", "a/b", "gone.cu", "gone:type=f16"):
            self.refuse(["import", "times.json", "--kernel", name], name.partition(":")[0])
        self.assertEqual(self.problems(), [("sharpen", "unknown GPU", "1")])

    def test_what_a_spreadsheet_does_to_names_and_numbers(self):
        self.load("Device,size,block,width,time_ms\nCard\xa0A,8,32,1,1\n", "--kernel", SPEC)
        self.assertEqual(self.problems(), [("scale", "Card A", "8x8")])
        for text in ('X,time_ms\n32,1\n"1,024",1\n', "X;time_ms\n32;1\n1.024;1,5\n"):
            self.refuse(["import", self.save(text)], "times.json:3: X is", "thousands")

    def test_a_name_that_no_spec_could_have_is_named(self):
        for name, values, cause in [
            ("variant", ("naive", "tiled v2"), "the variant is 'tiled v2'"),
            ("device", (0, 1), "'device', which cannot be a tunable, as the name is reserved"),
            ("a b", (0, 1), "'a b', which cannot be a tunable, as the name is no C identifier"),
            ("dimension_1", (0, 1), "dimension_1 names a part of the size"),
        ]:
            with self.subTest(name):
                rows = {str(value): {name: value, "X": 1, "time": 1} for value in values}
                file = self.save({"tune_params_keys": [name, "X"], "cache": rows})
                self.refuse(["import", file], "times.json:", cause)

    def test_what_a_file_does_not_say_is_noted(self):
        text = b"BLOCK,GB/s,time_ms\n32,5,1\n"
        notes = self.load(gzip.compress(text), name="my run.csv.gz").stderr
        for note in ("'GB/s'", "--device", "--size"):
            self.assertIn(note, notes)
        self.assertEqual(self.problems(), [("my_run", "unknown GPU", "1")])
