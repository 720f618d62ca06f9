/* reference_linear.cu - reference.cu with the options of linear.cuh. It is a file of its own
 * because any edit to a reference makes all the results that were checked against it stale. */
#include "linear.cuh"

__global__ void linear_reference(const stored *a, const stored *b, stored *c, int m, int n, int k,
                                 const stored *bias)
{
    const offset col = (offset)blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= n)
        return;
    for (offset row = blockIdx.y * blockDim.y + threadIdx.y; row < m;
         row += gridDim.y * blockDim.y) {
        wide_element sum = BIAS ? (element)bias[col] : 0;
        for (offset i = 0; i < k; i++)
            sum += (wide_element)(element)a[row * k + i] *
                   (element)b[B_NK ? col * k + i : i * n + col];
        c[row * n + col] = (stored)(element)sum;
    }
}
