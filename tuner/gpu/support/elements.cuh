/* elements.cuh - what the support kernels share: elements of any type, and sums over a grid. */
#ifndef GPU_SUPPORT_ELEMENTS_CUH
#define GPU_SUPPORT_ELEMENTS_CUH

#include "base/draw.h"
#include "gpu/comparison.h"
#include "gpu/support.h"
#include "model/type.h"

typedef long long i64;
typedef unsigned long long u64;

/* Every first run waits for these kernels to compile, which unrolling would make twice as slow. */
#define FOR_EACH_INDEX(i, count)                                                                   \
    _Pragma("unroll 1") for (u64 i = blockIdx.x * (u64)blockDim.x + threadIdx.x; i < (count);      \
                             i += (u64)gridDim.x * blockDim.x)

__device__ constexpr u64 log2_of(int n)
{
    return n > 1 ? 1 + log2_of(n / 2) : 0;
}

/* The sizes are packed into one constant, three bits for each type, so no table lies in memory. */
__device__ constexpr int size_of(int type)
{
#define OR_LOG2_BYTES(id, number, tensor_map, name, bytes, ...) | log2_of(bytes) << 3 * id
    constexpr u64 log2_bytes = 0 ELEMENT_TYPES(OR_LOG2_BYTES);
    return 1 << (log2_bytes >> 3 * type & 7);
}

/* The compiler folds the tests for neighbouring types into one comparison. */
template <element_kind wanted> __device__ constexpr bool is_kind(int type)
{
#define OR_MATCHES(id, number, tensor_map, name, bytes, kind, ...) | (kind == wanted && type == id)
    return false ELEMENT_TYPES(OR_MATCHES);
}

__device__ u64 load_bits(const void *data, u64 i, int size)
{
    return size == 4   ? ((const unsigned *)data)[i]
           : size == 2 ? ((const unsigned short *)data)[i]
           : size == 8 ? ((const u64 *)data)[i]
                       : ((const unsigned char *)data)[i];
}

__device__ void store_bits(void *data, u64 i, int size, u64 bits)
{
    if (size == 4)
        ((unsigned *)data)[i] = bits;
    else if (size == 2)
        ((unsigned short *)data)[i] = bits;
    else if (size == 8)
        ((u64 *)data)[i] = bits;
    else
        ((unsigned char *)data)[i] = bits;
}

__device__ i64 extend_sign(u64 bits, int type)
{
    const int unused = 64 - 8 * size_of(type);
    return (i64)(bits << unused) >> unused;
}

/* An 8-bit float's code, put at the top of a double's fraction, is its value times a power of two.
 * That holds for subnormal numbers too. */
__device__ double decode_fp8(u64 bits, bool is_e4m3)
{
    const u64 code = bits & 0x7f, not_finite = code >= (is_e4m3 ? 0x7f : 0x7c) ? 0x7ff : 0;
    const u64 wide = bits >> 7 << 63 | not_finite << 52 | code << (is_e4m3 ? 49 : 50);
    return __longlong_as_double(wide) * (is_e4m3 ? 0x1p1016 : 0x1p1008);
}

/* The reverse, for a number that fits. It rounds to nearest, and ties to even. */
__device__ u64 encode_fp8(double number, bool is_e4m3)
{
    const int shift = is_e4m3 ? 49 : 50;
    const u64 wide = __double_as_longlong(number * (is_e4m3 ? 0x1p-1016 : 0x1p-1008));
    const u64 rounded = wide + (1ULL << (shift - 1)) - 1 + (wide >> shift & 1);
    return wide >> 63 << 7 | (rounded >> shift & 0x7f);
}

/* Halves go through PTX, since cuda_fp16.h would triple the compile time. */
__device__ double decode(u64 bits, int type)
{
    if (type == TYPE_F32 || type == TYPE_BF16)
        return __uint_as_float(type == TYPE_F32 ? bits : bits << 16);
    if (type == TYPE_F16) {
        float wide;
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"((unsigned short)bits));
        return wide;
    }
    if (type == TYPE_F64)
        return __longlong_as_double(bits);
    if (type == TYPE_E4M3 || type == TYPE_E5M2)
        return decode_fp8(bits, type == TYPE_E4M3);
    return is_kind<ELEMENT_SIGNED>(type) ? (double)extend_sign(bits, type) : (double)bits;
}

