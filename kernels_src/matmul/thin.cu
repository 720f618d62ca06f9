/* thin.cu - C = A * B where A has at most BM rows, for every type, with 32-bit sums.
 * Such a product is bound by reading B, which is used once: so B goes straight to registers, 16
 * bytes a load and many loads at a time. A block takes BN columns of C, and its threads share K.
 *   BM       rows of A     the fewest that hold M
 *   BN       columns       larger: longer reads of B or fewer of A, fewer blocks to fill the SMs
 *   THREADS  in a block    more: more loads in flight, more sums to add at the end
 *   FILL     blocks an SM  where C has fewer tiles, K is split among blocks too; not a macro
 * Launch: THREADS threads, with tiles of C along x and parts of K along y. */
#include "../common/overlap.cuh"
#include "linear.cuh"

constexpr int CHUNK = 16 / sizeof(stored), WARPS = THREADS / 32;

/* A chunk of B runs along N or along K, as B is stored. A thread has COLS of the block's columns,
 * for which it takes DEPTH values of k at a time, in CHUNKS chunks. */
constexpr int COLS = B_NK ? BN : CHUNK, DEPTH = B_NK ? CHUNK : 1, CHUNKS = B_NK ? BN : 1;
constexpr int ACROSS = BN / COLS, STRIDE = THREADS / ACROSS * DEPTH;

/* So many slices are loaded before any is used. Many rows of A leave no registers for more. */
constexpr int LOADS = BM <= 2 ? 8 : 4, AHEAD = CHUNKS < LOADS ? LOADS / CHUNKS : 1;

static_assert(32 % ACROSS == 0, "a warp must hold whole rows of the block's columns");

/* Neighbouring elements as they lie in memory. Given 16-bit members, the compiler would unpack each
 * load into twice the registers, and wait for it before it issues the next. */
template <int Width> struct alignas(Width * sizeof(stored)) run {
    unsigned words[Width * sizeof(stored) / 4];

    __device__ __forceinline__ stored &operator[](int i)
    {
        return reinterpret_cast<stored *>(words)[i];
    }
};

template <> struct run<1> {
    stored value;

    __device__ __forceinline__ stored &operator[](int)
    {
        return value;
    }
};

/* What a thread multiplies for DEPTH values of k. */
struct slice {
    run<DEPTH> a[BM];
    run<CHUNK> b[CHUNKS];
};

struct patch {
    element at[BM][COLS];
};

/* Has zeros after the first `count` elements, which if `Aligned` are all or none. */
template <bool Aligned, int Width>
__device__ __forceinline__ void load_run(run<Width> &to, const stored *from, offset count)
{
    to = {};
    if (Aligned && count > 0)
        to = *reinterpret_cast<const run<Width> *>(from);
#pragma unroll
    for (int i = 0; i < Width && !Aligned; i++)
        if (i < count)
            to[i] = from[i];
}

/* The slice at `first_k` for the columns from `col`, with zeros for whatever does not exist. */
template <bool Aligned>
__device__ __forceinline__ void load_slice(slice &to, const stored *a, const stored *b, int m,
                                           int n, int k, int col, offset first_k)
{
#pragma unroll
    for (int i = 0; i < BM; i++)
        load_run<Aligned>(to.a[i], a + (offset)i * k + first_k, i < m ? k - first_k : 0);
#pragma unroll
    for (int j = 0; j < CHUNKS; j++) {
        if (B_NK)
            load_run<Aligned>(to.b[j], b + (offset)(col + j) * k + first_k,
                              j < n - col ? k - first_k : 0);
        else
            load_run<Aligned>(to.b[j], b + first_k * n + col, first_k < k ? n - col : 0);
    }
}

__device__ __forceinline__ void multiply_add(patch &sum, slice &x)
{
#pragma unroll
    for (int step = 0; step < DEPTH; step++)
#pragma unroll
        for (int i = 0; i < BM; i++)
#pragma unroll
            for (int j = 0; j < COLS; j++)
                sum.at[i][j] += (element)x.a[i][step] * (element)x.b[B_NK ? j : 0][B_NK ? step : j];
}

/* The blocks along y take the strides of K in turn. */
template <bool Aligned, int Ahead>
__device__ __forceinline__ patch multiply(const stored *a, const stored *b, int m, int n, int k)
{
    const int col = blockIdx.x * BN + threadIdx.x % ACROSS * COLS, apart = gridDim.y * STRIDE;
    patch sum = {};
#pragma unroll 1
    for (offset at = blockIdx.y * STRIDE + threadIdx.x / ACROSS * DEPTH; at < k;
         at += Ahead * apart) {
        slice x[Ahead];
#pragma unroll
        for (int i = 0; i < Ahead; i++)
            load_slice<Aligned>(x[i], a, b, m, n, k, col, at + i * apart);
#pragma unroll
        for (int i = 0; i < Ahead; i++)
            multiply_add(sum, x[i]);
    }
    return sum;
}

/* Adds up the lanes that have the same columns. */
__device__ __forceinline__ void add_lanes(patch sum, element (&totals)[BM][BN])
{
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < BM; i++)
#pragma unroll
        for (int j = 0; j < COLS; j++) {
#pragma unroll
            for (int distance = 16; distance >= ACROSS; distance /= 2)
                sum.at[i][j] += __shfl_down_sync(0xffffffff, sum.at[i][j], distance);
            if (lane < ACROSS)
                totals[i][lane * COLS + j] = sum.at[i][j];
        }
}

__global__ void __launch_bounds__(THREADS, 1)
    matmul_thin(const stored *__restrict__ a, const stored *__restrict__ b, stored *__restrict__ c,
                int m, int n, int k, element *__restrict__ parts, const stored *__restrict__ bias)
{
    __shared__ element totals[WARPS][BM][BN];
    /* Unaligned rows take a load for each element, which is enough to have in flight. */
    add_lanes((B_NK ? k : n) % CHUNK == 0 ? multiply<true, AHEAD>(a, b, m, n, k)
                                          : multiply<false, 1>(a, b, m, n, k),
              totals[threadIdx.x / 32]);
    let_next_step_start();
    __syncthreads();

#pragma unroll 1
    for (int cell = threadIdx.x; cell < m * BN; cell += THREADS) {
        const int row = cell / BN, col = blockIdx.x * BN + cell % BN;
        if (col >= n)
            continue;
        element total = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            total += totals[warp][row][cell % BN];
        if (gridDim.y > 1)
            parts[((offset)blockIdx.y * m + row) * n + col] = total;
        else
            c[(offset)row * n + col] = (stored)biased(total, bias, col);
    }
}
