/* mma.cu - C = A * B, row-major, any M, N, K, on the tensor cores of sm_80 and later.
 * New since register.cu: a warp multiplies whole fragments with one instruction, and tiles reach
 * shared memory by asynchronous copies that run several steps ahead. Sums are always FP32. f32x3
 * splits each factor into two TF32 values, which an infinite one cannot be: it gives NaN.
 *   BM, BN   block tile        larger: less global traffic, fewer blocks to fill the SMs
 *   BK       K per step        larger: fewer barriers, more shared memory
 *   WM, WN   warp tile         larger: fewer reads of shared memory, more registers, fewer warps
 *   WARPS_K  warps along K     more: a small block tile keeps more warps busy
 *   STAGES   tiles held        more: longer latency is hidden, fewer blocks fit on an SM
 *   FILL     blocks an SM      where C has fewer tiles, K is split; the parts must then be added up
 * Launch: 32 * (BM / WM) * (BN / WN) * WARPS_K threads for each tile of C along x, and for each
 * `depth` values of K along y. pad_rows.cu and add_splits.cu have the steps before and after.
 * It takes the options of linear.cuh. */
#include "../common/overlap.cuh"
#include "mma/store.cuh"

constexpr int GROUP_ROWS = 8;

__device__ __forceinline__ place tile_corner(unsigned m, unsigned n)
{
    const unsigned down = (m + BM - 1) / BM, across = (n + BN - 1) / BN;
    /* Small tiles win only where L2 holds everything, and where one more division shows. */
    const place at = BM * BN < 64 * 64
                         ? place{(int)(blockIdx.x / across), (int)(blockIdx.x % across)}
                         : tile_in_order(blockIdx.x, down, across, GROUP_ROWS);
    return {at.row * BM, at.col * BN};
}

__device__ __forceinline__ int stage_after(int stage)
{
    return stage == (STAGES - 1) * STAGE_BYTES ? 0 : stage + STAGE_BYTES;
}

/* Multiplies `depth` values of K. The copies run past them, and then give zeros. */
__device__ __forceinline__ void multiply_tiles(sums &sum, seat own, feed from, int depth)
{
#pragma unroll
    for (int i = 0; i < STAGES - 1; i++)
        fill_stage(i * STAGE_BYTES, from);
    const reader at = start_reader(own);
    int current = 0, spare = (STAGES - 1) * STAGE_BYTES;
    wait_for_copies<STAGES - 2>();
    __syncthreads();

    fragments x[2];
    read_fragments(x[0], current, at, 0);
#pragma unroll 1
    for (int left = depth; left > 0; left -= BK) {
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            /* Changing stage before the last slice gives the reads that follow the barrier some
             * arithmetic to hide behind. */
            if (slice == SLICES - 1) {
                wait_for_copies<STAGES - 2>();
                __syncthreads();
                spare = current;
                current = stage_after(current);
            }
            read_fragments(x[(slice + 1) % 2], current, at, (slice + 1) % SLICES);
            if (slice < SLICES - 1)
                fill_stage(spare, from, slice, SLICES - 1);
            multiply_add(sum, x[slice % 2]);
        }
    }
    wait_for_copies<0>(); /* or late zeros would land on the sums */
}

__global__ void __launch_bounds__(THREADS, 1)
    matmul_mma(const stored *a, const stored *b, stored *c, int m, int n, int k,
               const stored *padded_a, const stored *padded_b, element *parts, int depth,
               const stored *bias)
{
    const place corner = tile_corner(m, n);
    const int first_k = blockIdx.y * depth, own_depth = min(depth, k - first_k);
    const feed from = {
        a_tile::start(needs_padding(k) ? padded_a : a, padded_length(k), {corner.row, first_k},
                      {m, first_k + own_depth}),
        B_NK ? b_tile::start(needs_padding(k) ? padded_b : b, padded_length(k),
                             {corner.col, first_k}, {n, first_k + own_depth})
             : b_tile::start(needs_padding(n) ? padded_b : b, padded_length(n),
                             {first_k, corner.col}, {first_k + own_depth, n}),
    };
    const column_bias own_bias = fetch_bias(bias, n, corner.col);
    const seat own = own_seat();
    sums sum = {};
    wait_for_previous_step();
    let_next_step_start();
    multiply_tiles(sum, own, from, own_depth);
    store_tile(sum, own, own_bias, c, parts, m, n, corner);
}
