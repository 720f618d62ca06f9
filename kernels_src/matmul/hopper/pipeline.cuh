/* pipeline.cuh - how tiles of A and B reach the tensor cores.
 * One thread, the producer, has TMA fill a ring of STAGES stages in shared memory. CONSUMERS
 * warpgroups multiply each stage and hand it back. Both walk the same list of jobs, so the producer
 * runs ahead into the next tile while the consumers store the last.
 * A cluster of CLUSTER_M x CLUSTER_N blocks takes neighbouring tiles. Each block loads only its
 * share of what they have in common, and TMA delivers that to all of them. */
#ifndef MATMUL_HOPPER_PIPELINE_CUH
#define MATMUL_HOPPER_PIPELINE_CUH

#include "../../common/overlap.cuh"
#include "../stored.cuh"
#include "../tile_order.cuh"
#include "instructions.cuh"

constexpr int CLUSTER = CLUSTER_M * CLUSTER_N;
constexpr int CONSUMER_WARPS = 4 * CONSUMERS;

/* A swizzled row is 128 bytes at most, which fixes K per stage and cuts B's tile into boxes. */
constexpr int BK = 128 / sizeof(stored);
constexpr int BOX_ROW_BYTES = BN * sizeof(stored) % 128 == 0 ? 128 : 64;
constexpr int BOX_COLS = BOX_ROW_BYTES / sizeof(stored), BOXES = BN / BOX_COLS;
constexpr int A_BYTES = BM * 128, BOX_BYTES = BK * BOX_ROW_BYTES;
constexpr int LOADED_BYTES = A_BYTES + BOXES * BOX_BYTES;

/* Shared memory holds the barriers, then the stages, then anything else. A stage has A's tile, B's,
 * and for f32x3 the low parts of A's. */
constexpr int RING_START = 1024, STAGE_BYTES = LOADED_BYTES + F32X3 * A_BYTES;
constexpr int RING_END = RING_START + STAGES * STAGE_BYTES;
extern __shared__ __align__(1024) unsigned char shared_memory[];

static_assert(BM / CLUSTER_N % 8 == 0 && BK / CLUSTER_M % 8 == 0 && BOXES * BOX_COLS == BN,
              "every box must hold whole swizzle patterns");
static_assert(3 * 8 * STAGES <= RING_START, "the barriers must fit ahead of the stages");

__device__ __forceinline__ unsigned shared_address(int bytes)
{
    return (unsigned)__cvta_generic_to_shared(shared_memory) + bytes;
}

/* A place in the ring. Its barriers end a phase on each lap. */
struct turn {
    int stage = 0;
    unsigned parity = 0;

    __device__ int start() const
    {
        return RING_START + stage * STAGE_BYTES;
    }
    __device__ unsigned loaded() const
    {
        return shared_address(8 * stage);
    }
    __device__ unsigned emptied() const
    {
        return shared_address(8 * (STAGES + stage));
    }
    __device__ unsigned prepared() const
    {
        return shared_address(8 * (2 * STAGES + stage));
    }

    __device__ void advance()
    {
        if (++stage == STAGES) {
            stage = 0;
            parity ^= 1;
        }
    }
};

/* A tile of C, and the steps of BK along K that this block adds up for it. */
struct job {
    place tile;
    unsigned split, first_step, steps;
};

/* Calls work(job) for each of this block's. A cluster's last tiles may lie outside C, where loads
 * give zeros. */
