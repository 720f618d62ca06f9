/* store.cuh - writes out a block's sums. They pass through the shared memory that the stages
 * had, where those of the WARPS_K groups meet and from where whole rows can be stored. */
#ifndef MATMUL_MMA_STORE_CUH
#define MATMUL_MMA_STORE_CUH

#include "product.cuh"

/* The extra floats send the rows that a warp writes together to different banks. */
constexpr int SUM_PITCH = BN + 8;
constexpr int BAND_BYTES = WARPS_K * BAND * SUM_PITCH * sizeof(element);

/* A pass takes the whole tile where that fits, and else one band. */
constexpr int PASS_BANDS = PATCHES_M * BAND_BYTES <= STAGES * STAGE_BYTES ? PATCHES_M : 1;
constexpr int PASS_ROWS = PASS_BANDS * BAND;
static_assert(BAND_BYTES <= STAGES * STAGE_BYTES, "a band of sums must fit where the stages were");

constexpr int GROUP_PITCH = PASS_ROWS * SUM_PITCH;

__device__ __forceinline__ element *shared_sums(int row, int col)
{
    return reinterpret_cast<element *>(shared_memory) + row * SUM_PITCH + col;
}

__device__ __forceinline__ void share_patch(element *to, const float (&sum)[2][4])
{
#pragma unroll
    for (int half = 0; half < 2; half++) {
        store_pack<2>(to, 8 * half, {sum[half][0], sum[half][1]});
        store_pack<2>(to, 8 * half + 8 * SUM_PITCH, {sum[half][2], sum[half][3]});
    }
}

__device__ __forceinline__ void share_sums(const sums &sum, seat own, int pass)
{
    element *const to =
        shared_sums(own.group * PASS_ROWS + own.row + own.lane / 4, own.col + own.lane % 4 * 2);
#pragma unroll
    for (int i = 0; i < PATCHES_M; i++)
        if (i / PASS_BANDS == pass)
#pragma unroll
            for (int j = 0; j < PATCHES_N; j++)
                share_patch(to + i % PASS_BANDS * BAND * SUM_PITCH + j * PATCH, sum.at[i][j]);
}

/* A thread stores the same four columns of every row or, where rows are not aligned, one. */
__device__ __forceinline__ bool stores_fours(int n)
{
    return n % 4 == 0;
}

template <int Width> __device__ __forceinline__ int first_column()
{
    return threadIdx.x % (BN / Width) * Width;
}

struct column_bias {
    stored at[4];
};

/* The bias of those columns, or zeros where add_splits adds it. Fetching it before the product
 * hides the trip to memory. */
__device__ __forceinline__ column_bias fetch_bias(const stored *bias, int n, int tile_col)
{
    const int col = stores_fours(n) ? first_column<4>() : first_column<1>();
    column_bias own = {};
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (BIAS && gridDim.y == 1 && col + i < n - tile_col)
            own.at[i] = bias[tile_col + col + i];
    return own;
}

/* Stores as much of a pass as lies in the `rows` x `cols` elements from `to`. */
template <int Width, typename Result>
__device__ __forceinline__ void store_pass(Result *to, unsigned pitch, int rows, int cols,
                                           const column_bias &bias)
{
    constexpr int ACROSS = BN / Width, ROWS_APART = THREADS / ACROSS;
    static_assert(ROWS_APART * ACROSS == THREADS, "each thread must keep to its columns");
    const int first_row = threadIdx.x / ACROSS, col = first_column<Width>();
    if (first_row >= PASS_ROWS || col >= cols)
        return;
    const element *from = shared_sums(first_row, col);
    auto *next =
        reinterpret_cast<results<Result, Width> *>(to + col) + (offset)first_row * (pitch / Width);
#pragma unroll Width
    for (int row = 0; row < PASS_ROWS; row += ROWS_APART) {
        pack<Width> sum = load_pack<Width>(from);
#pragma unroll
        for (int group = 1; group < WARPS_K; group++)
            sum = sum + load_pack<Width>(from + group * GROUP_PITCH);
#pragma unroll
        for (int i = 0; i < Width; i++)
            sum.at[i] = biased(sum.at[i], bias.at, i);
        const auto narrowed = narrowed_to<Result>(sum);
        if (row < rows - first_row)
            *next = narrowed;
        from += ROWS_APART * SUM_PITCH;
        next += (offset)ROWS_APART * (pitch / Width);
    }
}

template <typename Result>
__device__ __forceinline__ void store_rows(Result *to, int pitch, int rows, int cols,
                                           const column_bias &bias)
{
    if (stores_fours(pitch))
        store_pass<4>(to, pitch, rows, cols, bias);
    else
        store_pass<1>(to, pitch, rows, cols, bias);
}

/* Stores the tile at `corner` in C or, where K is split, in this block's part. */
__device__ __forceinline__ void store_tile(const sums &sum, seat own, const column_bias &bias,
                                           stored *c, element *parts, int m, int n, place corner)
{
#pragma unroll 1
    for (int pass = 0; pass < PATCHES_M / PASS_BANDS; pass++) {
        __syncthreads();
        share_sums(sum, own, pass);
        __syncthreads();
        const int row = corner.row + pass * PASS_ROWS;
        const offset first = (offset)row * n + corner.col;
        if (gridDim.y == 1)
            store_rows(c + first, n, m - row, n - corner.col, bias);
        else
            store_rows(parts + (offset)blockIdx.y * m * n + first, n, m - row, n - corner.col,
                       bias);
    }
}

#endif
