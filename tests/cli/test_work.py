"""Tunables that change the work. Here X launches do X's worth, and the output shows it."""

from cli.scripted import Act, winners
from cli.test_objectives import ObjectiveTest

FLOPS = "flops = function(n, X) return 1e6 * X end,"


class WorkTest(ObjectiveTest):
    def fuse(self, fields, output="X", acts=()):
        """X=3 does the most in a microsecond. Each Y is slower than the one before."""
        self.script([10, 15, 18, 30], acts, fields=fields)
        self.add_scalar("fake_output", f"function(X, Y) return {output} end")
        self.edit("scripted.lua", "params = { ", "params = { Y = { 1, 2 }, ")
        self.edit("scripted.lua", "(X) return times[X] end", "(X, Y) return times[X] * Y end")

    def failed(self):
        return {
            config for (config,) in self.query("SELECT config FROM results WHERE status <> 'ok'")
        }

    def test_each_is_compared_with_one_that_does_the_same(self):
        self.fuse(FLOPS + "default = { X = 1, Y = 1 }")
        run = self.search()
        self.assertEqual((winners(run), run["objective"]["name"]), ([3], "tflop_s"))
        self.assertEqual(self.failed(), set())
        self.assertAlmostEqual(self.query("SELECT tflop_s FROM best")[0][0], 3 / 18)
        self.assertIn("0.17 TFLOP/s", self.tune("show", "scripted").stdout)
        self.assertEqual(self.outcome(size=130), (3, "around", True))
        self.assertEqual(winners(self.search("--objective", "time")), [1])

    def test_unless_it_is_stated_other_work_is_wrong(self):
        self.fuse("default = { X = 1, Y = 1 }")
        self.search()
        self.assertEqual(len(self.failed()), 6)

    def test_a_wrong_one_is_still_found(self):
        self.fuse(FLOPS + "default = { X = 1, Y = 2 }", output="X == 3 and Y == 1 and 0 or X")
        self.assertEqual(winners(self.search()), [2])
        self.assertEqual(self.failed(), {'{"X":3,"Y":1}'})

    def test_another_stands_in_where_the_default_cannot(self):
        self.fuse(
            FLOPS
            + "default = { X = 1, Y = 1 }, constraints = function(X, Y) return X ~= 2 or Y == 2 end"
        )
        self.edit(
            "scripted.lua",
            "(X) return acts[X] or 0",
            f"(X, Y) return X == 4 and Y == 1 and {int(Act.FAULT)} or 0",
        )
        self.assertEqual(winners(self.search()), [3])
        self.assertEqual(self.failed(), {'{"X":4,"Y":1}'})

    def test_work_that_nothing_can_do_fails_alone(self):
        self.fuse(FLOPS, acts=[0, 0, Act.FAULT])
        self.assertEqual(winners(self.search()), [2])
        self.assertEqual(self.failed(), {'{"X":3,"Y":1}', '{"X":3,"Y":2}'})

    def test_a_reference_kernel_is_given_the_tunable(self):
        self.fuse(FLOPS + 'reference = { entry = "scripted", block = 32, grid = 1 }')
        self.edit("scripted.lua", "function(X, Y) return X end", "function(X) return X end")
        self.edit("scripted.lua", "(X, Y) return times[X] * Y end", "(X) return times[X] end")
        self.assertEqual(winners(self.search()), [3])
        self.assertEqual(self.failed(), set())

    def test_a_reference_in_lua_is_asked_for_each_amount_of_work(self):
        self.fuse("reference = function(out, X) print('for', X) end", output="0")
        told = self.tune(*self.command()).stderr
        for x in range(1, 5):
            self.assertRegex(told, rf"for\s{x}\n")
        self.edit("scripted.lua", "print('for', X)", "if X == 4 then out[0] = 1 end")
        self.assertEqual(self.search()["measured"], 8)
