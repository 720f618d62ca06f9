/* pipeline.cuh - how tiles of A and B reach the tensor cores.
 * One thread, the producer, has TMA fill a ring of STAGES stages in shared memory. CONSUMERS
 * warpgroups multiply each stage and hand it back. Both walk the same list of tiles, so the
 * producer runs ahead into the next tile while the consumers store the last. A block loads only its
 * share of what it has in common with its neighbours in the cluster, and TMA delivers that to all
 * of them. One thread's instructions set the pace of small tiles, so the loops over stages leave
 * nothing to be worked out. */
#ifndef MATMUL_HOPPER_PIPELINE_CUH
#define MATMUL_HOPPER_PIPELINE_CUH

#include "../../common/overlap.cuh"
#include "../linear.cuh"
#include "instructions.cuh"
#include "jobs.cuh"

/* With ALTERNATE, the two consumers take a tile each in turn. Otherwise all share each tile. */
#ifndef ALTERNATE
#define ALTERNATE 0
#endif
constexpr int CONSUMER_WARPS = 4 * CONSUMERS, TEAM = ALTERNATE ? 1 : CONSUMERS;

/* A swizzled row is 128 bytes at most, which fixes K per stage and cuts B's tile into boxes. */
constexpr int BK = 128 / sizeof(stored);
constexpr int BOX_ROW_BYTES = BN * sizeof(stored) % 128 == 0 ? 128 : 64;
constexpr int BOX_COLS = BOX_ROW_BYTES / sizeof(stored), BOXES = BN / BOX_COLS;
constexpr int A_BYTES = BM * 128, BOX_BYTES = BK * BOX_ROW_BYTES;
constexpr int LOADED_BYTES = A_BYTES + BN * 128;

/* Shared memory holds the barriers, then the stages, then anything else. A stage has A's tile, B's,
 * and for f32x3 the low parts of A's. */
constexpr int RING_START = 1024, STAGE_BYTES = LOADED_BYTES + F32X3 * A_BYTES;
constexpr int RING_END = RING_START + STAGES * STAGE_BYTES;
extern __shared__ __align__(1024) unsigned char shared_memory[];

static_assert(BM % 8 == 0 && BOXES * BOX_COLS == BN, "every box must hold whole swizzle patterns");
static_assert(3 * 8 * STAGES <= RING_START, "the barriers must fit ahead of the stages");

__device__ __forceinline__ unsigned shared_address(int bytes)
{
    return (unsigned)__cvta_generic_to_shared(shared_memory) + bytes;
}

/* A place in the ring. Its barriers end a phase on each lap. */
struct turn {
    unsigned base = shared_address(0), stage = 0, parity = 0;

    __device__ turn()
    {
        asm("" : "+r"(base)); /* or it is read from a special register again at every stage */
    }
    __device__ int start() const
    {
        return RING_START + stage * STAGE_BYTES;
    }
    __device__ unsigned loaded() const
    {
        return base + 8 * stage;
    }
    __device__ unsigned emptied() const
    {
        return loaded() + 8 * STAGES;
    }
    __device__ unsigned prepared() const
    {
        return loaded() + 16 * STAGES;
    }

    __device__ void advance()
    {
        if (++stage == STAGES) {
            stage = 0;
            parity ^= 1;
        }
    }
    __device__ void skip(unsigned steps)
    {
        parity ^= (stage + steps) / STAGES % 2;
        stage = (stage + steps) % STAGES;
    }
};

/* A block's peers are those in its column and its row of the cluster, itself included. */
__device__ __forceinline__ unsigned peer_count()
{
    return cluster_down().length + cluster_across().length - 1;
}

/* The consumers call this first. `preparing_warps` arrive at each `prepared`. */
__device__ __forceinline__ void set_up_barriers(int warp, int preparing_warps)
{
    if (warp < 4 && is_elected()) {
        turn at;
#pragma unroll
        for (int first = 0; first < STAGES; first += 4) {
            at.stage = first + warp;
            if (at.stage >= STAGES)
                break;
            barrier_init(at.loaded(), 1);
            barrier_init(at.emptied(), 4 * TEAM * peer_count());
            if (preparing_warps)
                barrier_init(at.prepared(), preparing_warps);
        }
        publish_barriers();
    }
    __syncwarp();
}

/* Every warp calls this once, and may then use the barriers of all its peers. */
__device__ __forceinline__ void wait_for_barriers()
{
    if (peer_count() > 1)
        sync_cluster();
    else
        sync_threads(0, blockDim.x);
    let_next_step_start();
}

