/* linear.cuh - the options that make the product a linear layer. The spec defines each only where
 * it is chosen.
 *   B_NK  B is stored as N x K, so that its rows run along K like A's
 *   BIAS  `bias` has an element for each column of C; without it, the pointer is null */
#ifndef MATMUL_LINEAR_CUH
#define MATMUL_LINEAR_CUH

#include "stored.cuh"

#ifndef B_NK
#define B_NK 0
#endif
#ifndef BIAS
#define BIAS 0
#endif

/* A whole sum, before its one rounding. Where K is split, only add_splits calls this. */
__device__ __forceinline__ element biased(element sum, const stored *bias, offset col)
{
    return BIAS ? sum + (element)bias[col] : sum;
}

#endif
