/* Scales and shifts a vector by way of dynamic shared memory, written for KTT. */
__constant__ float shift[1];

extern "C" __global__ void scale(const float2 *x, const float *noise, float *y, float factor)
{
    extern __shared__ float2 staged[];
    const int i = blockIdx.x * GROUP + threadIdx.x;
    staged[threadIdx.x] = x[i];
    const float2 pair = STAGE ? staged[threadIdx.x] : x[i];
    y[i] = factor * (pair.x + pair.y) + noise[i] + shift[0];
}
