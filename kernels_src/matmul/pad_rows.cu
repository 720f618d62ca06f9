/* pad_rows.cu - a first step, which copies A and B to have aligned rows. Launch: any number of
 * blocks of 1024 threads along x, and two along y, for A and for B. */
#include "../common/overlap.cuh"
#include "pad_rows.cuh"

__device__ __forceinline__ void pad_matrix(const stored *__restrict__ from, stored *__restrict__ to,
                                           int rows, int cols)
{
    struct alignas(CHUNK_BYTES) chunk {
        stored at[CHUNK];
    };
    const offset across = padded_length(cols) / CHUNK;
    for (offset at = (offset)blockIdx.x * blockDim.x + threadIdx.x; at < rows * across;
         at += (offset)gridDim.x * blockDim.x) {
        const offset row = at / across;
        const int col = (at - row * across) * CHUNK;
        chunk values = {};
#pragma unroll
        for (int i = 0; i < CHUNK; i++)
            if (i < cols - col)
                values.at[i] = from[row * cols + col + i];
        reinterpret_cast<chunk *>(to)[at] = values;
    }
}

__global__ void __launch_bounds__(1024) pad_rows(const stored *a, const stored *b, stored *padded_a,
                                                 stored *padded_b, int m, int n, int k)
{
    let_next_step_start();
    const bool is_a = blockIdx.y == 0;
    const int rows = is_a ? m : B_NK ? n : k, cols = is_a || B_NK ? k : n;
    if (needs_padding(cols))
        pad_matrix(is_a ? a : b, is_a ? padded_a : padded_b, rows, cols);
}
