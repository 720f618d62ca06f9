/* reference.cu - the same in two launches, whose order does the barrier's work. */
__global__ void find_largest(const float *x, float *, unsigned *largest, long long n)
{
    float own = 0;
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        own = fmaxf(own, fabsf(x[i]));
    atomicMax(largest, __float_as_uint(own));
}

__global__ void divide(const float *x, float *y, const unsigned *largest, long long n)
{
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = x[i] / __uint_as_float(*largest);
}
