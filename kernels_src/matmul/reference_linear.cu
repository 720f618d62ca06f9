/* reference_linear.cu - reference.cu with the options of linear.cuh. It is a file of its own
 * because any edit to a reference makes all the results that were checked against it stale. */
#include "linear.cuh"

__global__ void matmul_reference(const stored *a, const stored *b,
#if BIAS
                                 const stored *bias,
#endif
                                 stored *c, int m, int n, int k)
{
    const offset col = (offset)blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= n)
        return;
    for (offset row = blockIdx.y * blockDim.y + threadIdx.y; row < m;
         row += gridDim.y * blockDim.y) {
        wide_element sum = 0;
        for (offset i = 0; i < k; i++)
            sum += (wide_element)(element)a[row * k + i] *
                   (element)b[B_NK ? col * k + i : i * n + col];
#if BIAS
        sum += (element)bias[col];
#endif
        c[row * n + col] = (stored)(element)sum;
    }
}
