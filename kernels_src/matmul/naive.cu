/* naive.cu - C = A * B, row-major, any M, N, K, with one thread for each element of C.
 *   BX, BY        block shape   squarer: more of A and B is shared through the L1 cache
 *   ROWS_ALONG_X  thread order  0: a warp runs along a row of C, so its reads of B coalesce
 *                               1: a warp runs down a column, and reads many rows of A at once
 * Launch: BX x BY threads for each tile of C. */
#include "../common/grid.cuh"
#include "linear.cuh"

constexpr int THREADS = BX * BY;

__global__ void __launch_bounds__(THREADS)
    matmul_naive(const stored *__restrict__ a, const stored *__restrict__ b,
#if BIAS
                 const stored *__restrict__ bias,
#endif
                 stored *__restrict__ c, int m, int n, int k)
{
    const offset x = tile_x() * BX + threadIdx.x;
    const offset y = tile_y() * BY + threadIdx.y;
    const offset row = ROWS_ALONG_X ? x : y;
    const offset col = ROWS_ALONG_X ? y : x;
    if (row >= m || col >= n)
        return;

    element sum = 0;
    for (int i = 0; i < k; i++)
        sum += (element)a[row * k + i] * (element)b[B_NK ? col * k + i : (offset)i * n + col];
#if BIAS
    sum = biased(sum, bias, col);
#endif
    c[row * n + col] = (stored)sum;
}
