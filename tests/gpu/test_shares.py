"""matmul where the last wave is cut along K, where B is padded, and where A has few rows."""

from harness import TuneTest

TILES = ("--set", "BM=128", "--set", "BN=128,256", "--set", "BK=8", "--set", "TM=16")


class Shares(TuneTest):
    def check(self, kernel, sizes, *flags):
        run = self.tune_json(kernel, "--sizes", sizes, "--cover", 0, *flags)
        failures = "SELECT size, config, message FROM results WHERE status <> 'ok' AND kernel = ?"
        self.assertEqual(self.query(failures, run["kernel"]), [])
        self.assertTrue(all(size["winner"] for size in run["sizes"]))

    def test_cut_and_padded_products_match_the_reference(self):
        sizes = "1500x1790x1028,2100x2303x1531,512x595x390"
        self.check("matmul", sizes, "--set", "variant=register,pipelined", *TILES)
        self.check("matmul:layout=nk,bias=true", sizes, "--set", "variant=pipelined", *TILES)

    def test_thin_products_match_the_reference(self):
        for kernel in ("matmul", "matmul:type=bf16,layout=nk,bias=true"):
            with self.subTest(kernel):
                self.check(kernel, "3x1032x4104,4x67x2051", "--set", "variant=thin")
