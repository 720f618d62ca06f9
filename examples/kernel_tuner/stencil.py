"""Fuses steps of a heat stencil. More steps take longer, so the objective is a rate."""

import numpy as np
from tune_cuda.kernel_tuner import tune_kernel

SOURCE = """
#define W (block_size_x * tile_x + 2 * steps)
#define H (block_size_y * tile_y + 2 * steps)

// The plate wraps around, and its side is a power of two that the tiles divide.
__global__ void __launch_bounds__(block_size_x * block_size_y)
diffuse(float *after, const float *before, int side)
{
    __shared__ float heat[2][H][W];
    const int left = blockIdx.x * (W - 2 * steps) - steps;
    const int top = blockIdx.y * (H - 2 * steps) - steps;
    for (int y = threadIdx.y; y < H; y += block_size_y)
        for (int x = threadIdx.x; x < W; x += block_size_x)
            heat[0][y][x] = before[((top + y) & (side - 1)) * side + ((left + x) & (side - 1))];
#pragma unroll
    for (int step = 1; step <= steps; step++) {
        __syncthreads();
        const auto &old = heat[(step - 1) % 2];
        for (int y = step + threadIdx.y; y < H - step; y += block_size_y)
            for (int x = step + threadIdx.x; x < W - step; x += block_size_x) {
                const float around = old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1];
                float &cell = step < steps ? heat[step % 2][y][x]
                                           : after[(top + y) * side + left + x];
                cell = 0.2f * (old[y][x] + around);
            }
    }
}
"""

side = 4096
plate = np.random.default_rng(1).random((side, side), dtype=np.float32)

results, env = tune_kernel(
    "diffuse",
    SOURCE,
    (side, side),
    [np.zeros_like(plate), plate, np.int32(side)],
    {
        "block_size_x": [32, 64],
        "block_size_y": [4, 8, 16],
        "tile_x": [1, 2],
        "tile_y": [2, 4, 8],
        "steps": [1, 2, 4, 6, 8],
    },
    grid_div_x=["block_size_x", "tile_x"],
    grid_div_y=["block_size_y", "tile_y"],
    restrictions=[
        "(block_size_x * tile_x + 2 * steps) * (block_size_y * tile_y + 2 * steps) <= 6144"
    ],
    metrics={
        "cells": lambda p: side * side * p["steps"],
        "Gcells/s": lambda p: p["cells"] / p["time"] / 1e6,
    },
    objective="Gcells/s",
    objective_higher_is_better=True,
)
