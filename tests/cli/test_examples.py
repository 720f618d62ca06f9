"""The kernels under examples/ load, have real spaces, and compile."""

import tutorial
from cli.scripted import ScriptedTest
from harness import TESTS

EXAMPLES = TESTS.parent / "examples" / "kernels"

# Trying the first and the last of a space compiles both sides of each switch.
ENDS = """return function(space, run)
  local last
  for config in space:each() do
    if not last then run:submit(config) end
    last = config
  end
  run:submit(last)
end"""


class Examples(ScriptedTest):
    def assert_tunes(self, name, size):
        spec = EXAMPLES / name / f"{name}.lua"
        count = int(self.tune("space", spec, "--size", size, "--count").stdout)
        self.assertTrue(50 <= count <= 500, count)
        run = self.tune(spec, "--sizes", size, "--strategy", self.write("ends.lua", ENDS))
        self.assertNotIn("warning", run.stderr)
        self.assertEqual(self.query("SELECT DISTINCT status FROM results"), [("ok",)])
        self.assertGreaterEqual(self.count(), 3)

    def test_convolution(self):
        self.assert_tunes("convolution", "100x70")

    def test_spmv(self):
        self.assert_tunes("spmv", 1000)

    def test_softmax(self):
        self.assert_tunes("softmax", "100x64")

    def test_histogram(self):
        self.assert_tunes("histogram", 1000)

    def test_rotate(self):
        self.assert_tunes("rotate", "100x70")

    def test_normalize(self):
        self.assert_tunes("normalize", 1000)

    def test_the_tutorial(self):
        tutorial.follow(self)
