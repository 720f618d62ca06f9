/* wgmma_tf32.cu - C = A * B in tf32 or f32x3, row-major, any M, N, K, on Hopper.
 * New since wgmma.cu: wgmma reads 32-bit operands from shared memory only along K, and B's rows run
 * across it. So this computes the transposed product. B goes through registers, where any layout
 * will do, as the left factor, and A is the right one. For f32x3 each factor is a high part plus a
 * low one, and three of their four products are added. The consumers split B in registers; three
 * spare warps write A's low parts beside each stage.
 *   BM          tile height    larger: less traffic; small for a thin A
 *   BN          tile width     64 columns for each consumer warpgroup
 *   CLUSTER_M   blocks that share B's tile, and
 *   CLUSTER_N   blocks that share A's: fewer reads of L2, but they wait for each other
 *   FILL        1: split K where C has too few tiles for the SMs, at the cost of add_splits
 * Launch: pad_rows where needed; 128 threads a consumer and 128 more; add_splits if split. */
#define WIDTH BM
#include "add_splits.cuh"
#include "hopper/pipeline.cuh"
#include "hopper/wgmma.cuh"
#include "mma/ptx.cuh"
#include "pad_rows.cuh"

constexpr int THREADS = 128 * (CONSUMERS + 1);
constexpr int PREPARING_WARPS = F32X3 ? 3 : 0;
constexpr int PRODUCTS = BK / 8; /* in a stage */

/* 384 threads start with 168 registers each. Consumers that need more get the other warps'. */
constexpr bool MOVES_REGISTERS = CONSUMERS == 2 && SUMS * (1 + F32X3) > 96;

static_assert(BN == 64 * CONSUMERS, "a warpgroup multiplies 64 columns");

typedef float fragments[PRODUCTS][4];

/* x - high, plus half of the last place that wgmma reads, so that it is rounded and not cut off.
 * This may turn a NaN into 0, but then `high` is not finite either. */
__device__ __forceinline__ float remainder_of(float x, float high)
{
    return __uint_as_float(__float_as_uint(x - high) + 0x1000);
}

/* What wgmma leaves out when it reads x itself. */
__device__ __forceinline__ float low_part(float x)
{
    return remainder_of(x, __uint_as_float(__float_as_uint(x) & ~0x1fffu));
}

/* The whole life of the warps that split A. The low parts keep the tile's swizzled layout. */
__device__ __forceinline__ void prepare(int m, int n, int k, int splits)
{
    turn at;
    for_each_job(m, n, k, splits, [&](job j) {
#pragma unroll 1
        for (unsigned step = 0; step < j.steps; step++, at.advance()) {
            const float4 *__restrict__ whole =
                reinterpret_cast<float4 *>(shared_memory + at.start());
            float4 *__restrict__ low =
                reinterpret_cast<float4 *>(shared_memory + at.start() + LOADED_BYTES);
            barrier_wait(at.loaded(), at.parity);
#pragma unroll 4
            for (int i = threadIdx.x % 128 - 32; i < A_BYTES / 16; i += 32 * PREPARING_WARPS) {
                const float4 x = whole[i];
                low[i] = {low_part(x.x), low_part(x.y), low_part(x.z), low_part(x.w)};
            }
            publish_shared_writes();
            __syncwarp();
            if (threadIdx.x % 32 == 0)
                barrier_arrive(at.prepared());
        }
    });
}

/* The first of the two neighbouring columns of the tile that this thread has. Any order of columns
 * gives the same products, and in this one the reads of a half-warp meet in no bank. */
__device__ __forceinline__ int own_column(int warp)
{
    const int group = threadIdx.x % 32 / 4;
    return warp / 2 * 32 + warp % 2 * 8 + group / 2 % 2 * 16 + group / 4 * 4 + group % 2 * 2;
}

__device__ __forceinline__ void read_b(fragments &b, turn at, int column)
{
    const unsigned char *box = shared_memory + at.start() + A_BYTES + column / 32 * BOX_BYTES;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const unsigned first = swizzled<128>((threadIdx.x % 4 + 4 * half) * 128 + column % 32 * 4);
#pragma unroll
        for (int i = 0; i < PRODUCTS; i++) {
            const float2 pair = *reinterpret_cast<const float2 *>(box + first + i * 8 * 128);
            b[i][2 * half] = pair.x;
            b[i][2 * half + 1] = pair.y;
        }
    }
}

