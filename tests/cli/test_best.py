"""`tune best` and the miss log. Times are made up."""

import json
import re
import shutil
import subprocess
import unittest

from cli.scripted import ScriptedTest
from harness import CASES

LISTED = re.compile(r'--\s+(\d+x\d+)\s+"(.+)"\s+(\w+)\s+(\d+)\s+(\d+)\s+([\d,]+)')


class BestTest(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.env["FAKE_GPU_NAME"] = "none"
        self.tune("import", CASES / "lookup.csv", "--kernel", CASES / "lookup.lua")

    def ask(self, size, *args, device="Card A", **options):
        return self.tune_json("best", "scale", "--size", size, "--device", device, *args, **options)


class Best(BestTest):
    def test_the_case_gives_the_answers_that_it_lists(self):
        listed = LISTED.findall((CASES / "lookup.lua").read_text())
        self.assertEqual(len(listed), 6)
        for size, device, match, block, width, grid in listed:
            with self.subTest(size=size, device=device):
                arch = ["--arch", "sm_90"] if match == "borrowed" else []
                answer = self.ask(size, *arch, device=device)
                self.assertEqual(answer["match"], match)
                self.assertEqual(answer["config"], {"BLOCK": int(block), "WIDTH": int(width)})
                self.assertEqual(answer["grid"], json.loads(f"[{grid}]"))
        self.assertEqual(self.gpu_calls(), [])

    def test_json_has_the_launch_as_asked_and_the_time_as_tuned(self):
        launch = {"grid": [2, 1023, 1], "block": [512, 1, 1], "shared": 0}
        expected = {
            "kernel": "scale",
            "device": "Other",
            "size": [1023, 1023],
            "match": "borrowed",
            "config": {"BLOCK": 512, "WIDTH": 1},
            **launch,
            "time_us": 5.2,
            "tuned_size": [1024, 1024],
            "tuned_device": "Card A",
            "cache": "cold",
            "origin": "imported",
            "steps": [{"entry": "scale", **launch, "cluster": [1, 1, 1], "overlap": False}],
            "checked": "no",
            "settled": False,
            "expected_loss": None,
            "nvcc": ["-gencode=arch=compute_90a,code=sm_90a", "-DBLOCK=512", "-DWIDTH=1"],
            "objective": {"name": "time", "maximize": False, "within": None},
            "metrics": {},
        }
        self.assertEqual(self.ask(1023, "--arch", "sm_90", device="Other"), expected)
        default = self.ask(4096, device="Card B")
        self.assertEqual((default["time_us"], default["tuned_size"]), (None, None))

    def test_text_names_the_configuration_the_match_and_the_launch(self):
        text = self.tune("best", "scale", "--size", 1000, "--device", "Card A").stdout
        config, match, launch = text.splitlines()
        self.assertEqual(config, "BLOCK=256 WIDTH=4")
        self.assertRegex(match, r"near match: 4.* at 1024x1024 on Card A \(imported, cold cache\)")
        self.assertEqual(launch, "scale: grid 1x1000x1, block 256x1x1")

    def test_a_selector_gives_its_expected_loss_and_a_probe(self):
        sizes = [64, 4096, *range(100, 4000, 100)]
        rows = (
            f"Card C,sm_90,132,{n}x{n},{block},1,{1 if (n > 1000) == (block == 256) else 2}\n"
            for n in sizes
            for block in (32, 256)
        )
        recording = self.home / "range.csv"
        recording.write_text("device,arch,sms,size,BLOCK,WIDTH,time_ms\n" + "".join(rows))
        self.tune(
            CASES / "lookup.lua", "--sizes", "64,4096", "--replay", recording, "--cover", "9s"
        )
        between = self.ask(2050, device="Card C")
        self.assertEqual((between["match"], between["config"]["BLOCK"]), ("near", 256))
        self.assertIn(between["tuned_size"][0], sizes[2:])
        self.assertGreaterEqual(between["expected_loss"], 1)
        text = self.tune("best", "scale", "--size", 2050, "--device", "Card C").stdout
        self.assertIn(f"selector: expected loss {between['expected_loss']:.3f}x", text)
        self.assertEqual(self.ask(64, device="Card C")["expected_loss"], 1)
        self.assertIsNone(self.ask(8192, device="Card C")["expected_loss"])

    def test_the_device_is_the_gpu_at_hand_unless_one_is_named(self):
        answer = self.tune_json("best", "scale", "--size", 1024, env={"FAKE_GPU_NAME": "Mine"})
        self.assertEqual((answer["device"], answer["match"]), ("Mine", "borrowed"))
        self.refuse(["best", "scale", "--size", 8], "Card A", "Card B", "--device")

    def test_mistakes_are_named(self):
        best = ["best", "scale", "--device", "Card A", "--size"]
        self.refuse([*best, "8x8x8"], "3 dimensions")
        self.refuse([*best, 8, "--json", "--defines"], "--json", "--defines")
        self.refuse([*best, "65536x8"], "65536x8", status=1)
        self.refuse([*best, 8, "--db", "none.db"], "none.db", status=1)
        self.refuse(["best", "scale", "--size", 8, "--device", "\udcff", "--json"], "UTF-8")
        self.refuse(["best", "other", "--size", 8], "other", "scale", status=1)
        self.db.write_bytes(self.db.read_bytes()[:8192])
        self.refuse([*best, 8], "damaged")

    def test_the_spec_need_not_be_on_disk(self):
        self.script([5, 3])
        self.replay({1: 0.005, 2: 0.003})
        for name in ("scripted.lua", "scripted.cu"):
            (self.home / name).unlink()
        answer = self.tune_json("best", "scripted", "--size", 200)
        self.assertEqual((answer["match"], answer["config"]), ("near", {"X": 2}))


@unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
class Defines(BestTest):
    def shell(self, command):
        done = subprocess.run(
            command, shell=True, cwd=self.home, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_nvcc_compiles_the_kernel_with_them(self):
        best = ["best", "scale", "--size", 1000, "--device", "Card A", "--defines"]
        defines = self.tune(*best).stdout
        self.assertEqual(defines, "-DBLOCK=256 -DWIDTH=4\n")
        shutil.copy(CASES / "lookup.cu", self.home)
        self.assertIn(".entry scale", self.shell(f"nvcc -ptx {defines.strip()} lookup.cu -o -"))

    def test_nvcc_gets_each_value_as_the_spec_has_it(self):
        values = ["pair<int, int>", "unsigned int", r"'\n'", '"a, b"', "a$b", "(1 << 2)", "0.5f"]
        defines = ", ".join(f"V{i} = [[{value}]]" for i, value in enumerate(values))
        variants = "variants = { { name = 'only', defines = { W = 2 } } }"
        self.script([1], fields=f"defines = {{ W = 1, {defines} }}, {variants}")
        self.replay({1: 0.001})
        flags = self.tune("best", "scripted", "--size", 100, "--defines").stdout.strip()
        self.assertEqual(re.findall(r"-DW=\d", flags), ["-DW=2"])
        self.write("show.cu", "".join(f"SHOWN V{i}\n" for i in range(len(values))))
        self.assertEqual(re.findall("SHOWN (.*)", self.shell(f"nvcc -E {flags} show.cu")), values)


class MissLog(BestTest):
    def setUp(self):
        super().setUp()
        self.misses = self.home / "misses"
        self.env["TUNE_MISS_LOG"] = str(self.misses)

    def test_processes_that_share_it_note_each_size_once(self):
        best = ["best", "scale", "--device", "Card A", "--size"]
        for process in [self.start(*best, size) for size in (1000, 1024, 999) * 5]:
            process.communicate()
            self.assertEqual(process.returncode, 0)
        lines = sorted(self.misses.read_text().splitlines())
        self.assertEqual(lines, ["scale: 1000x1000", "scale: 999x999"])

    def test_tuning_from_it_takes_only_that_kernels_sizes(self):
        del self.env["FAKE_GPU_NAME"]
        self.script([5, 3])
        self.search(sizes=100)
        self.ask(1000)
        for size in (100, 300, 700):
            self.tune("best", "scripted", "--size", size)
        noted = "scale: 1000x1000\nscripted: 300\nscripted: 700\n"
        self.assertEqual(self.misses.read_text(), noted)
        run = self.search(sizes="@misses")
        self.assertEqual([size["size"] for size in run["sizes"]], [[300], [700]])
        self.assertEqual(self.tune_json("best", "scripted", "--size", 700)["match"], "exact")
