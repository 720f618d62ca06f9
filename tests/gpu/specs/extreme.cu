/* The largest or least of x by atomics. With STARTS = 0 the result is never given a start. */
__global__ void start(unsigned *result)
{
    *result = LEAST ? 0xffffffff : 0;
}

__global__ void extreme(const unsigned *x, unsigned *running, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        if (LEAST)
            atomicMin(running, x[i]);
        else
            atomicMax((int *)running, (int)x[i]);
}

__global__ void finish(const unsigned *running, unsigned *result)
{
    *result = *running;
}
