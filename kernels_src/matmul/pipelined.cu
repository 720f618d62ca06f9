/* pipelined.cu - C = A * B, row-major, any M, N, K.
 * New since register.cu: tiles go straight to a ring of stages in shared memory, several steps
 * ahead of their use, and K is shared out, so that a small C still gives every SM large patches.
 *   BM, BN  block tile      larger: less global traffic, fewer blocks to fill the SMs
 *   BK      K per step      larger: fewer barriers, more shared memory
 *   TM, TN  thread tile     larger: more reuse, fewer warps to hide latency
 *   STAGES  tiles in ring   more: longer latencies are hidden, fewer blocks fit on an SM
 *   SLICES  K among warps   more: more warps for one tile, more sums to add at its end
 *   FILL    blocks an SM    tiles that leave some of these idle are cut along K; not a macro
 * The spec derives LANES_N from the tiles.
 * Launch: SLICES * (BM / TM) * (BN / TN) threads for each share (see shares.cuh). */
#include "../common/overlap.cuh"
#include "async_copy.cuh"
#include "linear.cuh"
#include "patch.cuh"
#include "shares.cuh"

constexpr int SLICE_THREADS = (BM / TM) * (BN / TN), THREADS = SLICES * SLICE_THREADS;
constexpr int DEPTH = BK / SLICES; /* a slice's values of k in each step */

/* A is copied an element at a time, which transposes it. Left as it is and read along k, it would
 * put all of a thread's values for one k in one register bank, and stall the multiply-adds.
 * A warp takes a sector from each of four rows, and the padded pitch gives each lane a bank. */
constexpr int SECTOR = 8, A_PITCH = BM + 4;
constexpr int A_ROWS_APART = THREADS / SECTOR < BM ? THREADS / SECTOR : BM;
constexpr int A_ROWS = BM / A_ROWS_APART, A_COLS_APART = THREADS / A_ROWS_APART;

/* A thread's quads of B are in one column. Where B is stored as N x K, it is copied as A is. */
constexpr int B_ROWS_APART = THREADS / (BN / 4), B_PITCH = B_NK ? BN + 4 : BN;

/* A stage holds A's tile and then B's. In the end each slice's sums take the stages' place. */
constexpr int B_START = BK * A_PITCH, STAGE_BYTES = BYTES * (B_START + BK * B_PITCH);
constexpr int SUM_PITCH = BN + 4;

static_assert(BK % A_COLS_APART == 0 && BK % B_ROWS_APART == 0 && BN % (THREADS / SECTOR) == 0,
              "the threads must share each tile evenly");
static_assert(DEPTH % 2 == 0 && SLICES * DEPTH == BK, "a slice takes values of k in pairs");
static_assert(RUN_N == 4, "sums are stored in quads");
static_assert(STAGES >= 2, "one stage is filled while another is read");

/* A thread's next elements, and their byte offsets in a stage. Rows past the end of A repeat the
 * last, and columns past the end of B are zeros: both only feed sums that are never stored. */
struct cursor {
    const element *a[A_ROWS], *b;
    int b_columns; /* of C, from that of `b` on */
    int a_in, b_in;
};

__device__ __forceinline__ place first_of_a()
{
    const unsigned sector = threadIdx.x / SECTOR;
    return {(int)(sector % A_ROWS_APART),
            (int)(sector / A_ROWS_APART * SECTOR + threadIdx.x % SECTOR)};
}

/* Where rows do not start on a whole quad, B is copied an element at a time too. A thread's four
 * are then a quarter of the tile apart, so that a warp's copies are still contiguous. */
__device__ __forceinline__ place first_of_b(int n)
{
    const place first = first_quad(BN);
    return {first.row, n % 4 == 0 ? first.col : first.col / 4};
}

__device__ __forceinline__ cursor start_cursor(const element *a, const element *b, int m, int n,
                                               int k, place tile, offset first_k)
{
    const place in_a = first_of_a();
    const place in_b =
        B_NK ? place{(int)(threadIdx.x % SECTOR), (int)(threadIdx.x / SECTOR)} : first_of_b(n);
    cursor at;
#pragma unroll
    for (int i = 0; i < A_ROWS; i++) {
        const int row = min(tile.row + in_a.row + i * A_ROWS_APART, m - 1);
        at.a[i] = a + ((offset)row * k + first_k + in_a.col);
    }
    at.b = b + (B_NK ? ((offset)tile.col + in_b.col) * k + first_k + in_b.row
                     : (first_k + in_b.row) * n + tile.col + in_b.col);
    at.b_columns = n - tile.col - in_b.col;
    at.a_in = BYTES * (in_a.col * A_PITCH + in_a.row);
    at.b_in = BYTES * (B_START + in_b.row * B_PITCH + in_b.col);
    return at;
}

