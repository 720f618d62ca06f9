"""Adds two vectors, and checks every configuration against `answer`."""

import numpy as np
from tune_cuda.kernel_tuner import tune_kernel

SOURCE = """
struct alignas(4 * width) Pack { float x[width]; };

__global__ void vector_add(Pack *c, const Pack *a, const Pack *b, int n)
{
    for (int turn = 0; turn < turns; turn++) {
        const int i = (blockIdx.x * turns + turn) * block_size_x + threadIdx.x;
        if (i >= n / width)
            return;
        Pack sum = a[i];
        const Pack other = b[i];
        for (int k = 0; k < width; k++)
            sum.x[k] += other.x[k];
        c[i] = sum;
    }
}
"""

n = 10_000_000
a, b = np.random.default_rng(1).standard_normal((2, n), dtype=np.float32)

results, env = tune_kernel(
    "vector_add",
    SOURCE,
    n,
    [np.zeros_like(a), a, b, np.int32(n)],
    {
        "block_size_x": [64, 128, 192, 256, 384, 512, 768, 1024],
        "turns": [1, 2, 4, 8],
        "width": [1, 2, 4],
    },
    grid_div_x=["block_size_x", "turns", "width"],
    answer=[a + b, None, None, None],
)
