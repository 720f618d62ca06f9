/* product.cuh - a warp's work on one slice of K, for each type. */
#ifndef MATMUL_MMA_PRODUCT_CUH
#define MATMUL_MMA_PRODUCT_CUH

#include "ptx.cuh"
#include "tiles.cuh"

/* A patch takes two products, one for each half of its columns. */
struct fragments {
    unsigned a[PATCHES_M][4], b[PATCHES_N][4];
};

struct sums {
    float at[PATCHES_M][PATCHES_N][2][4];
};

/* The bytes of its tiles at which a lane starts to read. */
struct reader {
    int a, b;
};

__device__ __forceinline__ reader start_reader(seat own)
{
    const int k = own.group * SLICES * SLICE;
    const int row = own.lane % 16, col = own.lane / 16 * CHUNK;
    return {a_tile::byte_of(own.row + row, k + col),
            B_NK         ? b_tile::byte_of(own.col + own.lane / 16 * 8 + own.lane % 8,
                                           k + own.lane / 8 % 2 * CHUNK)
            : BYTES == 2 ? b_tile::byte_of(k + row, own.col + col)
                         : b_tile::byte_of(k + own.lane % 4, own.col + own.lane / 4)};
}

/* No instruction transposes 32-bit elements. Reading them in pairs would cost more in moves between
 * registers than it saves. */
__device__ __forceinline__ void read_singly(unsigned (&to)[4], char *tile, int at, int k, int col)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        to[i] = *reinterpret_cast<const unsigned *>(
            b_tile::address(tile, at, k + i % 2 * CHUNK, col + i / 2 * 8));
}

__device__ __forceinline__ void read_fragments(fragments &x, int stage, reader from, int slice)
{
    char *const a = shared_at(stage), *const b = a + a_tile::SIZE;
    const int k = slice * SLICE;
#pragma unroll
    for (int i = 0; i < PATCHES_M; i++)
        load_squares(x.a[i], a_tile::address(a, from.a, i * BAND, k));
#pragma unroll
    for (int j = 0; j < PATCHES_N; j++)
        if (B_NK)
            load_squares(x.b[j], b_tile::address(b, from.b, j * PATCH, k));
        else if (BYTES == 2)
            load_squares_transposed(x.b[j], b_tile::address(b, from.b, k, j * PATCH));
        else
            read_singly(x.b[j], b, from.b, k, j * PATCH);
}

template <typename Change>
__device__ __forceinline__ fragments changed(const fragments &x, Change change)
{
    fragments y;
#pragma unroll
    for (int word = 0; word < 4; word++) {
#pragma unroll
        for (int i = 0; i < PATCHES_M; i++)
            y.a[i][word] = change(x.a[i][word]);
#pragma unroll
        for (int j = 0; j < PATCHES_N; j++)
            y.b[j][word] = change(x.b[j][word]);
    }
    return y;
}

/* What rounding to TF32 loses, itself rounded. */
__device__ __forceinline__ unsigned low_part(unsigned bits)
{
    const float rest = __uint_as_float(bits) - __uint_as_float(round_to_tf32(bits));
    return round_to_tf32(__float_as_uint(rest));
}

/* Tensor cores cut sums off towards zero, so in a long chain their errors pile up. This chain
 * starts from zero, takes the small terms first, and joins the running sum in a rounded addition.
 */
__device__ __forceinline__ void add_three_products(float (&sum)[4], const unsigned (&a)[4],
                                                   const unsigned (&a_low)[4], const unsigned *b,
                                                   const unsigned *b_low)
{
    float part[4] = {};
    mma(part, a_low, b[0], b[1]);
    mma(part, a, b_low[0], b_low[1]);
    mma(part, a, b[0], b[1]);
#pragma unroll
    for (int i = 0; i < 4; i++)
        sum[i] += part[i];
}

/* Odd rows run backwards, so that every product shares an operand with the one before it. */
__device__ __forceinline__ void multiply_add(sums &sum, const fragments &raw)
{
    const fragments x = BYTES == 2 ? raw : changed(raw, round_to_tf32);
    const fragments low = F32X3 ? changed(raw, low_part) : raw;
#pragma unroll
    for (int i = 0; i < PATCHES_M; i++)
#pragma unroll
        for (int turn = 0; turn < 2 * PATCHES_N; turn++) {
            const int column = i % 2 ? 2 * PATCHES_N - 1 - turn : turn;
            const int j = column / 2, half = column % 2;
            const unsigned *b = x.b[j] + 2 * half;
            if (F32X3)
                add_three_products(sum.at[i][j][half], x.a[i], low.a[i], b, low.b[j] + 2 * half);
            else
                mma(sum.at[i][j][half], x.a[i], b[0], b[1]);
        }
}

#endif
