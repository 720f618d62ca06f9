"""Which heights of tile a size allows matmul's wgmma_swapped, on 132 SMs."""

import random

from harness import TuneTest


class Heights(TuneTest):
    def tiles(self, size, options="type=bf16"):
        flags = ("--size", size, "--arch", "sm_90", "--set", "variant=wgmma_swapped")
        lines = self.tune("space", f"matmul:{options}", *flags).stdout.splitlines()
        configs = [dict(word.split("=") for word in line.split()[1:]) for line in lines]
        keys = ("BM", "BN", "CLUSTER_M", "CLUSTER_N")
        return {tuple(int(config[key]) for key in keys) for config in configs}

    def test_the_lowest_that_makes_one_wave_and_the_round_ones(self):
        heights = {t[0] for t in self.tiles("789x2624x2560") if t[1:] == (128, 1, 1)}
        self.assertEqual(heights, {64, 128, 136, 192, 256})  # 6 x 21 tiles of 136 x 128

    def test_a_few_tokens_get_a_tile_of_their_height(self):
        self.assertIn((72, 128, 1, 1), self.tiles("65x14336x4096", "type=bf16,layout=nk,bias=true"))

    def test_every_size_has_some_but_never_many(self):
        draws = random.Random(1)
        for _ in range(20):
            size = "x".join(str(int(2 ** draws.uniform(0, 15))) for _ in range(3))
            tiles = self.tiles(size)
            self.assertIn((64, 64, 1, 1), tiles, size)
            self.assertLess(len(tiles), 250, size)
