/* jobs.cuh - which tiles a block multiplies, and with which other blocks.
 * A cluster's blocks take neighbouring tiles, down C along x and across it along y. Its shape is
 * known only from the launch, so all shapes share a compile. Blocks along z take slices of K. */
#ifndef MATMUL_HOPPER_JOBS_CUH
#define MATMUL_HOPPER_JOBS_CUH

#include "../tile_order.cuh"

/* A side of the cluster, which is 1, 2 or 4 blocks long, and this block's place along it. */
struct side {
    unsigned length, own;

    __device__ unsigned divide(unsigned count) const
    {
        return count >> length / 2;
    }
    __device__ unsigned divide_up(unsigned count) const
    {
        return divide(count + length - 1);
    }
};

__device__ __forceinline__ side cluster_down()
{
    return {__clusterDim().x, blockIdx.x & __clusterDim().x - 1};
}

__device__ __forceinline__ side cluster_across()
{
    return {__clusterDim().y, blockIdx.y & __clusterDim().y - 1};
}

__device__ __forceinline__ unsigned rank_of(unsigned down, unsigned across)
{
    return down + cluster_down().length * across;
}

/* Whether K is split, so that a block leaves only a part for add_splits. */
__device__ __forceinline__ bool leaves_parts()
{
    return gridDim.z > 1;
}

/* The product's size, and what the spec has worked out: a division would delay the first load. */
struct schedule {
    int m, n, k;
    /* Unless it is 0, the grid is one row of clusters that take so many patches of tiles in turn.
     * Otherwise the grid has a block for each tile. */
    unsigned patches;
    unsigned least_steps; /* of a slice */
};

/* Steps along K. */
struct slice {
    unsigned first, steps;
};

__device__ __forceinline__ slice own_slice(const schedule &s, unsigned k_per_step)
{
    const unsigned longer = (s.k - 1u) / k_per_step + 1 - s.least_steps * gridDim.z;
    return {blockIdx.z * s.least_steps + min(blockIdx.z, longer),
            s.least_steps + (blockIdx.z < longer)};
}

/* This block's tile in a patch. A last patch may reach outside C, where loads give zeros. */
__device__ __forceinline__ place tile_in_patch(const schedule &s, unsigned patch)
{
    const side rows = cluster_down(), cols = cluster_across();
    const unsigned group_rows = BM * rows.length > 128 ? 8 : 16; /* those under way form a square */
    const place at = tile_in_order(patch, rows.divide_up((s.m - 1u) / BM + 1),
                                   cols.divide_up((s.n - 1u) / BN + 1), group_rows);
    return {(int)((at.row * rows.length + rows.own) * BM),
            (int)((at.col * cols.length + cols.own) * BN)};
}

__device__ __forceinline__ place first_tile(const schedule &s)
{
    return s.patches ? tile_in_patch(s, cluster_down().divide(blockIdx.x))
                     : place{(int)(blockIdx.x * BM), (int)(blockIdx.y * BN)};
}

/* Calls work(tile) for each of this block's, starting with `tile`, which is first_tile's. */
template <typename Work>
__device__ __forceinline__ void for_each_tile(const schedule &s, place tile, Work work)
{
#pragma unroll 1
    for (unsigned patch = cluster_down().divide(blockIdx.x);; tile = tile_in_patch(s, patch)) {
        work(tile);
        patch += cluster_down().divide(gridDim.x);
        if (patch >= s.patches)
            return;
    }
}

#endif
