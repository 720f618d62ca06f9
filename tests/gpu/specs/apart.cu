__constant__ float bias[1];

__global__ void shift(float *y, int n)
{
    const int i = blockIdx.x * BN + threadIdx.x;
    if (i < n)
        y[i] += bias[0];
}