__device__ __forceinline__ void pin(fragments &b)
{
#pragma unroll
    for (int i = 0; i < PRODUCTS; i++)
        pin(b[i]);
}

__device__ __forceinline__ void multiply_stage(sums &d, const fragments &b, int a_tile, bool adding)
{
    const descriptor a = describe<128>(shared_address(a_tile), 0);
#pragma unroll
    for (int i = 0; i < PRODUCTS; i++)
        multiply_tf32(d, b[i], a + 2 * i, adding || i > 0);
}

/* TMA has rounded both factors. While one consumer reads B, the other keeps the tensor cores busy.
 */
__device__ __forceinline__ void add_rounded(sums &total, fragments &b, turn at)
{
    pin(b);
    begin_products(total);
    multiply_stage(total, b, at.start(), true);
    end_products<0>(total);
    hand_back(at);
}

/* The tensor cores cut a sum off where FP32 would round it, and that error grows with the sum. So a
 * stage starts from zero, takes its small terms first, and joins the total by an ordinary addition.
 */
__device__ __forceinline__ void add_split(sums &total, fragments &b, turn at)
{
    fragments low;
#pragma unroll
    for (int i = 0; i < 4 * PRODUCTS; i++) {
        const float x = b[i / 4][i % 4], high = __uint_as_float(round_to_tf32(__float_as_uint(x)));
        b[i / 4][i % 4] = high;
        low[i / 4][i % 4] = remainder_of(x, high);
    }
    pin(b);
    pin(low);
    sums d;
    barrier_wait(at.prepared(), at.parity);
    begin_products(d);
    multiply_stage(d, low, at.start(), false);
    multiply_stage(d, b, at.start() + LOADED_BYTES, true);
    multiply_stage(d, b, at.start(), true);
    end_products<0>(d);
    hand_back(at);
#pragma unroll
    for (int i = 0; i < SUMS; i++)
        total[i] += d[i];
}

/* A warp's stores fill whole 32-byte sectors, so they need no staging. */
template <bool InPairs>
__device__ __forceinline__ void store_columns(const sums &d, float *c, int m, int n, place corner)
{
    float *to = c + (offset)corner.row * n + corner.col;
#pragma unroll
    for (int i = 0; i < SUMS / 2; i++) {
        const int down = i / 2 * 8 + i % 2;
        const float left = d[i / 2 * 4 + i % 2], right = d[i / 2 * 4 + i % 2 + 2];
        if (corner.row + down < m && InPairs) {
            *reinterpret_cast<float2 *>(to) = {left, right};
        } else if (corner.row + down < m) {
            to[0] = left;
            if (corner.col + 1 < n)
                to[1] = right;
        }
        to += (offset)(i % 2 ? 7 : 1) * n;
    }
}

__device__ __forceinline__ void consume(float *c, int m, int n, int k, int splits, int warp)
{
    const int column = own_column(warp);
    turn at;
    for_each_job(m, n, k, splits, [&](job j) {
        sums total = {};
#pragma unroll 1
        for (unsigned step = 0; step < j.steps; step++, at.advance()) {
            fragments b;
            barrier_wait(at.loaded(), at.parity);
            read_b(b, at, column);
            if (F32X3)
                add_split(total, b, at);
            else
                add_rounded(total, b, at);
        }
        const place corner = {j.tile.row + (int)threadIdx.x % 4 * 2, j.tile.col + column};
        float *const matrix = c + (offset)j.split * m * n;
        if (corner.col < n && n % 2 == 0)
            store_columns<true>(total, matrix, m, n, corner);
        else if (corner.col < n)
            store_columns<false>(total, matrix, m, n, corner);
        __syncwarp();
    });
}

__global__ void __launch_bounds__(THREADS, 1)
    matmul_wgmma_tf32(const __grid_constant__ tensor_map a, const __grid_constant__ tensor_map b,
                      float *c, float *parts, int m, int n, int k, int splits)
{
    const int warp = warp_index();
    open_pipeline(a, b, warp, PREPARING_WARPS);
    if (warp < CONSUMER_WARPS) {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
        consume(splits > 1 ? parts : c, m, n, k, splits, warp);
    } else {
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
        if (warp == CONSUMER_WARPS)
            produce(a, b, m, n, k, splits);
        else if (F32X3)
            prepare(m, n, k, splits);
    }
}
