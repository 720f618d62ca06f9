/* timing.cu - kernels that steady the timer or disturb a check, and one that reads an element. */
#include "gpu/support/elements.cuh"

extern "C" __global__ void peek(const void *data, u64 i, int type, complex_number *number)
{
    *number = element_at(data, i, type).value;
}

/* Flushes L2 by reading zeros. Writing would leave dirty lines, and the timed kernel would pay
 * to evict them. */
extern "C" __global__ void flush_l2(uint4 *zeros, u64 count)
{
    unsigned seen = 0;
    FOR_EACH_INDEX(i, count)
    {
        const uint4 part = __ldcg(zeros + i);
        seen |= part.x | part.y | part.z | part.w;
    }
    if (seen)
        zeros->x = 0; /* never, but the loads must not be optimised away */
}

/* The plain copy that is the baseline of memory-bound kernels. */
extern "C" __global__ void copy(uint4 *to, const uint4 *from, u64 count)
{
    FOR_EACH_INDEX(i, count)
    to[i] = from[i];
}

/* Keeps the stream waiting until the host has queued what is to be timed. It gives up after some
 * 20 ms, because a host call that synchronises would otherwise never return. */
extern "C" __global__ void block_stream(const volatile unsigned *released, unsigned ticket)
{
    for (const i64 start = clock64(); *released != ticket && clock64() - start < 40000000;) {
    }
}

__device__ u64 nanoseconds()
{
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* The timer may tick only every microsecond, so both ends are read just after a tick. */
__device__ u64 first_tick_after(u64 time)
{
    u64 now;
    while ((now = nanoseconds()) <= time) {
    }
    return now;
}

/* Tells the host that it has started, then measures the SM's clock. */
extern "C" __global__ void probe(volatile unsigned *started, unsigned ticket,
                                 volatile unsigned *khz)
{
    *started = ticket;
    __threadfence_system();
    const u64 begin = first_tick_after(nanoseconds());
    const i64 cycles = clock64();
    const u64 end = first_tick_after(begin + 8000);
    *khz = (clock64() - cycles) * 1000000 / (end - begin);
}

__device__ __noinline__ float hog_issue_slots(float x)
{
    float a = x, b = x + 1, c = x + 2, d = x + 3;
#pragma unroll
    for (int i = 0; i < 32; i++)
        a = a * x + 1, b = b * x + 1, c = c * x + 1, d = d * x + 1;
    return a + b + c + d;
}

/* Runs beside a kernel for `cycles`, to pull its warps out of step. Each quarter of an SM has
 * its own warp scheduler. Every few microseconds, the warps of each quarter switch between taking
 * all its issue slots, writing to memory, and sleeping. */
extern "C" __global__ void __launch_bounds__(512)
    background_load(unsigned *zeros, u64 count, u64 seed, i64 cycles)
{
    const u64 quarter = mix_bits(seed + 4 * blockIdx.x + threadIdx.x / 32 % 4);
    const int log2_period = 10 + (seed + blockIdx.x) % 4;
    const u64 place_mask = ~0ULL >> (__clzll(count) + 1);
    float x = 0;
    for (i64 start = clock64(), now = start; now - start < cycles; now = clock64()) {
        const unsigned activity = mix_bits(quarter + (now >> log2_period)) % 8;
        unsigned *somewhere = zeros + (mix_bits(now + threadIdx.x) & place_mask);
        if (activity < 3)
            x = hog_issue_slots(hog_issue_slots(x));
        else if (activity == 3)
            *(volatile unsigned *)somewhere = 0;
#if __CUDA_ARCH__ >= 700 /* before that, the warp only spins */
        else
            __nanosleep(200);
#endif
    }
    if (x == -1)
        *zeros = 0; /* never, but the arithmetic must not be optimised away */
}
