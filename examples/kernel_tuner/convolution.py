"""Convolves an image with weights in constant memory, in a space that restrictions cut down."""

import numpy as np
from tune_cuda.kernel_tuner import tune_kernel

SOURCE = """
#define TILE_W (block_size_x * tile_x)
#define TILE_H (block_size_y * tile_y)

__constant__ float weights[taps * taps];

// `in` has taps - 1 more rows and columns than `out`. The tiles divide the side.
__global__ void __launch_bounds__(block_size_x * block_size_y)
convolve(float *out, const float *in, int side)
{
    __shared__ float tile[TILE_H + taps - 1][TILE_W + taps - 1 + padding];
    const int left = blockIdx.x * TILE_W, top = blockIdx.y * TILE_H;
    for (int y = threadIdx.y; y < TILE_H + taps - 1; y += block_size_y)
        for (int x = threadIdx.x; x < TILE_W + taps - 1; x += block_size_x)
            tile[y][x] = in[(top + y) * (side + taps - 1) + left + x];
    __syncthreads();

    float sums[tile_y * tile_x] = {};
#pragma unroll
    for (int tap = 0; tap < taps * taps; tap++)
#pragma unroll
        for (int k = 0; k < tile_y * tile_x; k++) {
            const int y = threadIdx.y * tile_y + k / tile_x;
            const int x = threadIdx.x + k % tile_x * block_size_x;
            sums[k] += weights[tap] * tile[y + tap / taps][x + tap % taps];
        }
#pragma unroll
    for (int k = 0; k < tile_y * tile_x; k++) {
        const int y = threadIdx.y * tile_y + k / tile_x;
        out[(top + y) * side + left + threadIdx.x + k % tile_x * block_size_x] = sums[k];
    }
}
"""

side, taps = 2048, 9
chance = np.random.default_rng(1)
image = chance.random((side + taps - 1, side + taps - 1), dtype=np.float32)
weights = chance.random((taps, taps), dtype=np.float32)
right = np.zeros((side, side), np.float32)
for y, x in np.ndindex(taps, taps):
    right += weights[y, x] * image[y : y + side, x : x + side]

results, env = tune_kernel(
    "convolve",
    SOURCE,
    (side, side),
    [np.zeros_like(right), image, np.int32(side)],
    {
        "block_size_x": [16, 32, 64, 128],
        "block_size_y": [1, 2, 4, 8, 16],
        "tile_x": [1, 2, 4],
        "tile_y": [1, 2, 4],
        "padding": [0, 8],
        "taps": [taps],
    },
    grid_div_x=["block_size_x", "tile_x"],
    grid_div_y=["block_size_y", "tile_y"],
    restrictions=[
        "block_size_x * block_size_y >= 64",
        "padding == 0 or block_size_x < 32",
        "(block_size_x * tile_x + 16) * (block_size_y * tile_y + 8) <= 12288",
    ],
    cmem_args={"weights": weights},
    answer=[right, None, None],
    atol=1e-4,
)
