"""Outputs with check = "none"."""

from cli.scripted import Act, ScriptedTest


class Unchecked(ScriptedTest):
    def test_a_spec_that_compares_nothing_is_never_served_as_checked(self):
        self.script([30, 10, 5], [Act.BEHAVE, Act.BEHAVE, Act.WRITE_OUTSIDE])
        self.edit("scripted.lua", 'role = "out"', 'role = "out", check = "none"')
        done = self.tune("scripted.lua", "--sizes", "64..256")
        self.assertIn("marked as not checked", done.stderr)
        self.assertEqual(self.by_tunable("X")[3], "out_of_bounds")
        for size in 64, 100, 256:
            self.assertEqual(self.served(size), (2, "no"))

    def test_one_output_that_is_compared_is_enough(self):
        self.script([30, 10])
        self.add_input()
        self.edit("scripted.lua", "len = 8", 'len = 8, role = "inout", check = "none"')
        self.tune("scripted.lua", "--sizes", "64")
        self.assertEqual(self.served(64), (2, "here"))
