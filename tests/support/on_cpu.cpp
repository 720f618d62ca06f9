/* on_cpu.cpp - the support kernels as functions that C can call. The grid is one thread, which the
 * kernels' loops take over every element. PTX is left out, so f16 does not work here. */
#include <math.h>
#include <stdlib.h>

#define __CUDACC_RTC__
#define __global__
#define __device__
#define __shared__
#define __noinline__
#define __launch_bounds__(...)
#define asm(...) abort()
#define volatile(...) ("") /* only in `asm volatile(...)` does a bracket follow the word */

#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
#define __double_as_longlong(x) __builtin_bit_cast(long long, x)
#define __umul64hi(a, b) ((unsigned long long)((unsigned __int128)(a) * (b) >> 64))
#define __clzll __builtin_clzll
#define __ldcg(address) (*(address))
#define __shfl_down_sync(...) 0
#define __syncthreads()
#define __threadfence_system()
#define clock64() 0LL
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define atomicAdd(address, value) (*(address) += (value))
#define atomicMax(address, value) (*(address) = max(*(address), value))

struct uint4 {
    unsigned x, y, z, w;
};

struct ulonglong2 {
    unsigned long long x, y;
};

static const uint4 threadIdx = {0}, blockIdx = {0}, blockDim = {1}, gridDim = {1};

extern "C" {
unsigned all_shared[1];
}

#include "gpu/support/buffers.cu"
#include "gpu/support/compare.cu"
#include "gpu/support/profile.cu"
#include "gpu/support/timing.cu"
