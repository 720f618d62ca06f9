"""Specs with Python or C in them."""

from cli.own_kernel import CHECK, RUN, OwnKernelTest

ADVICE = {
    "BX != 64": "write ~= for !=",
    "(BX != 64)": "write ~= for !=",
    "!(BX == 64)": "write not (x)",
    "BX > 1 && STEP > 1": "write and for &&",
    "BX > 1 || STEP > 1": "write or for ||",
    "32 <= BX <= 1024": "write 32 <= x and x <= 1024",
    "1024 >= BX >= 32": "write 1024 >= x and x >= 32",
    "BX < 2 ** 10": "1 << n",
    "BX > 1 ? true : false": "c and a or b",
    "true if BX > 1 else false": "c and a or b",
    "BX in (32, 64)": "x == 1 or x == 2",
    "BX is not nil": "~= for is not",
    "BX = 64": "write == to compare",
    "BX > None": "Lua has no None and reads it as nil: write nil",
    "min(BX, STEP) > 0": "write math.min",
}


class Advice(OwnKernelTest):
    def test_a_constraint(self):
        for rule, advice in ADVICE.items():
            with self.subTest(rule):
                self.restore()
                self.edit("scale.lua", "BX * STEP <= 128", rule)
                self.refuse(["space", "scale.lua", "--size", 1000], "scale.lua:13:", advice)

    def test_a_name_that_reads_as_nil_is_only_warned_of(self):
        for rule, advice in {
            "BX ~= None": "nil",
            "BX ~= NULL": "nil",
            "not False": "false",
        }.items():
            self.restore()
            self.edit("scale.lua", "BX * STEP <= 128", rule)
            for command in (CHECK, RUN):
                self.assertRegex(self.tune(*command).stderr, f"warning: scale.lua:13:.*{advice}")

    def test_a_space_that_true_empties_has_the_advice(self):
        self.edit("scale.lua", "BX * STEP <= 128", "(BX > 1) == True")
        for command in (CHECK, RUN):
            self.assertIn("write true", self.tune(*command, status=2).stderr)

    def test_elsewhere(self):
        for old, new, advice in [
            ("{ 1, 2 }", "[1, 2]", "in braces"),
            ("  block =", "  // the launch\n  block =", "begins with --"),
            ("function(BX) return BX end", "lambda BX: BX", "function(x) return"),
        ]:
            self.restore()
            self.edit("scale.lua", old, new)
            self.refuse(CHECK, advice)

    def test_other_mistakes_get_no_false_advice(self):
        self.edit("scale.lua", "BX * STEP <= 128", "BX * * STEP <= 128")
        self.assertTrue(self.tune(*CHECK, status=2).stderr.endswith("near '*'\n"))

    def test_a_slow_reference_is_not_called_endless(self):
        slow = "reference = function(x, y) for i = 1, 1e12 do y[0] = x[0] end end,"
        self.edit("scale.lua", "  default", f"  {slow}\n  default")
        stderr = self.tune(*RUN, status=2).stderr
        self.assertIn("write it as a kernel", stderr)
        self.assertNotIn("endless", stderr)
