/* reduce.cu - the sum of a vector of any length, in two steps.
 * Each block writes a partial sum and one block adds those up. With no atomics the order of the
 * additions is fixed, so a configuration always gives the same bits.
 *   THREADS     block size        larger: fewer partial sums, a longer wait at the block's end
 *   WIDTH       elements a load   larger: fewer instructions for the same bytes
 *   LOADS       loads in flight   larger: hides more latency, needs more registers
 *   MAX_BLOCKS  cap on the grid   larger: SMs finish closer together, the second step is longer
 * Launch: sum_blocks with a block for each THREADS * WIDTH * LOADS elements, up to MAX_BLOCKS,
 * then sum_partials with one block, which may overlap it. */
#include "../common/element.cuh"
#include "../common/overlap.cuh"

constexpr int WARPS = THREADS / 32;
constexpr int SPAN = THREADS * WIDTH * LOADS;
static_assert(THREADS % 32 == 0, "shuffles need whole warps");

/* This thread's share of x. Each slot of each load keeps its own sum, because short chains of
 * additions round less. */
__device__ __forceinline__ element thread_sum(const element *x, offset n)
{
    pack<WIDTH> sums[LOADS] = {};
    offset start = (offset)blockIdx.x * SPAN;
    for (; start + SPAN <= n; start += (offset)gridDim.x * SPAN) {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            sums[i] = sums[i] + load_pack<WIDTH>(x + start + (i * THREADS + threadIdx.x) * WIDTH);
    }

    /* At most one block is left with a span that the vector does not fill. */
    element sum = 0;
#pragma unroll
    for (int i = 0; i < LOADS * WIDTH; i++) {
        const offset at = start + i * THREADS + threadIdx.x;
        sum += sums[i / WIDTH].at[i % WIDTH] + (at < n ? x[at] : 0);
    }
    return sum;
}

/* Lane 0 gets the sum. */
__device__ __forceinline__ element warp_sum(element value)
{
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

__device__ __forceinline__ void sum_in_block(const element *x, element *block_sums, offset n)
{
    __shared__ element warp_sums[WARPS];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;

    const element of_warp = warp_sum(thread_sum(x, n));
    if (lane == 0)
        warp_sums[warp] = of_warp;
    __syncthreads();
    if (warp > 0)
        return;
    const element of_block = warp_sum(lane < WARPS ? warp_sums[lane] : 0);
    if (lane == 0)
        block_sums[blockIdx.x] = of_block;
}

__global__ void __launch_bounds__(THREADS)
    sum_blocks(const element *__restrict__ x, element *__restrict__ partial, offset n)
{
    let_next_step_start();
    sum_in_block(x, partial, n);
}

/* With __restrict__ the compiler would be free to read `partial` ahead of the wait. */
__global__ void __launch_bounds__(THREADS)
    sum_partials(const element *partial, element *total, offset count)
{
    wait_for_previous_step();
    sum_in_block(partial, total, count);
}
