/* rms.cu - the RMS norm of each row, in bf16. docs/python.md tunes it from PyTorch.
 *   THREADS  threads a row     more: a long row is done sooner, a short one leaves them idle
 *   WIDTH    elements a load   more: fewer instructions; it must divide the row's length
 * Launch: a block of THREADS for each row. */
#include <cuda_bf16.h>

#ifndef WIDTH
#define WIDTH 1
#endif

struct alignas(2 * WIDTH) pack {
    __nv_bfloat16 at[WIDTH];
};

/* Gives every thread of the block the sum. */
__device__ float block_sum(float value)
{
    __shared__ float of_warp[THREADS / 32];
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    float sum = 0;
    for (int warp = 0; warp < THREADS / 32; warp++)
        sum += of_warp[warp];
    return sum;
}

__global__ void rms_norm(__nv_bfloat16 *__restrict__ y, const __nv_bfloat16 *__restrict__ x,
                         const __nv_bfloat16 *__restrict__ w, float eps, int cols)
{
    const pack *row = reinterpret_cast<const pack *>(x + (size_t)blockIdx.x * cols);
    pack *out = reinterpret_cast<pack *>(y + (size_t)blockIdx.x * cols);

    float squares = 0;
    for (int i = threadIdx.x; i < cols / WIDTH; i += THREADS) {
        const pack values = row[i];
        for (int k = 0; k < WIDTH; k++)
            squares += float(values.at[k]) * float(values.at[k]);
    }
    const float factor = rsqrtf(block_sum(squares) / cols + eps);

    for (int i = threadIdx.x; i < cols / WIDTH; i += THREADS) {
        const pack values = row[i], weights = reinterpret_cast<const pack *>(w)[i];
        pack results;
        for (int k = 0; k < WIDTH; k++)
            results.at[k] = float(values.at[k]) * factor * float(weights.at[k]);
        out[i] = results;
    }
}
