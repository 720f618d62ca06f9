/* add_parts.cu - the last step where tiles were cut along K (see shares.cuh). The parts are added
 * in a fixed order, so a configuration always gives the same bits. The bias comes last.
 * Launch: the tail's tiles along x, and along y as many blocks as cover one, with a thread for each
 * four elements of a row. */
#include "../common/overlap.cuh"
#include "linear.cuh"
#include "tile_order.cuh"

__global__ void __launch_bounds__(256) add_parts(const element *parts, element *c, int m, int n,
                                                 int whole_tiles, int splits, const element *bias)
{
    const int rows = gridDim.y * blockDim.y, cols = 4 * blockDim.x;
    const int row = blockIdx.y * blockDim.y + threadIdx.y, col = 4 * threadIdx.x;
    const place tile = tile_corner(whole_tiles + blockIdx.x, m, n, rows, cols);
    wait_for_previous_step();
    if (row >= m - tile.row || col >= n - tile.col)
        return;

    const element *from = parts + ((blockIdx.x * rows + row) * cols + col);
    pack<4> sum = {};
#pragma unroll 8
    for (int part = 0; part < splits; part++, from += gridDim.x * rows * cols)
        sum = sum + load_pack<4>(from);
    element *const to = c + (offset)(tile.row + row) * n + tile.col + col;
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (col + i < n - tile.col)
            to[i] = biased(sum.at[i], bias, tile.col + col + i);
}
