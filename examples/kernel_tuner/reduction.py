"""Sums a vector. Each block leaves a partial sum, so it takes `verify` to check them."""

from typing import Any

import numpy as np
from tune_cuda.kernel_tuner import tune_kernel

SOURCE = """
struct alignas(4 * width) Pack { float x[width]; };

__global__ void __launch_bounds__(block_size_x)
partial_sums(float *sums, const Pack *values, int n)
{
    float sum = 0;
#pragma unroll loop_unroll_factor_0
    for (int i = blockIdx.x * block_size_x + threadIdx.x; i < n / width;
         i += gridDim.x * block_size_x) {
        const Pack pack = values[i];
        for (int k = 0; k < width; k++)
            sum += pack.x[k];
    }
    for (int lanes = 16; lanes > 0; lanes /= 2)
        sum += __shfl_down_sync(~0u, sum, lanes);
    __shared__ float of_warps[block_size_x / 32];
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < block_size_x / 32; warp++)
            sum += of_warps[warp];
        sums[blockIdx.x] = sum;
    }
}
"""


def adds_up(answer: list[Any], outputs: list[Any], atol: float = 0) -> bool:
    return bool(np.isclose(outputs[0].sum(dtype=np.float64), answer[0], atol=atol))


n = 1 << 24
values = np.random.default_rng(1).random(n, dtype=np.float32)
blocks = [128, 256, 512, 1024, 2048]

results, env = tune_kernel(
    "partial_sums",
    SOURCE,
    "blocks",
    [np.zeros(max(blocks), np.float32), values, np.int32(n)],
    {
        "block_size_x": [64, 128, 256, 512, 1024],
        "width": [1, 2, 4],
        "blocks": blocks,
        "loop_unroll_factor_0": [1, 4, 8],
    },
    grid_div_x=[],
    answer=[values.sum(dtype=np.float64), None, None],
    verify=adds_up,
)
