"""scripts/check_layout, which holds the folders to their order."""

import subprocess

from harness import TESTS, TuneTest


class Layout(TuneTest):
    def check(self, source, include):
        for header in ("tuner/base/low.h", "db/middle.h", "search/beside.h", "tuner/cli/high.h"):
            self.write(header, "")
        path = self.write(source, f'#include <stdio.h>\n#include "{include}"\n')
        command = [TESTS.parent / "scripts/check_layout", self.home]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        path.unlink()
        self.assertEqual(done.returncode, 1 if done.stderr else 0)
        return done.stderr

    def test_a_folder_includes_itself_and_the_rows_above(self):
        for include in ("base/low.h", "db/middle.h", "middle.h"):
            self.assertEqual(self.check("db/a.c", include), "")

    def test_its_own_row_and_those_below_are_refused_however_they_are_written(self):
        for include in ("search/beside.h", "cli/high.h", "tuner/cli/high.h", "../search/beside.h"):
            self.assertIn("db/a.c:2: db may not include", self.check("db/a.c", include))

    def test_the_python_extension_is_beside_the_command_line(self):
        self.assertEqual(self.check("python/native/a.c", "db/middle.h"), "")
        self.assertIn("may not include", self.check("python/native/a.c", "cli/high.h"))

    def test_a_new_folder_needs_a_row(self):
        self.assertIn("not in the layout", self.check("tuner/new/a.c", "base/low.h"))