template <typename Work>
__device__ __forceinline__ void for_each_job(int m, int n, int k, unsigned splits, Work work)
{
    constexpr unsigned HEIGHT = BM * CLUSTER_M, BREADTH = BN * CLUSTER_N;
    constexpr unsigned GROUP_ROWS = HEIGHT > 128 ? 8 : 16; /* the tiles under way form a square */
    const unsigned down = (m + HEIGHT - 1) / HEIGHT, across = (n + BREADTH - 1) / BREADTH;
    const unsigned tiles = down * across, steps = (k - 1u) / BK + 1, rank = blockIdx.x % CLUSTER;
    for (unsigned i = blockIdx.x / CLUSTER; i < tiles * splits; i += gridDim.x / CLUSTER) {
        job next = {{}, 0, 0, steps};
        if (splits > 1) {
            next.split = i / tiles;
            next.first_step = steps * next.split / splits;
            next.steps = steps * (next.split + 1) / splits - next.first_step;
        }
        const place at = tile_in_order(i - next.split * tiles, down, across, GROUP_ROWS);
        next.tile = {(int)(at.row * HEIGHT + rank % CLUSTER_M * BM),
                     (int)(at.col * BREADTH + rank / CLUSTER_M * BN)};
        work(next);
    }
}

/* Every thread calls this first. `preparing_warps` arrive at each stage's `prepared`. */
__device__ __forceinline__ void open_pipeline(const tensor_map &a, const tensor_map &b, int warp,
                                              int preparing_warps)
{
    if (warp == 0 && is_elected()) {
        prefetch_map(a);
        prefetch_map(b);
#pragma unroll
        for (int stage = 0; stage < STAGES; stage++) {
            const turn at = {stage};
            barrier_init(at.loaded(), 1);
            barrier_init(at.emptied(), CONSUMER_WARPS * CLUSTER);
            if (preparing_warps)
                barrier_init(at.prepared(), preparing_warps);
        }
    }
    __syncwarp();
    publish_barriers<(CLUSTER > 1)>();
    let_next_step_start();
}

__device__ __forceinline__ void load_stage(turn at, const tensor_map &a, const tensor_map &b,
                                           place tile, int first_k)
{
    const int rank_m = blockIdx.x % CLUSTER_M, rank_n = blockIdx.x % CLUSTER / CLUSTER_M;
    constexpr int FIRST_COLUMN = (1 << CLUSTER_M) - 1,
                  FIRST_ROW = ((1 << CLUSTER) - 1) / FIRST_COLUMN;
    const int a_row = rank_n * (BM / CLUSTER_N), b_row = rank_m * (BK / CLUSTER_M);
    const unsigned a_tile = shared_address(at.start()), b_tile = a_tile + A_BYTES;

    barrier_expect(at.loaded(), LOADED_BYTES);
    load_box<(CLUSTER_N > 1)>(a_tile + a_row * 128, a, first_k, tile.row + a_row, at.loaded(),
                              FIRST_ROW << rank_m);
#pragma unroll
    for (int box = 0; box < BOXES; box++)
        load_box<(CLUSTER_M > 1)>(b_tile + box * BOX_BYTES + b_row * BOX_ROW_BYTES, b,
                                  tile.col + box * BOX_COLS, first_k + b_row, at.loaded(),
                                  FIRST_COLUMN << rank_n * CLUSTER_M);
}

/* The whole life of the producer's warp. */
__device__ __forceinline__ void produce(const tensor_map &a, const tensor_map &b, int m, int n,
                                        int k, int splits)
{
    if (!is_elected())
        return;
    wait_for_previous_step();
    turn at;
    for_each_job(m, n, k, splits, [&](job j) {
#pragma unroll 1
        for (unsigned step = 0; step < j.steps; step++, at.advance()) {
            barrier_wait(at.emptied(), at.parity ^ 1);
            load_stage(at, a, b, j.tile, (j.first_step + step) * BK);
        }
    });
    /* A block must outlive the other blocks' last arrivals at its barriers. */
    for (int i = 0; CLUSTER > 1 && i < STAGES; i++, at.advance())
        barrier_wait(at.emptied(), at.parity ^ 1);
}

/* A consumer warp tells every producer of the cluster that it is done with a stage. */
__device__ __forceinline__ void hand_back(turn at)
{
    const unsigned lane = threadIdx.x % 32;
    if (CLUSTER > 1 && lane < CLUSTER)
        barrier_arrive_in(lane, at.emptied());
    else if (lane == 0)
        barrier_arrive(at.emptied());
}

#endif