__device__ __forceinline__ void copy_a(cursor &at, int stage, int lead)
{
#pragma unroll
    for (int i = 0; i < A_ROWS; at.a[i++] += BK)
#pragma unroll
        for (int col = 0; col < BK; col += A_COLS_APART)
            copy_async<BYTES>(shared_at(stage + at.a_in) + col * A_PITCH + i * A_ROWS_APART,
                              at.a[i] + col, first_of_a().col + col < lead ? 0 : BYTES);
}

template <int Width>
__device__ __forceinline__ void copy_b(const cursor &at, int n, int stage, int lead)
{
    const element *from = at.b;
#pragma unroll
    for (int row = 0; row < BK; row += B_ROWS_APART, from += (offset)B_ROWS_APART * n)
#pragma unroll
        for (int col = 0; col < BN / Width; col += BN / 4) {
            const bool exists = col < at.b_columns && first_quad(BN).row + row >= lead;
            copy_async<Width * BYTES>(shared_at(stage + at.b_in) + row * BN + col, from + col,
                                      exists ? Width * BYTES : 0);
        }
}

__device__ __forceinline__ void copy_b_transposing(const cursor &at, int k, int stage, int lead)
{
    const element *from = at.b;
#pragma unroll
    for (int col = 0; col < BN; col += THREADS / SECTOR, from += (offset)(THREADS / SECTOR) * k)
#pragma unroll
        for (int row = 0; row < BK; row += SECTOR) {
            const bool exists = col < at.b_columns && (int)(threadIdx.x % SECTOR) + row >= lead;
            copy_async<BYTES>(shared_at(stage + at.b_in) + row * B_PITCH + col, from + row,
                              exists ? BYTES : 0);
        }
}

/* Starts to copy the next tiles, with zeros for their first `lead` values of k. */
__device__ __forceinline__ void fill_stage(cursor &at, int b_pitch, int stage, int lead)
{
    if (B_NK)
        copy_b_transposing(at, b_pitch, stage, lead);
    else if (b_pitch % 4 == 0)
        copy_b<4>(at, b_pitch, stage, lead);
    else
        copy_b<1>(at, b_pitch, stage, lead);
    at.b += B_NK ? BK : (offset)BK * b_pitch;
    copy_a(at, stage, lead);
}

/* Starts to fill all stages but the last. Every step has a group of copies, if only an empty one.
 */
__device__ __forceinline__ void start_ring(cursor &at, int b_pitch, share work)
{
#pragma unroll 1
    for (int step = 0; step < STAGES - 1; step++) {
        if (step < work.steps)
            fill_stage(at, b_pitch, step * STAGE_BYTES, step == 0 ? -work.first_k : 0);
        end_copy_group();
    }
}

/* Afterwards the next stage can be read, and the one before it can be filled. */
__device__ __forceinline__ void wait_for_stage()
{
    wait_for_copies<STAGES - 2>();
    __syncthreads();
}

__device__ __forceinline__ patch multiply_tiles(cursor at, int b_pitch, int steps, int slice,
                                                place corner)
{
    const int a_out = BYTES * (slice * DEPTH * A_PITCH + corner.row);
    const int b_out = BYTES * (B_START + slice * DEPTH * B_PITCH + corner.col);
    int reading = 0, filling = (STAGES - 1) * STAGE_BYTES;
    patch sum = {};
    operands x[2];
    wait_for_stage();
    x[0] = operands_at(shared_at(a_out), shared_at(b_out));
#pragma unroll 1
    for (int steps_left = steps; steps_left > 0; steps_left--) {
        /* Spread among the multiply-adds, the copies would upset their order, and so their reuse
         * of operands. */
        if (steps_left >= STAGES)
            fill_stage(at, b_pitch, filling, 0);
        end_copy_group();
#pragma unroll
        for (int i = 0; i < DEPTH; i++) {
            /* Changing stage before the last product gives the reads that follow the barrier some
             * arithmetic to hide behind. After the last step, nothing uses what they find. */
            if (i == DEPTH - 1) {
                wait_for_stage();
                filling = reading;
                reading = reading == (STAGES - 1) * STAGE_BYTES ? 0 : reading + STAGE_BYTES;
            }
            const int next = (i + 1) % DEPTH;
            x[next % 2] = operands_at(shared_at(reading + a_out) + next * A_PITCH,
                                      shared_at(reading + b_out) + next * B_PITCH);
            multiply_add(sum, x[i % 2]);
        }
    }
    return sum;
}

