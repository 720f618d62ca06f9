"""Specs that `tune init` drafts from T1 files tune on the GPU with no edit."""

from harness import CASES, TuneTest


class T1(TuneTest):
    def assert_all_right(self, name, count):
        self.tune("init", CASES / "t1" / f"{name}.json", "-o", "drafted.lua")
        self.tune("drafted.lua", "--strategy", "exhaustive")
        rows = self.query("SELECT status, message, count(*) FROM results GROUP BY 1, 2")
        self.assertEqual(rows, [("ok", None, count)])

    def test_kernel_tuners_dialect(self):
        """Half of these read the weights from a symbol, and half through a pointer."""
        self.assert_all_right("blur", 15)

    def test_ktts_dialect(self):
        self.assert_all_right("scale", 4)
