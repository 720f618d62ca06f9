/* store_columns.cuh - how wgmma.cu stores a tile where a warp has 16 columns of each slab. A
 * warpgroup transposes a slab into boxes of BOX_ROWS rows, which go out through SLOTS slots of its
 * own. */
#ifndef MATMUL_HOPPER_STORE_COLUMNS_CUH
#define MATMUL_HOPPER_STORE_COLUMNS_CUH

#include "store.cuh"

constexpr int SLOT_BYTES = BOX_ROWS * 128, BOXES_DOWN = (BM + BOX_ROWS - 1) / BOX_ROWS;

/* This thread's first column of the tile. Its others are 8 on, and in the next slab. */
__device__ __forceinline__ int own_column(int warp)
{
    return first_slab(warp) * 64 + warp % 4 * 16 + threadIdx.x % 32 / 4;
}

__device__ __forceinline__ void fill_slot(int slot, const float *d, int warp)
{
    const unsigned lane = threadIdx.x % 32;
    const unsigned first = swizzled<128>(lane % 8 * 128 + warp % 4 * 32 + lane / 8 % 2 * 16);
#pragma unroll
    for (int row = 0; row < BOX_ROWS; row += 8, d += 4)
        asm volatile("stmatrix.sync.aligned.x2.trans.m8n8.shared.b16 [%0], {%1, %2};" ::"r"(
                         shared_address(slot) + first + row * 128),
                     "r"(narrowed(d[0], d[1])), "r"(narrowed(d[2], d[3]))
                     : "memory");
}

/* `stores` counts this warpgroup's boxes, which take the slots in turn. Where BOX_ROWS does not
 * divide BM, the last box repeats a few rows. */
__device__ __forceinline__ void store_tile(const slabs &d, const tensor_map &c_map, stored *c,
                                           int m, int n, place tile, int warp, unsigned &stores)
{
    const int group = warp / 4;
#pragma unroll
    for (int i = 0; i < SLABS * BOXES_DOWN; i++) {
        const int slab = i / BOXES_DOWN, row = min(i % BOXES_DOWN * BOX_ROWS, BM - BOX_ROWS);
        const int slot = RING_END + (group * SLOTS + stores++ % SLOTS) * SLOT_BYTES;
        const place corner = {tile.row + row, tile.col + (first_slab(warp) + slab) * 64};
        if (stores > SLOTS) {
            wait_for_stores<SLOTS - 1>();
            sync_threads(1 + group, 128);
        }
        fill_slot(slot, d[slab] + row / 2, warp);
        publish_shared_writes();
        sync_threads(1 + group, 128);
        if (needs_padding(n))
            empty_slot<BOX_ROWS, 128>(slot, c, m, n, corner);
        else if (warp % 4 == 0 && is_elected())
            store_box(c_map, corner.col, corner.row, shared_address(slot));
    }
}

/* One slice's sums, for add_splits. A warp's stores fill whole sectors, so they need no staging. */
__device__ __forceinline__ void store_part(const slabs &d, float *part, int m, int n, place tile,
                                           int warp)
{
    const int row = tile.row + threadIdx.x % 4 * 2, col = tile.col + own_column(warp);
    float *to = part + (offset)row * n + col;
#pragma unroll
    for (int i = 0; i < SUMS / 2; to += (offset)(i++ % 2 ? 7 : 1) * n)
#pragma unroll
        for (int j = 0; j < 2 * SLABS; j++) {
            const int down = i / 2 * 8 + i % 2, right = j / 2 * 64 + j % 2 * 8;
            if (down < m - row && right < n - col)
                to[right] = d[j / 2][i / 2 * 4 + j % 2 * 2 + i % 2];
        }
}

/* The bias of this thread's columns. It is read ahead of the products, which hide the wait. */
struct column_bias {
    stored at[SLABS][2];

    __device__ column_bias(const stored *bias, int n, place tile, int warp)
    {
#pragma unroll
        for (int i = 0; i < 2 * SLABS; i++)
            at[i / 2][i % 2] =
                bias[min(tile.col + own_column(warp) + i / 2 * 64 + i % 2 * 8, n - 1)];
    }

    __device__ void add_to(slabs &d) const
    {
#pragma unroll
        for (int i = 0; i < SLABS * SUMS; i++)
            d[i / SUMS][i % SUMS] += (float)at[i / SUMS][i / 2 % 2];
    }
};

#endif
