/* pad_b.cu - a first step for `register` and `pipelined`, which fetch B an element at a time
 * unless its rows start on 16 bytes. Where shares.lua finds that it pays, B is copied to rows of
 * `pitch` elements. Launch: a thread along x for each of those, and any number of blocks along y.
 */
#include "../common/element.cuh"

/* It does not let the next step start early, whose blocks would crowd on the first SMs to finish.
 */
__global__ void __launch_bounds__(128)
    pad_b(const element *__restrict__ b, element *__restrict__ padded, int n, int k, int pitch)
{
    constexpr int ROWS = 8; /* loads in flight */
    const offset col = (offset)blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (offset row = blockIdx.y * ROWS; row < k && col < pitch; row += gridDim.y * ROWS) {
        const int rows = k - row;
        element values[ROWS] = {};
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (i < rows && col < n)
                values[i] = b[(row + i) * n + col];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            if (i < rows)
                padded[(row + i) * pitch + col] = values[i];
    }
}
