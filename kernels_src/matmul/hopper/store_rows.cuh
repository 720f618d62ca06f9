/* store_rows.cuh - how wgmma.cu stores a tile where a warp has 16 of its rows. Each warp sends them
 * out box by box, through SLOTS slots of its own. */
#ifndef MATMUL_HOPPER_STORE_ROWS_CUH
#define MATMUL_HOPPER_STORE_ROWS_CUH

#include "store.cuh"

constexpr int SLOT_BYTES = 16 * BOX_ROW_BYTES;

/* Lays one box of a warp's sums out in a slot, as TMA wants it. */
__device__ __forceinline__ void fill_slot(int slot, const float *d)
{
    const unsigned lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < BOX_COLS / 16; i++, d += 8) {
        const unsigned at = lane % 16 * BOX_ROW_BYTES + lane / 16 * 16 + 32 * i;
        asm volatile("stmatrix.sync.aligned.x4.m8n8.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                         shared_address(slot) + swizzled<BOX_ROW_BYTES>(at)),
                     "r"(narrowed(d[0], d[1])), "r"(narrowed(d[2], d[3])),
                     "r"(narrowed(d[4], d[5])), "r"(narrowed(d[6], d[7]))
                     : "memory");
    }
}

/* `stores` counts this warp's boxes, which take the slots in turn. */
__device__ __forceinline__ void store_tile(const slabs &d, const tensor_map &c_map, stored *c,
                                           int m, int n, place corner, int warp, unsigned &stores)
{
    corner.row += 16 * warp;
#pragma unroll
    for (int box = 0; box < BOXES; box++, corner.col += BOX_COLS) {
        const int slot = RING_END + (warp * SLOTS + stores++ % SLOTS) * SLOT_BYTES;
        wait_for_stores<SLOTS - 1>();
        __syncwarp();
        fill_slot(slot, d[0] + box * BOX_COLS / 2);
        publish_shared_writes();
        __syncwarp();
        if (needs_padding(n))
            empty_slot<16, 32>(slot, c, m, n, corner);
        else if (is_elected())
            store_box(c_map, corner.col, corner.row, shared_address(slot));
    }
}

/* One slice's sums, for add_splits. */
__device__ __forceinline__ void store_part(const slabs &d, float *part, int m, int n, place tile,
                                           int warp)
{
    const int lane = threadIdx.x % 32, row = tile.row + 16 * warp + lane / 4,
              col = tile.col + lane % 4 * 2;
    float *const upper = part + (offset)row * n + col, *const lower = upper + (offset)8 * n;
#pragma unroll
    for (int i = 0; i < SUMS; i += 2) {
        const int down = i / 2 % 2 * 8, right = i / 4 * 8;
        float *const to = (down ? lower : upper) + right;
        const bool inside = row + down < m && col + right < n;
        if (inside && n % 2 == 0)
            *reinterpret_cast<float2 *>(to) = {d[0][i], d[0][i + 1]};
        if (inside && n % 2 != 0)
            to[0] = d[0][i];
        if (inside && n % 2 != 0 && col + right + 1 < n)
            to[1] = d[0][i + 1];
    }
}

#endif
