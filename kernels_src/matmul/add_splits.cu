/* add_splits.cu - the second step of split-K. Where C has too few tiles to fill the GPU, K is cut
 * into `splits` parts, each of which leaves a whole M x N matrix of sums in scratch memory. They
 * are added in a fixed order, so a configuration always gives the same bits. The bias comes last.
 * Launch: any number of blocks of 512 threads. */
#include "../common/overlap.cuh"
#include "linear.cuh"

template <int Width>
__device__ __forceinline__ void add_splits_by(const element *parts, stored *c, offset cells, int n,
                                              int splits, const stored *bias)
{
#pragma unroll 1 /* unrolling it takes a 64-bit division */
    for (offset at = Width * ((offset)blockIdx.x * blockDim.x + threadIdx.x); at < cells;
         at += Width * (offset)gridDim.x * blockDim.x) {
        /* Asked for first, so that the trip to memory is over when the sums are done. */
        stored own_bias[Width];
#pragma unroll
        for (int i = 0, col = at % n; BIAS && i < Width; i++, col = col + 1 < n ? col + 1 : 0)
            own_bias[i] = bias[col];
        pack<Width> sum = {};
#pragma unroll 8
        for (int split = 0; split < splits; split++)
            sum = sum + load_pack<Width>(parts + split * cells + at);
#pragma unroll
        for (int i = 0; i < Width; i++)
            sum.at[i] = biased(sum.at[i], own_bias, i);
        reinterpret_cast<results<stored, Width> *>(c)[at / Width] = narrowed_to<stored>(sum);
    }
}

__global__ void __launch_bounds__(512)
    add_splits(const element *parts, stored *c, int m, int n, int splits, const stored *bias)
{
    const offset cells = (offset)m * n;
    wait_for_previous_step();
    /* Vectors pay only where there are enough of them for every thread. */
    if (cells % 4 == 0 && cells >= 2 * (offset)gridDim.x * blockDim.x)
        add_splits_by<4>(parts, c, cells, n, splits, bias);
    else
        add_splits_by<1>(parts, c, cells, n, splits, bias);
}
