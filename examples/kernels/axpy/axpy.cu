/* axpy.cu - y = a * x + y, with two bugs left in on purpose, for autotune.c to survive.
 *   THREADS  threads a block
 *   ITEMS    elements a thread  larger: more loads in flight, fewer blocks to fill the SMs
 *   BUG      0: none; 1: a wild write, which crashes; 2: a loop that never ends */
extern "C" __global__ void axpy(float a, const float *x, float *y, int n)
{
    const int first = blockIdx.x * THREADS * ITEMS + threadIdx.x;
    if (BUG == 1)
        y[first + (1LL << 40)] = 0;
    while (BUG == 2 && clock64() >= 0)
        continue;
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        const int i = first + item * THREADS;
        if (i < n)
            y[i] += a * x[i];
    }
}
