"""`tune init` on T1 files, in Kernel Tuner's dialect and in KTT's."""

import itertools
import json
import random
import shutil

from cli.scripted import ScriptedTest
from harness import CASES


class T1Test(ScriptedTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(CASES / "t1", self.home, dirs_exist_ok=True)
        self.start_from("blur")

    def start_from(self, name):
        self.t1 = json.loads((self.home / f"{name}.json").read_text())
        self.kernel = self.t1["KernelSpecification"]
        self.args = self.kernel["Arguments"]
        self.parameters = self.t1["ConfigurationSpace"]["TuningParameters"]

    def saved(self):
        (self.home / "t1.lua").unlink(missing_ok=True)
        return self.write("t1.json", json.dumps(self.t1)).name

    def draft(self):
        """The spec, and what the user is asked to confirm."""
        said = self.tune("init", self.saved()).stdout
        return (self.home / "t1.lua").read_text(), said

    def space(self):
        return self.tune_json("space", "t1.lua", "--size", 64)

    def set_space(self, values, *conditions):
        self.t1["ConfigurationSpace"] = {
            "TuningParameters": [{"Name": name, "Values": text} for name, text in values.items()],
            "Conditions": [{"Expression": text} for text in conditions],
        }
        self.kernel["KernelFile"] = "absent.cu"


class Dialects(T1Test):
    def assert_tunes(self, count):
        self.tune("t1.lua", "--strategy", "exhaustive")
        self.assertEqual(self.query("SELECT status, count(*) FROM results"), [("ok", count)])
        self.assertEqual(self.count("results WHERE status <> 'ok'"), 0)

    def test_kernel_tuners_tunes_with_no_edit(self):
        spec, _ = self.draft()
        for line in (
            'sizes = "300x70"',
            "tune.cdiv(problem_x, block_size_x * tile_size_x), tune.cdiv(problem_y, block_size_y)",
            "(problem_x + 5 - 1) * problem_y",
            '{ "width", "i32", value = function(problem_x) return problem_x end }',
            '{ "weights", "f32", len = 5, symbol = true }',
            'steps = { { args = { "out", "in", "weights", "width", "height" } } }',
            "default = { block_size_x = 64, block_size_y = 4,",
            "-- the file leaves tile_size_x out of its Parameters",
        ):
            self.assertIn(line, spec)
        self.assert_tunes(15)

    def test_ktts_tunes_with_no_edit(self):
        self.start_from("scale")
        spec, said = self.draft()
        for line in (
            '{ "x", "f32", len = 4096 * 2, fill = function(i) return i % 7 / 2 end }',
            '{ "noise", "f32", len = 4096, fill = { min = 0, max = 20 } }',
            '{ "y", "f32", len = 4096, role = "out" }',
            '{ "shift", "f32", len = 1, fill = 0.5, symbol = true }',
            "STAGE = { false, true }",
            "return tune.cdiv(4096, GROUP) end",
            "shared = function(GROUP) return GROUP * 8 end",
        ):
            self.assertIn(line, spec)
        self.assertNotIn("kernel_tuner", spec)
        self.assertIn("nothing follows the size", said)
        self.assert_tunes(4)

    def test_a_global_size_counts_blocks_unless_it_says_otherwise(self):
        self.start_from("scale")
        del self.kernel["GlobalSizeType"]
        self.kernel["GlobalSize"] = {"X": "4096 // GROUP", "Z": 2}
        self.assertIn("return 4096 // GROUP, 1, 2 end", self.draft()[0])

    def test_a_constant_that_is_no_parameter_or_no_variable(self):
        self.edit("blur.cu", "const float *global_weights, ", "")
        spec, _ = self.draft()
        self.assertIn("symbol = true", spec)
        self.assertNotIn("steps", spec)
        shutil.copy(CASES / "t1" / "blur.cu", self.home)
        self.args[2]["Name"] = "other"
        self.assertNotIn("symbol", self.draft()[0])

    def test_paths_are_relative_to_the_spec(self):
        self.kernel.update(KernelFile=".\\blur.cu", CompilerOptions=["-Iinc", "-DX=1"])
        self.args[1].update(FillType="BinaryRaw", DataSource="in.bin")
        self.write("deep/t1.json", json.dumps(self.t1))
        (self.home / "out").mkdir()
        self.tune("init", "deep/t1.json", "-o", "out/k.lua")
        spec = (self.home / "out/k.lua").read_text()
        self.assertIn('include = { "../deep/inc" }', spec)
        self.assertIn('fill = { file = "../deep/in.bin" }', spec)
        self.assertNotIn("missing", spec)
        self.assertEqual(self.tune("space", "out/k.lua", "--size", 9, "--count").stdout, "15\n")


class Unsound(T1Test):
    def test_a_missing_source_can_be_added_later(self):
        self.kernel["KernelFile"] = "later.cu"
        self.assertIn("the source is missing: put it at later.cu", self.draft()[1])
        self.assertEqual(len(self.space()), 15)
        self.assertIn("later.cu", self.tune("check", "t1.lua", status=1).stderr)
        shutil.copy(self.home / "blur.cu", self.home / "later.cu")
        self.tune("t1.lua", "--budget", 2)

    def test_each_flaw_is_marked_and_the_spec_loads(self):
        twice = {"Name": "taps", "Values": "[5, 5]"}
        flaws = {
            "Size of 1 is most likely": lambda: self.args[1].update(Size="1"),
            'Size: "len(taps)": len()': lambda: self.args[1].update(Size="len(taps)"),
            "Size is missing": lambda: self.args[1].pop("Size"),
            "has 5 parameters and the file passes 3": lambda: [self.args.pop(), self.args.pop()],
            "declares `const float *in`": lambda: self.args[1].update(Type="double"),
            "another argument named out": lambda: self.args[1].update(Name="out"),
            "Type 'custom'": lambda: self.args[1].update(Type="custom", TypeSize=12),
            "FillType 'Script'": lambda: self.args[1].update(FillType="Script"),
            "equal elements": lambda: self.args[1].update(FillType="Constant", FillValue=1),
            "no output": lambda: self.args[0].update(AccessType="ReadOnly", Output=0),
            "taps reach the source as integers": lambda: self.parameters[5].update(Type="float"),
            "lists taps twice": lambda: self.parameters.append(twice),
            "block_size_x, 48, is not among": lambda: self.parameters[0].update(Default=48),
            'defaults break "use_cmem or': lambda: self.parameters[4].update(Default=5),
            'GridDivX: "tile": unknown name': lambda: self.kernel.update(GridDivX=["tile"]),
            "Language is OpenCL": lambda: self.kernel.update(Language="OpenCL"),
            "no one function of this name": lambda: self.kernel.update(KernelName="a::b<1>"),
            "write a `reference`": lambda: self.kernel.update(ReferenceArguments=[{}]),
            "has no KernelFile": lambda: self.t1.pop("KernelSpecification"),
        }
        sound = self.draft()[1]
        for mark, spoil in flaws.items():
            with self.subTest(mark):
                self.start_from("blur")
                spoil()
                self.assertNotIn(mark, sound)
                self.assertIn(mark, self.draft()[1])
                self.assertEqual(len(self.space()), 15)

    def test_a_files_text_stays_text(self):
        self.kernel.update(Language="x\nerror('ran')", KernelFile="\"]]error('ran')")
        self.args[1].update(Name="\"); error('ran') --", Type="\rerror('ran')")
        self.draft()
        self.assertEqual(len(self.space()), 15)

    def test_what_is_not_t1(self):
        for text, cause in {
            '{"cache": {}}': "`tune import` reads results",
            '{\n"ConfigurationSpace": {,}}': "line 2 is not JSON",
            '{"ConfigurationSpace": {}}': "no TuningParameters",
            "[]": "no ConfigurationSpace",
        }.items():
            self.refuse(["init", self.write("bad.json", text)], "bad.json", cause)
        self.assertFalse((self.home / "bad.lua").exists())


def random_list(draw, names=(), depth=2):
    def number():
        atom = draw.choice([*names, *names, *"0123457"])
        return draw.choice(["#", "-#", "2**(# % 5)", "# * 3 + 1", "(# + 9) // 2"]).replace(
            "#", atom
        )

    form = draw.randrange(7 if depth else 3)
    if form == 0:
        return "[" + "".join(f"{number()}, " for _ in range(draw.randrange(4))) + "]"
    if form < 3:
        return f"list(range({number()}, {number()}{draw.choice(['', ', 2', ', -3'])}))"
    if form == 3:
        return f"({random_list(draw, names, depth - 1)} + {random_list(draw, names, depth - 1)})"
    clauses = ""
    for name in draw.sample("ijk", draw.randint(1, 2)):
        outer = [n for n in names if n not in "ijk"] if clauses else names
        clauses += f" for {name} in {random_list(draw, outer, depth - 1)}"
        names = (*names, name)
        clauses += draw.choice(["", f" if {name} % 2", f" if {name} != {number()}"]) * (depth == 2)
    return f"[{number()}{clauses}]"


class Expressions(T1Test):
    def test_lists_have_pythons_values_in_pythons_order(self):
        draw = random.Random(1)
        for _ in range(8):
            texts = {f"p{i}": f"{random_list(draw)} + [99]" for i in range(64)}
            self.set_space(texts)
            spec, _ = self.draft()
            for name, text in texts.items():
                values = ", ".join(map(str, dict.fromkeys(eval(text))))
                self.assertIn(f" {name} = {{ {values} }},", spec, text)

    def test_the_space_is_pythons(self):
        values = {
            "a": "[x / 2 for x in range(1, 8)]",
            "b": "(0, 2, 3)",
            "on": "[True, False]",
            "mode": "['x + y', \"for\", '']",
            "listed": [1, 2],
            "bare": "4, 5",
        }
        conditions = ["6 % (a / 2) == 0 or b", "on or mode", "listed < max(b) - on <= 3"]
        self.set_space(values, *conditions)
        self.draft()
        lists = [eval(v) if isinstance(v, str) else v for v in values.values()]
        every = [dict(zip(values, choice)) for choice in itertools.product(*lists)]
        rule = " and ".join(f"({c})" for c in conditions).replace("max(b)", "3")
        self.assertCountEqual(self.space(), [c for c in every if eval(rule, {}, c)])

    def test_what_is_not_supported_is_quoted(self):
        endless = "[1 for i in range(9999) for j in range(9999) for k in range(9999) if k < 0]"
        for text, cause in {
            "__import__('os').listdir()": "expected a list",
            "[1, 2] * 2": "expected a list",
            "[1, 2": "expected a list",
            "[1,, 2]": "a value",
            "[f(i) for i in range(3)]": "f() is not supported",
            "[i for i, j in [1]]": "one name",
            "[1 // 0]": "no finite value",
            "range(0, 5, 0)": "no step of 0",
            "range(10**9)": "over 65536 values",
            endless: "too long",
            "(" * 40 + "[1]" + ")" * 40: "nested",
        }.items():
            self.set_space({"a": text})
            self.refuse(["init", self.saved()], f'the Values of a: "{text}"', cause)
        for text in ("a is None", "all(x for x in [a])", "c > 1"):
            self.set_space({"a": "[1]"}, "a", text)
            self.refuse(["init", self.saved()], f'condition 2: "{text}"')
        for name, cause in {"end": "reserved", "a b": "C identifier"}.items():
            self.set_space({name: "[1]"})
            self.refuse(["init", self.saved()], name, cause)
        self.set_space({"a": "[]"})
        self.refuse(["init", self.saved()], "the Values of a", "not 0")
