/* register.cu - C = A * B, row-major, any M, N, K.
 * New since tiled.cu: a thread keeps a TM x TN patch of C in registers, so TM + TN values read
 * from shared memory feed TM * TN multiply-adds. Every read is issued ahead of its use: the next
 * tiles travel from global memory, and the next values from shared memory, during the arithmetic.
 *   BM, BN     block tile     larger: less global traffic, fewer blocks to fill the SMs
 *   BK         K per step     larger: fewer barriers, more shared memory and registers
 *   TM, TN     thread tile    larger: more reuse, fewer warps to hide latency
 *   LANES_N    warp shape     a warp is 32 / LANES_N threads high and LANES_N wide
 *   REGISTERS  cap a thread   lower: more blocks on an SM, until registers spill
 * Launch: (BM / TM) * (BN / TN) threads for each share (see shares.cuh), with two stages of shared
 * memory. The PLAIN tile has a block for each tile of C instead (see grid.cuh). */
#include "../common/grid.cuh"
#include "patch.cuh"
#include "shares.cuh"

constexpr int THREADS = (BM / TM) * (BN / TN);
constexpr int MIN_BLOCKS = THREADS * REGISTERS < 65536 ? 65536 / (THREADS * REGISTERS) : 1;

/* The fastest tile for large products is never cut, and reads B as it is. Any value more in its
 * loop changes how ptxas orders it, which costs 1% on an H100. register.lua must agree. */
constexpr bool PLAIN = BM == 128 && BN == 256 && BK == 8;

/* A thread's quads are in one column of a tile. */
constexpr int A_QUADS = BM * BK / 4 / THREADS, A_ROWS_APART = THREADS / (BK / 4);
constexpr int B_QUADS = BK * BN / 4 / THREADS, B_ROWS_APART = THREADS / (BN / 4);

/* A stage holds A's tile, transposed, and then B's. Padding after every fourth line of A sends
 * the quads that a warp takes from one row of A to different banks. */
constexpr int A_PADDING = BK < 32 ? 128 / BK : 4;
constexpr int B_START = BK * BM + BK / 4 * A_PADDING;
constexpr int STAGE_BYTES = BYTES * (B_START + BK * BN);

static_assert(A_QUADS * A_ROWS_APART == BM && B_QUADS * B_ROWS_APART == BK,
              "the threads must share each tile evenly");
static_assert(BK % 4 == 0, "a step must hold whole quads");

/* A thread's last quads of A and its next of B. Rows past the end of A repeat the last one, and
 * columns past the end of B hold anything: both only feed elements of C that are never stored. */
struct cursor {
    const element *a[A_QUADS], *b;
    int b_columns; /* from `b` to the end of its row */
};

/* Where a thread writes its quads in one stage of shared memory, and where it reads operands,
 * in bytes. */
struct stage {
    int a_in, b_in, a_out, b_out;
};

struct quads {
    quad a[A_QUADS], b[B_QUADS];
};

__device__ __forceinline__ int a_line(int k)
{
    return k * BM + k / 4 * A_PADDING;
}

/* Loads elements `first` to `end` - 1 of a quad at any address, and leaves the others alone. */
__device__ __forceinline__ void load_part(quad &to, const element *from, int first, int end)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (first <= i && i < end)
            to.at[i] = from[i];
}

__device__ __forceinline__ cursor start_cursor(const element *a, const element *b, int m, int n,
                                               int k, place tile, int first_k)
{
    const place in_a = first_quad(BK), in_b = first_quad(BN);
    const int col = tile.col + in_b.col < n ? tile.col + in_b.col : 0;
    cursor at;
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        const int row = min(tile.row + in_a.row + i * A_ROWS_APART, m - 1);
        at.a[i] = a + (offset)row * k + first_k + in_a.col;
    }
    at.b = b + ((offset)first_k + in_b.row) * n + col;
    at.b_columns = n - col;
    return at;
}

/* The first tiles, with zeros for their first `lead` values of k, which do not exist. */
__device__ __forceinline__ quads fetch_first(cursor &at, int n, int lead)
{
    quads first = {};
#pragma unroll
    for (int i = 0; i < A_QUADS; i++)
        load_part(first.a[i], at.a[i], lead - first_quad(BK).col, 4);
#pragma unroll
    for (int i = 0; i < B_QUADS; i++, at.b += (offset)B_ROWS_APART * n)
        if (first_quad(BN).row + i * B_ROWS_APART >= lead)
            load_part(first.b[i], at.b, 0, at.b_columns);
    return first;
}

/* The tiles that follow those fetched last. */
template <bool Aligned> __device__ __forceinline__ void fetch_next(quads &next, cursor &at, int n)
{
#pragma unroll
    for (int i = 0; i < A_QUADS; i++) {
        at.a[i] += BK;
        if (Aligned)
            next.a[i] = load_pack<4>(at.a[i]);
        else
            load_part(next.a[i], at.a[i], 0, 4);
    }
#pragma unroll
    for (int i = 0; i < B_QUADS; i++, at.b += (offset)B_ROWS_APART * n) {
        if (Aligned)
            next.b[i] = load_pack<4>(at.b);
        else
            load_part(next.b[i], at.b, 0, at.b_columns);
    }
}

