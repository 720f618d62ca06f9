"""--set, and specs that start from a built-in."""

from cli.scripted import ScriptedTest, winners

# X=1, 2 and 3 are in the spec; 4 and 5 are left for --set to add.
TIMES = [30, 20, 40, 10, 50]


class Set(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.three_of(TIMES)

    def three_of(self, times, **options):
        self.script(times, fields="default = { X = 1 },", **options)
        self.edit("scripted.lua", "tune.range(1, #times)", "{ 1, 2, 3 }")

    def space(self, kernel, *settings):
        flags = [f"--set={setting}" for setting in settings]
        return self.tune_json("space", kernel, "--size", 256, *flags)

    def test_only_the_values_and_the_default_are_measured(self):
        self.assertEqual(winners(self.search("--set", "X=2,5")), [2])
        self.assertEqual(set(self.by_tunable("X")), {1, 2, 5})

    def test_a_faster_stored_winner_stays(self):
        self.search()
        for flags in ([], ["--fresh"]):
            [size] = self.search("--set", "X=3,5", *flags)["sizes"]
            self.assertEqual(size["best_of_set"]["config"], {"X": 3})
            self.assertEqual(self.best(), (2, 20))
        self.assertRegex(self.tune(*self.command("--set", "X=5")).stdout, r"--set +50.0 us .* X=5")

    def test_a_fresh_narrow_run_has_to_beat_a_winner_that_had_no_final(self):
        self.script([40, 10, 30, 35], fields="default = { X = 1 }")
        self.search()
        with self.start(*self.command("--fresh"), env={"FAKE_GPU_HANG_AFTER": "3"}) as tuner:
            self.wait_until(lambda: not self.count("results WHERE winner AND finalist"))
            tuner.terminate()
            tuner.communicate()
        self.assertEqual(winners(self.search("--fresh", "--set", "X=4")), [2])

    def test_a_fresh_run_crowns_its_own_winner_though_an_old_row_is_faster(self):
        self.script([40, 10, 10.1, 35], fields="default = { X = 1 }")
        self.search()
        self.search("--fresh", "--set", "X=4", env={"FAKE_GPU_SLOWER_BY": "0.1"})
        self.assertEqual((self.best()[0], self.count("best WHERE settled")), (2, 1))

    def test_an_added_value_can_win_and_outlives_plain_runs(self):
        self.search()
        self.assertEqual(self.search("--set", "X=4")["measured"], 1)
        self.search("--set", "X=5")
        self.assertEqual(winners(self.search()), [4])
        self.assertEqual(self.count(), 5)
        answer = self.tune("best", "scripted.lua", "--size", 100, "--defines")
        self.assertEqual(answer.stdout.strip(), "-DX=4")
        self.assertRegex(answer.stderr, r"\Anote: --defines leaves out .*\n\Z")

    def test_a_plain_run_does_not_search_added_values(self):
        self.search("--set", "X=4")
        self.assertEqual(winners(self.search(sizes=200)), [2])

    def test_a_narrow_search_does_not_pass_for_the_whole(self):
        self.search("--set", "X=3")
        self.assertEqual(winners(self.search()), [2])

    def test_an_edit_drops_added_values_and_says_so(self):
        self.search("--set", "X=4")
        self.edit("scripted.lua", "  block", "  -- edited\n  block")
        self.assertIn("1 stored results are stale", self.tune(*self.command()).stderr)

    def test_it_fails_if_nothing_asked_for_is_correct(self):
        self.three_of(TIMES, acts=[0, 0, 1])
        stderr = self.tune(*self.command("--set", "X=3"), status=1).stderr
        self.assertIn("nothing that --set asked for is correct: 1 wrong_output", stderr)

    def test_ranges(self):
        for text, values in {"8..40": [8, 16, 32, 40], "0..6:3, 9": [0, 3, 6, 9]}.items():
            self.assertEqual(
                sorted(c["X"] for c in self.space("scripted.lua", f"X={text}")), values
            )

    def test_variants(self):
        def variants(*settings):
            return {config["variant"] for config in self.space("matmul", *settings)}

        self.assertEqual(variants("variant=naive,tiled"), {"naive", "tiled"})
        self.assertEqual(variants("BM=64"), {"register", "pipelined"})
        self.assertEqual(variants("BM=64", "variant=naive,register"), {"naive", "register"})

    def test_mistakes(self):
        for settings, cause in {
            "BMM=64": "did you mean 'BM'",
            "BM": "expected NAME=VALUE",
            "BM=1,,2": "a value is empty",
            "BM=big": "BM takes numbers",
            "BM=64..8": "backwards",
            "BM=0..8": "add :1",
            "BM=1..1000000000:1": "over the limit",
            "BM=8 BM=16": "set twice",
            "type=i32": "is an option",
            "variant=tield": "did you mean 'tiled'",
            "variant=naive BM=64": "no chosen variant",
        }.items():
            with self.subTest(settings):
                self.refuse(["matmul", *(f"--set={s}" for s in settings.split())], cause)


MINE = """\
local k, variants = tune.builtin "matmul"
k.name = "mine"
variants.naive.params = { BX = { 16, 24 }, BY = 16, ROWS_ALONG_X = 0 }
k.variants = { variants.naive }
return k
"""


class FromBuiltin(ScriptedTest):
    def test_it_is_tuned_and_stored_like_any_other(self):
        self.write("naive.cu", "#error not this one")
        spec = self.write("mine.lua", MINE)
        self.tune("mine.lua", "--sizes", 64)
        self.assertEqual(self.by_tunable("BX"), {16: "ok", 24: "ok"})
        spec.unlink()
        self.assertEqual(self.tune_json("best", "mine", "--size", 64)["match"], "exact")

    def test_its_recording_is_found(self):
        self.write("mine.lua", MINE)
        self.assertEqual(self.tune_json("mine.lua", "--sizes", 256, "--replay")["measured"], 1)

    def test_mistakes(self):
        for old, new, cause in [
            ("matmul", "matmull", "mine.lua:1: tune.builtin: unknown kernel 'matmull'"),
            ('k.name = "mine"', "", "needs a name"),
            ("k.variants", "k.varaints", "mine.lua:4: varaints: unknown field"),
        ]:
            self.write("mine.lua", MINE.replace(old, new))
            self.refuse(["mine.lua"], cause)
