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
#include "hopper/pipeline.cuh"
#include "hopper/wgmma.cuh"
#include "mma/ptx.cuh"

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
__device__ __forceinline__ void prepare(const schedule &s)
{
    const unsigned steps = own_slice(s, BK).steps;
    turn at;
    for_each_tile(s, first_tile(s), [&](place) {
#pragma unroll 1
        for (unsigned step = 0; step < steps; step++, at.advance()) {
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
    if (B_NK)
        return warp * 16 + group * 2;
    return warp / 2 * 32 + warp % 2 * 8 + group / 2 % 2 * 16 + group / 4 * 4 + group % 2 * 2;
}

/* Where B is N x K, eight even columns would meet in banks, so half of the lanes have their odd
 * column first. */
__device__ __forceinline__ bool has_odd_column_first()
{
    return B_NK && threadIdx.x % 32 >= 16;
}

__device__ __forceinline__ void read_b_nk(fragments &b, turn at, int column)
{
    const unsigned char *tile = shared_memory + at.start() + A_BYTES;
#pragma unroll
    for (int i = 0; i < 4 * PRODUCTS; i++) {
        const unsigned row = column + (i % 2 ^ has_odd_column_first());
        const unsigned first = swizzled<128>(row * 128 + threadIdx.x % 4 * 4);
        b[i / 4][i % 4] = *reinterpret_cast<const float *>(tile + (first ^ i / 2 * 16));
    }
}

__device__ __forceinline__ void read_b_kn(fragments &b, turn at, int column)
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

__device__ __forceinline__ void multiply_stage(sums &d, const fragments &b, int a_tile, bool adding)
{
    const descriptor a = describe<128>(shared_address(a_tile), 0);
#pragma unroll
    for (int i = 0; i < PRODUCTS; i++)
        multiply_tf32(d, b[i], moved_by(a, 2 * i), adding || i > 0);
}

/* TMA has rounded both factors. While one consumer reads B, the other keeps the tensor cores busy.
 */
__device__ __forceinline__ void add_rounded(sums &total, fragments &b, turn at, way_back way)
{
    pin(b);
    begin_products(total);
    multiply_stage(total, b, at.start(), true);
    end_products<0>(total);
    way.hand_back(at);
}

/* The tensor cores cut a sum off where FP32 would round it, and that error grows with the sum. So a
 * stage starts from zero, takes its small terms first, and joins the total by an ordinary addition.
 */
__device__ __forceinline__ void add_split(sums &total, fragments &b, turn at, way_back way)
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
    way.hand_back(at);
#pragma unroll
    for (int i = 0; i < SUMS; i++)
        total[i] += d[i];
}

/* A warp's stores fill whole 32-byte sectors, so they need no staging. */
template <bool InPairs>
__device__ __forceinline__ void store_columns(const sums &d, float2 bias, float *c, int m, int n,
                                              place corner)
{
    float *to = c + (offset)corner.row * n + corner.col;
#pragma unroll
    for (int i = 0; i < SUMS / 2; i++) {
        const int down = i / 2 * 8 + i % 2;
        const float first = d[i / 2 * 4 + i % 2], second = d[i / 2 * 4 + i % 2 + 2];
        float left = has_odd_column_first() ? second : first;
        float right = has_odd_column_first() ? first : second;
        if (BIAS)
            left += bias.x, right += bias.y;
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

__device__ __forceinline__ void consume(float *c, const float *bias, const schedule &s, int warp)
{
    const int m = s.m, n = s.n;
    const int column = own_column(warp);
    const way_back way;
    const unsigned steps = own_slice(s, BK).steps;
    turn at;
    for_each_tile(s, first_tile(s), [&](place tile) {
        const place corner = {tile.row + (int)threadIdx.x % 4 * 2, tile.col + column};
        float2 own_bias = {};
        if (BIAS && !leaves_parts())
            own_bias = {bias[min(corner.col, n - 1)], bias[min(corner.col + 1, n - 1)]};
        sums total = {};
#pragma unroll 1
        for (unsigned step = 0; step < steps; step++, at.advance()) {
            fragments b;
            barrier_wait(at.loaded(), at.parity);
            if (B_NK)
                read_b_nk(b, at, column);
            else
                read_b_kn(b, at, column);
            if (F32X3)
                add_split(total, b, at, way);
            else
                add_rounded(total, b, at, way);
        }
        float *const matrix = c + (offset)blockIdx.z * m * n;
        if (corner.col < n && n % 2 == 0)
            store_columns<true>(total, own_bias, matrix, m, n, corner);
        else if (corner.col < n)
            store_columns<false>(total, own_bias, matrix, m, n, corner);
        __syncwarp();
    });
}

__global__ void __launch_bounds__(THREADS, 1)
    matmul_wgmma_tf32(const __grid_constant__ tensor_map a, const __grid_constant__ tensor_map b,
                      float *c, float *parts, const float *bias, int m, int n, int k,
                      unsigned patches, unsigned least_steps)
{
    const schedule s = {m, n, k, patches, least_steps};
    const int warp = warp_index();
    if (warp < CONSUMER_WARPS) {
        set_up_barriers(warp, PREPARING_WARPS);
        wait_for_barriers();
        if (MOVES_REGISTERS)
            asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
        return consume(leaves_parts() ? parts : c, bias, s, warp);
    }
    if (MOVES_REGISTERS)
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
    if (warp == CONSUMER_WARPS)
        return produce(a, b, s);
    wait_for_barriers();
    if (F32X3)
        prepare(s);
}
