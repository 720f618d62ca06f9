/* wgmma.cu - C = A * B in bf16 or f16 with FP32 sums, row-major, any M, N, K, on Hopper.
 * New since mma.cu: no thread touches A or B. TMA brings their tiles to shared memory, where wgmma
 * reads them, and takes C away again. Blocks stay and take one tile after another.
 * wgmma's left factor has 64 rows, and its right one any multiple of 8 columns. With SWAPPED, the
 * kernel makes the transposed product, so that a tile can have just the height that fills the SMs.
 *   BM, BN      tile           larger: less traffic, fewer tiles to fill the SMs
 *   CLUSTER_M   blocks that share B's tile, and
 *   CLUSTER_N   blocks that share A's: fewer reads of L2, but they wait for each other
 *   WHOLE_TILE  1: room to stage all of C's tile, so that no store is waited for; 0: more stages.
 *               Not with SWAPPED, where it gains nothing
 *   ALTERNATE   1: two consumers take a tile each, and one stores while the other multiplies
 *   FILL        1: split K where C has too few tiles for the SMs, at the cost of add_splits
 * Launch: pad_rows where needed; 128 threads a consumer and a producer warp; add_splits if split.
 */
#if SWAPPED
#define WIDTH BM
#if B_NK
#define ACROSS_K "0, 0"
#else
#define ACROSS_K "1, 0"
#endif
#include "hopper/store_columns.cuh"
#else
#define WIDTH BN
#define ACROSS_K "0, 1"
#include "hopper/store_rows.cuh"
#endif

/* Two slabs need more registers than a thread starts with. They come from the producer, which must
 * then be a whole warpgroup. */
constexpr int THREADS = CONSUMER_THREADS + (SLABS > 1 ? 128 : 32);

/* A consumer's operands in the first stage. A slab is 64 rows of A, or 64 columns of B. */
struct operands {
    descriptor a, b;

    __device__ operands(int warp)
    {
        const unsigned first = shared_address(RING_START), own = first_slab(warp) * 64 * 128;
        a = kept(describe<128>(first + (SWAPPED ? 0 : own), 0));
        b = kept(describe<BOX_ROW_BYTES>(first + A_BYTES + (SWAPPED ? own : 0), BOX_BYTES));
    }

    static __device__ descriptor kept(descriptor d)
    {
        return d >> 32 << 32 | uniform(d);
    }
};

/* Starts the products of one stage. */
__device__ __forceinline__ void multiply_stage(slabs &d, turn at, operands x, bool adding)
{
    const unsigned moved = at.stage * (STAGE_BYTES / 16);
    barrier_wait(at.loaded(), at.parity);
    begin_products(d);
#pragma unroll
    for (int i = 0; i < BK / 16; i++)
#pragma unroll
        for (int slab = 0; slab < SLABS; slab++) {
            const descriptor of_a = moved_by(x.a, moved + 2 * i);
            const descriptor of_b =
                moved_by(x.b, moved + (B_NK ? 2 : BOX_ROW_BYTES) * i + slab * 64 * 8);
            multiply_16_bit(d[slab], SWAPPED ? of_b : of_a, SWAPPED ? of_a : of_b, adding || i > 0);
        }
    end_products<1>(d);
}

/* Where consumers alternate, each starts a tile only once the other has all of the one before.
 * Any sooner, it could take a phase from an earlier lap of the ring for its own. */
struct alternation {
    static constexpr int FIRST_BARRIER = 1 + CONSUMERS;
    int consumer;
    unsigned tiles = 0;

    /* False for a tile of the other consumer's. */
    __device__ bool takes_next()
    {
        const bool is_own = tiles % 2 == consumer;
        if (tiles++ > 0 && is_own)
            sync_threads(FIRST_BARRIER + consumer, CONSUMER_THREADS);
        return is_own;
    }
    __device__ void let_other_begin() const
    {
        arrive_threads(FIRST_BARRIER + 1 - consumer, CONSUMER_THREADS);
    }
};

/* Adds up a tile's steps. A stage goes back only when the next one's products are under way, so the
 * tensor cores never run dry. */
__device__ __forceinline__ void multiply(slabs &d, turn &at, unsigned steps, operands x,
                                         way_back way, alternation turns)
{
    multiply_stage(d, at, x, false);
#pragma unroll 1
    for (unsigned step = 1; step < steps; step++) {
        const turn previous = at;
        at.advance();
        multiply_stage(d, at, x, true);
        way.hand_back(previous);
    }
    if (ALTERNATE)
        turns.let_other_begin();
    finish_products(d);
    way.hand_back(at);
    at.advance();
}

__global__ void __launch_bounds__(THREADS, 1)
    matmul_wgmma(const __grid_constant__ tensor_map a, const __grid_constant__ tensor_map b,
                 const __grid_constant__ tensor_map c_map, stored *c, float *parts,
                 const stored *bias, int m, int n, int k, unsigned patches, unsigned least_steps)
{
    const schedule s = {m, n, k, patches, least_steps};
    const int warp = warp_index();
    if (warp >= CONSUMER_WARPS) {
        if (SLABS > 1)
            asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        return warp == CONSUMER_WARPS ? produce(a, b, s) : wait_for_barriers();
    }
    set_up_barriers(warp, 0);
    wait_for_barriers();
    if (SLABS > 1)
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    if (warp == 0 && !needs_padding(n))
        prefetch_map(c_map);
    const operands x(warp);
    const way_back way;
    turn at;
    unsigned stores = 0;
    slabs d = {};
    alternation turns = {warp / 4};
    for_each_tile(s, first_tile(s), [&](place tile) {
        if (ALTERNATE && !turns.takes_next())
            return at.skip(own_slice(s, BK).steps);
#if BIAS
        const column_bias own_bias(bias, n, tile, warp);
#endif
        multiply(d, at, own_slice(s, BK).steps, x, way, turns);
        if (!ALTERNATE && leaves_parts()) {
            store_part(d, parts + (offset)blockIdx.z * m * n, m, n, tile, warp);
            asm volatile("exit;"); /* it was the only tile, and saying so frees registers */
            __builtin_unreachable();
        }
#if BIAS
        own_bias.add_to(d);
#endif
        store_tile(d, c_map, c, m, n, tile, warp, stores);
    });
    wait_for_stores<0>(); /* shared memory ends with the block */
}
