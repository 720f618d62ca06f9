"""The kernels under examples/ agree with their references at awkward sizes."""

import tutorial
from harness import TESTS, TuneTest

EXAMPLES = TESTS.parent / "examples" / "kernels"

# Sizes with the same space try the same configurations, and so share their compiles.
SAMPLE = """return function(space, run)
  local all = {}
  for config in space:each() do all[#all + 1] = config end
  for i = 1, 10 do run:submit(all[-i * 37 % #all + 1]) end
end"""


class Examples(TuneTest):
    def assert_all_right(self, name, sizes, options=""):
        spec = f"{EXAMPLES}/{name}/{name}.lua{options}"
        self.tune(spec, "--sizes", sizes, "--strategy", self.write("sample.lua", SAMPLE))
        failures = "SELECT size, config, status, message FROM results WHERE status <> 'ok'"
        self.assertEqual(self.query(failures), [])
        tried = self.query("SELECT count(*) >= 10 FROM results GROUP BY size")
        self.assertEqual(tried, [(1,)] * len(sizes.split(",")))

    def test_convolution(self):
        self.assert_all_right("convolution", "1,3,257x1023,5x1030,300000x3")

    def test_spmv(self):
        self.assert_all_right("spmv", "1,33,1023,20011")

    def test_softmax(self):
        self.assert_all_right("softmax", "1,257x1023,13x1032,3x40000")

    def test_histogram(self):
        self.assert_all_right("histogram", "1,15,4099,1000003")

    def test_histogram_of_one_value(self):
        self.assert_all_right("histogram", "100003", ":distinct=1")

    def test_rotate(self):
        self.assert_all_right("rotate", "1,257x1023,1030x5")

    def test_normalize(self):
        self.assert_all_right("normalize", "1,4099,1000003")

    def test_the_tutorial(self):
        tutorial.follow(self)
