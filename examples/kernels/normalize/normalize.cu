/* normalize.cu - y = x / max|x| in one launch: all blocks wait at a barrier for the maximum.
 *   THREADS  threads a block
 *   BLOCKS   blocks an SM     more: more loads in flight, but a slower barrier; all must be
 * resident UNROLL   loads a step     larger: more loads in flight, more registers */
#include <cooperative_groups.h>

/* `largest` starts as 0. Floats that are not negative order as their bits do. */
__global__ void normalize(const float *x, float *y, unsigned *largest, long long n)
{
    const long long first = blockIdx.x * THREADS + threadIdx.x, stride = gridDim.x * THREADS;
    float own = 0;
#pragma unroll UNROLL
    for (long long i = first; i < n; i += stride)
        own = fmaxf(own, fabsf(x[i]));
    for (int lanes = 16; lanes > 0; lanes /= 2)
        own = fmaxf(own, __shfl_down_sync(~0U, own, lanes));
    if (threadIdx.x % 32 == 0)
        atomicMax(largest, __float_as_uint(own));

    cooperative_groups::this_grid().sync();

    const float scale = 1 / __uint_as_float(*largest);
#pragma unroll UNROLL
    for (long long i = first; i < n; i += stride)
        y[i] = scale * x[i];
}
