/* instructions.cuh - Hopper's barriers, copy engine (TMA) and clusters, one PTX instruction each.
 * Addresses in shared memory are 32-bit numbers. */
#ifndef MATMUL_HOPPER_INSTRUCTIONS_CUH
#define MATMUL_HOPPER_INSTRUCTIONS_CUH

/* What the spec's "tensor_map" arguments arrive as. */
struct alignas(128) tensor_map {
    unsigned char bytes[128];
};

/* The compiler can tell that the result is the same in all lanes, and keeps what follows from it in
 * the uniform registers that TMA and wgmma take their operands from. Nor does it work it out anew.
 */
__device__ __forceinline__ unsigned uniform(unsigned value)
{
    return __shfl_sync(0xffffffff, value, 0);
}

__device__ __forceinline__ int warp_index()
{
    return uniform(threadIdx.x / 32);
}

/* True in one lane of a warp, and always in the same one. */
__device__ __forceinline__ bool is_elected()
{
    unsigned elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(elected));
    return elected;
}

__device__ __forceinline__ void barrier_init(unsigned barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

__device__ __forceinline__ void barrier_arrive(unsigned barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* The address of the same place in the shared memory of block `rank` of the cluster. */
__device__ __forceinline__ unsigned address_in_block(unsigned rank, unsigned address)
{
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

/* Arrives, if `does` is true, at a barrier of any block of the cluster. */
__device__ __forceinline__ void barrier_arrive_if(bool does, unsigned barrier)
{
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %1, 0;"
                 "  @p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
                 "r"((int)does)
                 : "memory");
}

/* Arrives, and makes the phase also wait for copies of `bytes` in all. */
__device__ __forceinline__ void barrier_expect(unsigned barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

/* Returns once a phase of this parity has ended. On a new barrier, parity 1 counts as ended. */
__device__ __forceinline__ void barrier_wait(unsigned barrier, unsigned parity)
{
    asm volatile("{ .reg .pred ended; AGAIN:"
                 "  mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
                 "  @!ended bra AGAIN; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}

/* A barrier for `count` threads of a block, which may reach it at different places. */
__device__ __forceinline__ void sync_threads(int id, int count)
{
    asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(count) : "memory");
}

/* Counts this warp at such a barrier, and goes on. */
__device__ __forceinline__ void arrive_threads(int id, int count)
{
    asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(count) : "memory");
}

/* A barrier for a whole cluster. It orders no memory, which would wait for the stores in flight. */
__device__ __forceinline__ void sync_cluster()
{
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::
                     : "memory");
}

/* Makes the barriers that this thread has set up usable by the whole cluster and by TMA. */
__device__ __forceinline__ void publish_barriers()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/* Lets TMA and wgmma see what this thread has written to shared memory. */
__device__ __forceinline__ void publish_shared_writes()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ __forceinline__ void prefetch_map(const tensor_map &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/* Loads the box at (col, row), and counts its bytes at `barrier`. With `Shared`, both happen in
 * every block of the cluster that has a bit in `ranks`. */
template <bool Shared>
__device__ __forceinline__ void load_box(unsigned to, const tensor_map &map, int col, int row,
                                         unsigned barrier, unsigned short ranks)
{
    if (Shared)
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
                     "l"(&map), "r"(col), "r"(row), "r"(barrier), "h"(ranks)
                     : "memory");
    else
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
                     "l"(&map), "r"(col), "r"(row), "r"(barrier)
                     : "memory");
}

/* Stores as much of the box as lies inside the matrix. */
__device__ __forceinline__ void store_box(const tensor_map &map, int col, int row, unsigned from)
{
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(col), "r"(row), "r"(from)
                 : "memory");
}

/* Returns once all but this thread's last `Pending` stores have been read from shared memory. */
template <int Pending> __device__ __forceinline__ void wait_for_stores()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

/* Where TMA puts byte `at` of a box with rows of `RowBytes`: it permutes the 16-byte chunks of each
 * row, so that a column of chunks is spread over the banks. */
template <int RowBytes> __device__ __forceinline__ unsigned swizzled(unsigned at)
{
    return at ^ (at >> 3 & (RowBytes - 16));
}

#endif
