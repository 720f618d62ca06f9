/* tile_order.cuh - the order in which blocks take the tiles of C.
 * Row by row, the blocks that run together would read all of B. Going down a group of rows before
 * moving right makes their tiles a compact patch, whose parts of A and B stay in L2. */
#ifndef MATMUL_TILE_ORDER_CUH
#define MATMUL_TILE_ORDER_CUH

struct place {
    int row, col;
};

/* Tile number `index` of `down` x `across`, in units of tiles. */
__device__ __forceinline__ place tile_in_order(unsigned index, unsigned down, unsigned across,
                                               unsigned group_rows)
{
    const unsigned first_row = index / (group_rows * across) * group_rows;
    const unsigned rows = down - first_row < group_rows ? down - first_row : group_rows;
    const unsigned within = index - first_row * across;
    return {(int)(first_row + within % rows), (int)(within / rows)};
}

/* The first element of tile number `index`, where tiles are `rows` x `cols` and in groups of eight.
 */
__device__ __forceinline__ place tile_corner(unsigned index, int m, int n, int rows, int cols)
{
    const unsigned down = (m - 1u) / rows + 1, across = (n - 1u) / cols + 1;
    /* Whole groups need one division fewer, which a block would wait for before its first load. */
    if (down % 8 == 0)
        return {(int)(index / 8 / across * 8 + index % 8) * rows, (int)(index / 8 % across) * cols};
    const place tile = tile_in_order(index, down, across, 8);
    return {tile.row * rows, tile.col * cols};
}

#endif
