/* shares.cuh - how the blocks of `register` and `pipelined` share out the product.
 * The first `whole_tiles` blocks take a tile of C each. The other tiles, the tail, would leave SMs
 * idle, so each is cut along K into `splits` parts, whose sums add_parts.cu adds up. Blocks start
 * in order: all of the tail's first parts, then its second, and so on. The last part may be short,
 * so that several in turn fill the room that the long ones leave. shares.lua plans the cut. */
#ifndef MATMUL_SHARES_CUH
#define MATMUL_SHARES_CUH

#include "../common/element.cuh"
#include "tile_order.cuh"

/* A block's tile of C, and its steps along K. The step that K does not fill comes first and begins
 * before k = 0, which keeps checks on k out of the loop. */
struct share {
    place tile;
    int first_k, steps;
};

/* Where a tile's sums go. */
struct destination {
    element *corner;
    int pitch;
};

__device__ __forceinline__ bool is_part(int whole_tiles)
{
    return blockIdx.x >= (unsigned)whole_tiles;
}

__device__ __forceinline__ share share_of(int m, int n, int k, int whole_tiles, int splits,
                                          int last_steps)
{
    const unsigned all_steps = (k - 1u) / BK + 1, lead = all_steps * BK - k;
    unsigned index = blockIdx.x, before = 0, steps = all_steps;
    if (is_part(whole_tiles)) {
        const unsigned tail = (gridDim.x - whole_tiles) / splits;
        const unsigned part = (index - whole_tiles) / tail, others = splits - 1;
        const unsigned each = (all_steps - last_steps) / others;
        const unsigned longer = (all_steps - last_steps) % others;
        index -= part * tail;
        before = part * each + (part < longer ? part : longer);
        steps = part == others ? last_steps : each + (part < longer);
    }
    return {tile_corner(index, m, n, BM, BN), (int)(before * BK - lead), (int)steps};
}

__device__ __forceinline__ destination in_c(element *c, int n, place tile)
{
    return {c + (offset)tile.row * n + tile.col, n};
}

/* Each part has a whole BM x BN tile of `parts` to itself. */
__device__ __forceinline__ destination destination_of(element *c, int n, place tile, element *parts,
                                                      int whole_tiles)
{
    if (is_part(whole_tiles))
        return {parts + (offset)(blockIdx.x - whole_tiles) * (BM * BN), BN};
    return in_c(c, n, tile);
}

#endif
