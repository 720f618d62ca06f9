"""Every configuration of the variants for Hopper, since a cluster's shape is only in its launch."""

from harness import TuneTest

# One wave with every shape of cluster; rows that need padding; a split K; several tiles a block.
SIZES = "264x920x200,281x515x77,70x130x2100,2203x2312x136"


class Hopper(TuneTest):
    def assert_all_right(self, options, variant):
        if self.tune_json("devices")[0]["arch"] != "sm_90":
            self.skipTest("needs sm_90")
        flags = ("--sizes", SIZES, "--cover", 0, "--strategy", "exhaustive")
        self.tune(f"matmul:{options}", *flags, "--set", f"variant={variant}")
        rows = self.query("SELECT size, config, status, message FROM results")
        self.assertEqual([row for row in rows if row[2] != "ok"], [])
        self.assertGreater(len(rows), 200)

    def test_both_products(self):
        self.assert_all_right("type=bf16", "wgmma,wgmma_swapped")

    def test_a_linear_layer(self):
        self.assert_all_right("type=f16,layout=nk,bias=true", "wgmma_swapped")

    def test_a_linear_layer_in_32_bits(self):
        self.assert_all_right("type=tf32,layout=nk,bias=true", "wgmma_tf32")
