__constant__ float gain[1];

/* B and N together spell the tunable BN, but nothing here can paste them. */
__global__ void scale(const float *A, float *B, int N)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N)
        B[i] = A[i] * gain[0] + EXTRA;
}