__device__ __forceinline__ stage first_stage(place corner)
{
    const place in_a = first_quad(BK);
    return {BYTES * (a_line(in_a.col) + in_a.row), BYTES * (B_START + 4 * (int)threadIdx.x),
            BYTES * corner.row, BYTES * (B_START + corner.col)};
}

__device__ __forceinline__ stage moved(stage from, int by)
{
    return {from.a_in + by, from.b_in + by, from.a_out + by, from.b_out + by};
}

__device__ __forceinline__ void fill_stage(stage to, const quads &next)
{
#pragma unroll
    for (int i = 0; i < A_QUADS; i++)
#pragma unroll
        for (int j = 0; j < 4; j++)
            shared_at(to.a_in)[j * BM + i * A_ROWS_APART] = next.a[i].at[j];
#pragma unroll
    for (int i = 0; i < B_QUADS; i++)
        store_pack(shared_at(to.b_in), i * B_ROWS_APART * BN, next.b[i]);
}

__device__ __forceinline__ void read_operands(operands &x, stage from, int k)
{
    x = operands_at(shared_at(from.a_out) + a_line(k), shared_at(from.b_out) + k * BN);
}

/* A vector store wants consecutive registers, which would put each sum in the register bank of its
 * operand from B and stall the multiply-adds. Adding zero makes a copy that the compiler cannot
 * remove (it turns -0 into 0), and so leaves it free to place the sums. */
__device__ __forceinline__ pack<RUN_N> detached(pack<RUN_N> sums)
{
    return sums + pack<RUN_N>{};
}

/* Stores `value` if `col` < `cols`. As branches, a patch's many tests are slow to compile. */
__device__ __forceinline__ void store_if_inside(element *to, element value, int col, int cols)
{
#if __CUDA_ARCH__ && !INTEGER
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p st.global.f32 [%0], %1; }" ::"l"(to),
                 "f"(value), "r"(col), "r"(cols));
#else
    if (col < cols)
        *to = value;
#endif
}

/* Stores as much of the patch as lies in the `rows` x `cols` elements from `to`. */
template <bool Aligned>
__device__ __forceinline__ void store_patch(element *to, int pitch, int rows, int cols,
                                            const patch &sum)
{
#pragma unroll
    for (int i = 0; i < TM; i++) {
        const int row = patch_row(i);
        element *line = to + (offset)row * pitch;
#pragma unroll
        for (int j = 0; j < TN; j += Aligned ? RUN_N : 1) {
            const int col = patch_col(j);
            if (!Aligned)
                store_if_inside(line + col, sum.rows[i][j / RUN_N].at[j % RUN_N], col,
                                row < rows ? cols : 0);
            else if (row < rows && col < cols)
                store_pack(line, col, detached(sum.rows[i][j / RUN_N]));
        }
    }
}

__device__ __forceinline__ share plain_share(int k)
{
    return {{(int)tile_y() * BM, (int)tile_x() * BN}, -((BK - k % BK) % BK), (k - 1) / BK + 1};
}

__global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    matmul_register(const element *__restrict__ a, const element *__restrict__ b,
                    element *__restrict__ c, int m, int n, int k, int whole_tiles, int b_pitch,
                    int splits, const element *__restrict__ padded_b, element *__restrict__ parts,
                    int last_steps)
{
    if (PLAIN && tile_y() * BM >= m)
        return;
    if (PLAIN)
        b_pitch = n;
    const share work = PLAIN ? plain_share(k) : share_of(m, n, k, whole_tiles, splits, last_steps);
    const place tile = work.tile, corner = patch_corner(threadIdx.x);
    cursor at = start_cursor(a, b_pitch == n ? b : padded_b, m, b_pitch, k, tile, work.first_k);
    quads next = fetch_first(at, b_pitch, -work.first_k);
    stage current = first_stage(corner);
    fill_stage(current, next);
    __syncthreads();

    patch sum = {};
    operands x[2];
    read_operands(x[0], current, 0);
    int to_other_stage = STAGE_BYTES;
#pragma unroll 1
    for (int steps_left = PLAIN ? (k - 1) / BK : work.steps - 1; steps_left >= 0; steps_left--) {
        if (steps_left > 0) {
            /* Vector loads need every row of A and B to start on a whole quad. */
            if ((b_pitch | k) % 4 == 0)
                fetch_next<true>(next, at, b_pitch);
            else
                fetch_next<false>(next, at, b_pitch);
        }
#pragma unroll
        for (int i = 0; i < BK; i++) {
            /* Changing stage before the last product gives the reads that follow the barrier some
             * arithmetic to hide behind. The last step stages stale values that nothing uses. */
            if (i == BK - 1) {
                current = moved(current, to_other_stage);
                to_other_stage = -to_other_stage;
                fill_stage(current, next);
                __syncthreads();
            }
            read_operands(x[(i + 1) % 2], current, (i + 1) % BK);
            multiply_add<true>(sum, x[i % 2]);
        }
    }

    const destination out =
        PLAIN ? in_c(c, n, tile) : destination_of(c, n, tile, parts, whole_tiles);
    element *const to = out.corner + (offset)corner.row * out.pitch + corner.col;
    const int rows = m - tile.row - corner.row, cols = n - tile.col - corner.col;
    if (out.pitch % RUN_N == 0)
        store_patch<true>(to, out.pitch, rows, cols, sum);
    else
        store_patch<false>(to, out.pitch, rows, cols, sum);
}