/* The rows of a tile that this block loads for all the blocks along one side of the cluster. Shares
 * are whole swizzle patterns, so the last may overlap the one before it. */
struct share {
    int first, all_rows;
    unsigned short ranks; /* as for load_box */
};

__device__ __forceinline__ share share_of(int rows, side along, unsigned first_rank,
                                          unsigned ranks_apart)
{
    const int each = 8 * along.divide_up(rows / 8);
    const unsigned pair = 1 | 1 << ranks_apart;
    const unsigned ranks = along.length == 2 ? pair : pair | pair << 2 * ranks_apart;
    return {min((int)along.own * each, rows - each), (int)along.length * each,
            (unsigned short)(ranks << first_rank)};
}

template <bool SharesA, bool SharesB>
__device__ __forceinline__ void load_tile(turn &at, const tensor_map &a, const tensor_map &b,
                                          place tile, slice own)
{
    const side rows = cluster_down(), cols = cluster_across();
    constexpr int B_ROWS = B_NK ? BN : BK;
    const share of_a =
        SharesA ? share_of(BM, cols, rank_of(rows.own, 0), rows.length) : share{0, BM};
    const share of_b = SharesB ? share_of(B_ROWS, rows, rank_of(0, cols.own), 1) : share{0, B_ROWS};
    const int bytes = 128 * (of_a.all_rows + (B_NK ? of_b.all_rows : BN));
    const unsigned to_a = at.base + of_a.first * 128;
    const unsigned to_b = at.base + A_BYTES + of_b.first * BOX_ROW_BYTES;
#pragma unroll 1
    for (int k = own.first * BK, end = k + own.steps * BK; k != end; k += BK, at.advance()) {
        barrier_wait(at.emptied(), at.parity ^ 1);
        barrier_expect(at.loaded(), bytes);
        load_box<SharesA>(to_a + at.start(), a, k, tile.row + of_a.first, at.loaded(), of_a.ranks);
        if (B_NK)
            load_box<SharesB>(to_b + at.start(), b, k, tile.col + of_b.first, at.loaded(),
                              of_b.ranks);
#pragma unroll
        for (int box = 0; box < (B_NK ? 0 : BOXES); box++)
            load_box<SharesB>(to_b + at.start() + box * BOX_BYTES, b, tile.col + box * BOX_COLS,
                              k + of_b.first, at.loaded(), of_b.ranks);
    }
}

/* The whole life of the producer's warp. It finds its first tile while the barriers are set up. */
__device__ __forceinline__ void produce(const tensor_map &a, const tensor_map &b, const schedule &s)
{
    prefetch_map(a);
    prefetch_map(b);
    const slice own = own_slice(s, BK);
    const place first = first_tile(s);
    turn at;
    asm volatile("" ::"r"(first.row), "r"(first.col), "r"(own.first), "r"(own.steps));
    wait_for_barriers();
    if (!is_elected())
        return;
    wait_for_previous_step();
    for_each_tile(s, first, [&](place tile) {
        if (peer_count() == 1)
            load_tile<false, false>(at, a, b, tile, own);
        else if (cluster_down().length == 1)
            load_tile<true, false>(at, a, b, tile, own);
        else if (cluster_across().length == 1)
            load_tile<false, true>(at, a, b, tile, own);
        else
            load_tile<true, true>(at, a, b, tile, own);
    });
    /* A block must outlive the other blocks' last arrivals at its barriers. */
#pragma unroll 1
    for (int i = 0; peer_count() > 1 && i < STAGES; i++, at.advance())
        barrier_wait(at.emptied(), at.parity ^ 1);
}

/* How a consumer warp tells the producers that fill its stages that it is done with one. Each of
 * its first lanes tells one peer. */
struct way_back {
    unsigned first_barrier;
    bool is_used = threadIdx.x % 32 < peer_count();

    __device__ way_back()
    {
        const side rows = cluster_down(), cols = cluster_across();
        const unsigned lane = is_used ? threadIdx.x % 32 : 0;
        const unsigned peer = lane < rows.length
                                  ? rank_of(lane, cols.own)
                                  : rank_of(rows.own, cols.own ^ (lane - rows.length + 1));
        first_barrier = address_in_block(peer, turn().emptied());
    }

    __device__ void hand_back(turn at) const
    {
        barrier_arrive_if(is_used, first_barrier + 8 * at.stage);
    }
};

#endif
