/* pad_rows.cuh - what pad_rows.cu does where rows of A or B do not start on 16 bytes. Asynchronous
 * copies and TMA need aligned addresses, and a row of 16-bit elements may not even start on a word.
 * So that matrix is first copied to scratch memory, with zeros after each row. */
#ifndef MATMUL_PAD_ROWS_CUH
#define MATMUL_PAD_ROWS_CUH

#include "linear.cuh"

constexpr int CHUNK_BYTES = 16, CHUNK = CHUNK_BYTES / sizeof(stored);

__device__ __forceinline__ bool needs_padding(unsigned cols)
{
    return cols % CHUNK != 0;
}

/* Long rows might as well start on cache lines. parts.lua has the same rule. */
__device__ __forceinline__ unsigned padded_length(unsigned cols)
{
    const unsigned unit = needs_padding(cols) && cols > 32 * CHUNK ? 8 * CHUNK : CHUNK;
    return (cols + unit - 1) & -unit;
}

#endif
