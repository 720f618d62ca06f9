/* patch.cuh - the TM x TN sums that a thread keeps in registers, and how they are fed from shared
 * memory, where A's tile lies transposed. A warp is LANES_N threads wide. */
#ifndef MATMUL_PATCH_CUH
#define MATMUL_PATCH_CUH

#include "../common/element.cuh"
#include "tile_order.cuh"

constexpr int BYTES = sizeof(element);
constexpr int LANES_M = 32 / LANES_N;
constexpr int WARP_M = LANES_M * TM, WARP_N = LANES_N * TN;

/* A thread's patch is made of runs of up to four rows or columns, interleaved with those of its
 * neighbours, so that a warp's vector reads of shared memory are contiguous. */
constexpr int RUN_M = TM < 4 ? TM : 4, RUN_N = TN < 4 ? TN : 4;

static_assert(BM % WARP_M == 0 && BN % WARP_N == 0, "warps must cover the block tile exactly");

/* Tiles are fetched in quads, four elements of a row. */
typedef pack<4> quad;

extern __shared__ quad shared_memory[];

/* What a thread multiplies for one value of k. */
struct operands {
    pack<RUN_M> a[TM / RUN_M];
    pack<RUN_N> b[TN / RUN_N];
};

struct patch {
    pack<RUN_N> rows[TM][TN / RUN_N];
};

/* Byte offsets that move from stage to stage leave only a constant to add in each access; from
 * indices the compiler works out an address for each value of k. */
__device__ __forceinline__ element *shared_at(int bytes)
{
    return reinterpret_cast<element *>(reinterpret_cast<char *>(shared_memory) + bytes);
}

/* The first of this thread's quads in a tile that is `width` elements wide. */
__device__ __forceinline__ place first_quad(unsigned width)
{
    return {(int)(threadIdx.x / (width / 4)), (int)(threadIdx.x % (width / 4) * 4)};
}

/* Each four lanes form a 2 x 2 square. Shared memory serves a vector read in half the cycles when
 * lanes pair up on addresses, and a square pairs them for both A and B. */
__device__ __forceinline__ place patch_corner(unsigned thread)
{
    const int warp = thread / 32, lane = thread % 32;
    const int lane_m = lane / (2 * LANES_N) * 2 + lane % 2, lane_n = lane / 2 % LANES_N;
    return {warp / (BN / WARP_N) * WARP_M + lane_m * RUN_M,
            warp % (BN / WARP_N) * WARP_N + lane_n * RUN_N};
}

/* How far row `i` of a patch is from its corner. */
__device__ __forceinline__ int patch_row(int i)
{
    return i / RUN_M * LANES_M * RUN_M + i % RUN_M;
}

__device__ __forceinline__ int patch_col(int j)
{
    return j / RUN_N * LANES_N * RUN_N + j % RUN_N;
}

/* `a` and `b` point at the patch's corner in one line of each tile. */
__device__ __forceinline__ operands operands_at(const element *a, const element *b)
{
    operands x;
#pragma unroll
    for (int i = 0; i < TM; i += RUN_M)
        x.a[i / RUN_M] = load_pack<RUN_M>(a + patch_row(i));
#pragma unroll
    for (int j = 0; j < TN; j += RUN_N)
        x.b[j / RUN_N] = load_pack<RUN_N>(b + patch_col(j));
    return x;
}

/* The compiler fuses the two in any case. Asking for it makes `register` quicker to compile; in
 * `pipelined` it saves nothing, and changes the order of the loop. */
template <bool Fused>
__device__ __forceinline__ void add_product(element &sum, element a, element b)
{
#if __CUDA_ARCH__ && !INTEGER
    sum = Fused ? __fmaf_rn(a, b, sum) : sum + a * b;
#else
    sum += a * b;
#endif
}

/* Odd rows run backwards, so every multiply-add shares an operand with the one before it and
 * reads one register fewer. */
template <bool Fused = false>
__device__ __forceinline__ void multiply_add(patch &sum, const operands &x)
{
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int turn = 0; turn < TN; turn++) {
            const int j = i % 2 ? TN - 1 - turn : turn;
            add_product<Fused>(sum.rows[i][j / RUN_N].at[j % RUN_N], x.a[i / RUN_M].at[i % RUN_M],
                               x.b[j / RUN_N].at[j % RUN_N]);
        }
}

#endif