__device__ u64 encode_real(double number, int type)
{
    if (type == TYPE_F64)
        return __double_as_longlong(number);
    if (type == TYPE_E4M3 || type == TYPE_E5M2)
        return encode_fp8(number, type == TYPE_E4M3);
    if (type == TYPE_F16) {
        unsigned short half;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"((float)number));
        return half;
    }
    const unsigned bits = __float_as_uint((float)number);
    return type == TYPE_F32 ? bits : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <typename T> __device__ __noinline__ void add_across_grid(T *total, T part)
{
    for (int lanes = 16; lanes > 0; lanes /= 2)
        part += __shfl_down_sync(~0U, part, lanes);
    if (threadIdx.x % 32 == 0 && part != 0)
        atomicAdd(total, part);
}

__device__ void flag_element(flagged_elements &own, u64 i)
{
    if (own.count++ == 0)
        own.not_first = ~i;
}

__device__ void report_flagged(flagged_elements *found, flagged_elements own)
{
    add_across_grid(&found->count, own.count);
    if (own.count)
        atomicMax(&found->not_first, own.not_first);
}

__device__ __noinline__ u64 draw(double min, double max, u64 seed, int type, int in_runs, u64 i)
{
    const u64 random = draw_bits(seed, i, in_runs);
    const u64 bits = !is_kind<ELEMENT_FLOAT>(type)
                         ? (i64)min + __umul64hi(random, (u64)(i64)max - (u64)(i64)min + 1)
                         : encode_real(min + (max - min) * (random >> 11) * 0x1p-53, type);
    return bits & ~0ULL >> (64 - 8 * size_of(type));
}

/* Here i counts parts, of which a complex element has two. */
__device__ u64 part_of(const element_source &c, u64 i, u64 offset = 0)
{
    const int type = type_part(c.type);
    if (c.given)
        return load_bits(c.given + offset, i, size_of(type));
    const bool is_zero = type_is_complex(c.type) && i % 2 == 1 && c.min == c.max;
    return is_zero ? 0 : draw(c.min, c.max, c.seed, type, c.in_runs, i);
}

/* A float is poisoned with all ones, a NaN that arithmetic never produces at 16 bits or more.
 * Integers have no NaN, so each is set as far as it can be from the right answer. */
__device__ u64 poison_for(u64 want, int type)
{
    const int width = 8 * size_of(type);
    return is_kind<ELEMENT_FLOAT>(type) ? ~0ULL >> (64 - width) : want ^ 1ULL << (width - 1);
}

/* An element of any type. One that is not complex has an imaginary part of 0. */
struct element {
    complex_number value;
    u64 bits; /* of a complex one, a hash of them */
    bool is_poison_nan;
};

__device__ __noinline__ element element_of(element_source from, u64 i, u64 offset = 0)
{
    const int type = type_part(from.type);
    const bool is_complex = type_is_complex(from.type);
    const u64 re = part_of(from, is_complex ? 2 * i : i, offset), nan = poison_for(0, type);
    const u64 im = is_complex ? part_of(from, 2 * i + 1, offset) : 0;
    return {{decode(re, type), is_complex ? decode(im, type) : 0},
            is_complex ? mix_bits(re) + im : re,
            is_kind<ELEMENT_FLOAT>(type) && (re == nan || im == nan)};
}

__device__ element element_at(const void *data, u64 i, int type)
{
    return element_of({(const char *)data, 0, 0, 0, type, 0}, i);
}

__device__ double magnitude_of(complex_number z)
{
    return z.im == 0 ? fabs(z.re) : modulus_of(z);
}

/* Maps a value to an unsigned integer that sorts in the same order. */
__device__ u64 rank_of(u64 bits, int type)
{
    const u64 sign = 1ULL << (8 * size_of(type) - 1);
    if (is_kind<ELEMENT_FLOAT>(type) && bits & sign)
        return ~bits & (sign - 1);
    return is_kind<ELEMENT_UNSIGNED>(type) ? bits : bits ^ sign;
}

#endif