/* A vector store wants consecutive registers, and even and odd ones are in different banks. With
 * its neighbours swapped, no sum is in the bank of its operand from B, which would be a stall. */
__device__ __forceinline__ quad swapped(quad q)
{
    return {{q.at[1], q.at[0], q.at[3], q.at[2]}};
}

__device__ __forceinline__ void share_sums(const patch &sum, int slice, place corner)
{
    element *const to = shared_at(BYTES * ((slice * BM + corner.row) * SUM_PITCH + corner.col));
    __syncthreads();
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j += RUN_N)
            store_pack(to + patch_row(i) * SUM_PITCH + patch_col(j), 0,
                       swapped(sum.rows[i][j / RUN_N]));
    __syncthreads();
}

/* Adds up the slices, always in one order, and undoes the swap. */
template <int Width> __device__ __forceinline__ pack<Width> total_at(int row, int col)
{
    const element *const from = shared_at(BYTES * (row * SUM_PITCH + (Width == 1 ? col ^ 1 : col)));
    pack<Width> total = load_pack<Width>(from);
#pragma unroll
    for (int slice = 1; slice < SLICES; slice++)
        total = total + load_pack<Width>(from + slice * BM * SUM_PITCH);
    if constexpr (Width == 1)
        return total;
    else
        return swapped(total);
}

/* Stores `rows` x `cols` elements, which the threads share as they do B's tile. `bias` is that of
 * the first column, or null. */
template <int Width>
__device__ __forceinline__ void store_tile(destination out, int rows, int cols, const element *bias)
{
    const place first = first_of_b(out.pitch);
    pack<Width> added[4 / Width] = {};
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const int col = first.col + (Width == 1 ? i * BN / 4 : i);
        if (BIAS && bias && col < cols)
            added[i / Width].at[i % Width] = bias[col];
    }
    element *to = out.corner + (offset)first.row * out.pitch + first.col;
#pragma unroll 2
    for (int row = first.row; row < rows;
         row += B_ROWS_APART, to += (offset)B_ROWS_APART * out.pitch)
#pragma unroll
        for (int col = 0; col < BN / Width; col += BN / 4) {
            const pack<Width> total = total_at<Width>(row, first.col + col);
            if (first.col + col < cols)
                store_pack(to, col, BIAS ? total + added[col / (BN / 4)] : total);
        }
}

__global__ void __launch_bounds__(THREADS, 1)
    matmul_pipelined(const element *a, const element *b, element *c, int m, int n, int k,
                     int whole_tiles, int b_pitch, int splits, const element *padded_b,
                     element *parts, int last_steps, const element *bias)
{
    const share work = share_of(m, n, k, whole_tiles, splits, last_steps);
    const place tile = work.tile;
    cursor at =
        B_NK ? start_cursor(a, b, m, n, k, tile, work.first_k)
             : start_cursor(a, b_pitch == n ? b : padded_b, m, b_pitch, k, tile, work.first_k);
    /* Short steps of 8 x 8 patches need just over 128 registers, where ptxas puts many sums in the
     * banks of their operands. Keeping a few more values through the loop avoids that. */
    constexpr bool OUT_FIRST = TM * TN == 64 && DEPTH == 8 && SLICES > 1;
    destination out = {};
    if (OUT_FIRST)
        out = destination_of(c, n, tile, parts, whole_tiles);
    if (!B_NK && b_pitch != n) /* only pad_b comes before this step */
        wait_for_previous_step();
    start_ring(at, b_pitch, work);

    const int slice = SLICES > 1 ? threadIdx.x / SLICE_THREADS : 0;
    const place corner = patch_corner(threadIdx.x % SLICE_THREADS);
    const patch sum = multiply_tiles(at, b_pitch, work.steps, slice, corner);
    /* If larger patches left them no registers, add_parts' blocks would crowd on the idle SMs. */
    if (THREADS * TM * TN <= 16384)
        let_next_step_start();
    share_sums(sum, slice, corner);

    if (!OUT_FIRST)
        out = destination_of(c, n, tile, parts, whole_tiles);
    const element *const tile_bias = BIAS && !is_part(whole_tiles) ? bias + tile.col : nullptr;
    if (out.pitch % 4 == 0)
        store_tile<4>(out, min(m - tile.row, BM), n - tile.col, tile_bias);
    else
        store_tile<1>(out, min(m - tile.row, BM), n - tile.col, tile_bias);
}
