/* store.cuh - what wgmma.cu's two ways to store a tile have in common. */
#ifndef MATMUL_HOPPER_STORE_CUH
#define MATMUL_HOPPER_STORE_CUH

#include "../pad_rows.cuh"
#include "pipeline.cuh"
#include "wgmma.cuh"

/* A consumer makes one product of 64 rows for each slab. */
constexpr int SLABS = (SWAPPED ? BN : BM) / 64 / TEAM, CONSUMER_THREADS = 128 * CONSUMERS;
typedef sums slabs[SLABS];

/* The first of a warp's slabs in the tile. */
__device__ __forceinline__ int first_slab(int warp)
{
    return ALTERNATE ? 0 : warp / 4 * SLABS;
}

__device__ __forceinline__ unsigned narrowed(float low, float high)
{
#if BF16
    const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
#else
    const __half2 pair = __floats2half2_rn(low, high);
#endif
    return reinterpret_cast<const unsigned &>(pair);
}

/* What TMA would do, for rows of C that it cannot write. `Threads` threads share the box. */
template <int Rows, int Threads>
__device__ __noinline__ void empty_slot(int slot, stored *c, int m, int n, place corner)
{
    const int rows = min(Rows, m - corner.row);
#pragma unroll 4
    for (int i = threadIdx.x % Threads; i < rows * BOX_COLS; i += Threads) {
        const int row = corner.row + i / BOX_COLS, col = corner.col + i % BOX_COLS;
        const unsigned char *from = shared_memory + slot + swizzled<BOX_ROW_BYTES>(2 * i);
        if (col < n)
            c[(offset)row * n + col] = *reinterpret_cast<const stored *>(from);
    }
}

#endif
