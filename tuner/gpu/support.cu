/* support.cu - the tuner's own kernels. They make the data, check the output and steady the
 * timer, so that nothing large is ever copied to the host. `peek`, `block_stream` and `probe` take
 * one thread, and the rest any grid of whole warps. */
#include "base/draw.h"
#include "gpu/comparison.h"
#include "gpu/support.h"
#include "model/type.h"

typedef long long i64;
typedef unsigned long long u64;

/* Every first run waits for this file to compile, which unrolling would make twice as slow. */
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

/* Halves go through PTX, since cuda_fp16.h would triple this file's compile time. */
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

/* The same elements in each of `copies` copies that lie `stride` bytes apart. */
extern "C" __global__ void fill(char *data, u64 count, element_source from, u64 stride, int copies)
{
    FOR_EACH_INDEX(i, type_is_complex(from.type) ? 2 * count : count)
    {
        const u64 bits = part_of(from, i);
#pragma unroll 1
        for (int copy = 0; copy < copies; copy++)
            store_bits(data + copy * stride, i, size_of(type_part(from.type)), bits);
    }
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

extern "C" __global__ void poison(char *data, const void *want, u64 count, int type, u64 stride,
                                  int copies)
{
    FOR_EACH_INDEX(i, count)
    {
        const u64 bits = poison_for(load_bits(want, i, size_of(type)), type);
#pragma unroll 1
        for (int copy = 0; copy < copies; copy++)
            store_bits(data + copy * stride, i, size_of(type), bits);
    }
}

/* Shared memory keeps what the last kernel left, which may be just what the next one forgets to
 * load. Each block takes all the shared memory of an SM, so every SM gets one. */
extern "C" __global__ void poison_shared(unsigned words, unsigned pattern)
{
    extern __shared__ unsigned all_shared[];
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < words; i += blockDim.x)
        ((volatile unsigned *)all_shared)[i] = pattern;
}

__device__ unsigned char guard_byte(const unsigned char *address, unsigned pattern)
{
    return pattern >> 8 * ((u64)address % 4);
}

/* The guard zones are `zone` bytes on each side of a buffer. Indices below `zone` are in front. */
__device__ unsigned char *guard_address(unsigned char *data, u64 bytes, u64 zone, u64 i)
{
    return i < zone ? data - 1 - i : data + bytes + (i - zone);
}

extern "C" __global__ void write_guard(unsigned char *data, u64 bytes, u64 zone, unsigned pattern)
{
    FOR_EACH_INDEX(i, 2 * zone)
    {
        unsigned char *address = guard_address(data, bytes, zone, i);
        *address = guard_byte(address, pattern);
    }
}

extern "C" __global__ void check_guard(unsigned char *data, u64 bytes, u64 zone, unsigned pattern,
                                       flagged_elements *found)
{
    flagged_elements own = {};
    FOR_EACH_INDEX(i, 2 * zone)
    {
        const unsigned char *address = guard_address(data, bytes, zone, i);
        if (*address != guard_byte(address, pattern))
            flag_element(own, i);
    }
    report_flagged(found, own);
}

/* Depends on every byte and its place, but not on the order of adding. */
extern "C" __global__ void checksum(const unsigned char *data, u64 bytes, u64 *total)
{
    u64 sum = 0;
    FOR_EACH_INDEX(i, bytes / 16)
    {
        const ulonglong2 pair = ((const ulonglong2 *)data)[i];
        sum += mix_bits(mix_bits(pair.x + i * 0x9e3779b97f4a7c15ULL) + pair.y);
    }
    FOR_EACH_INDEX(i, bytes % 16)
    sum += mix_bits(data[bytes - 1 - i] + 256 * (i + 1));
    add_across_grid(total, sum);
}

__device__ void note_change(totals &own, complex_number now, complex_number before)
{
    const double change = magnitude_of(difference_of(now, before));
    if (change > 0 && isfinite(change)) {
        own.changed++;
        own.log_change += ilogb(change) + 0.5;
    }
}

/* `binades` may be null, and `before` is read only if the buffer is updated in place. */
extern "C" __global__ void summarize(const void *data, u64 count, element_source before,
                                     int in_place, totals *out, u64 *binades)
{
    __shared__ unsigned own_binades[BINADES];
#pragma unroll 1
    for (int b = threadIdx.x; b < BINADES; b += blockDim.x)
        own_binades[b] = 0;
    __syncthreads();
    totals own = {};
    FOR_EACH_INDEX(i, count)
    {
        const element e = element_at(data, i, before.type);
        const double magnitude = magnitude_of(e.value);
        own.wrapping_sum += e.bits;
        own.unordered_hash += mix_bits(e.bits + 1);
        own.sum += e.value.re;
        own.imaginary_sum += e.value.im;
        if (e.is_poison_nan) {
            flag_element(own.unwritten, i);
        } else if (isnan(magnitude)) {
            flag_element(own.nans, i);
        } else if (isfinite(magnitude) && magnitude != 0) {
            own.magnitude += magnitude;
            atomicAdd(&own_binades[binade_of(magnitude)], 1);
        }
        if (in_place)
            note_change(own, e.value, element_of(before, i).value);
    }
    report_flagged(&out->unwritten, own.unwritten);
    report_flagged(&out->nans, own.nans);
    add_across_grid(&out->magnitude, own.magnitude);
    add_across_grid(&out->sum, own.sum);
    add_across_grid(&out->imaginary_sum, own.imaginary_sum);
    add_across_grid(&out->wrapping_sum, own.wrapping_sum);
    add_across_grid(&out->unordered_hash, own.unordered_hash);
    add_across_grid(&out->changed, own.changed);
    add_across_grid(&out->log_change, own.log_change);
    __syncthreads();
#pragma unroll 1
    for (int b = threadIdx.x; binades && b < BINADES; b += blockDim.x)
        if (own_binades[b])
            atomicAdd(&binades[b], own_binades[b]);
}

/* Writes the mean magnitude of window w to scales[w + 1]. The zero at each end of `scales` gives
 * every window two neighbours. */
extern "C" __global__ void find_scales(const void *want, u64 count, int type, double mask,
                                       double *scales)
{
    FOR_EACH_INDEX(window, (count + SCALE_WINDOW - 1) / SCALE_WINDOW)
    {
        double sum = 0;
        int terms = 0;
#pragma unroll 1
        for (u64 i = window * SCALE_WINDOW; i < min(count, (window + 1) * SCALE_WINDOW); i++) {
            const double magnitude = magnitude_of(element_at(want, i, type).value);
            sum += sets_scale(magnitude, mask) ? magnitude : 0;
            terms += sets_scale(magnitude, mask);
        }
        scales[window + 1] = sum / max(terms, 1);
    }
}

/* Maps a value to an unsigned integer that sorts in the same order. */
__device__ u64 rank_of(u64 bits, int type)
{
    const u64 sign = 1ULL << (8 * size_of(type) - 1);
    if (is_kind<ELEMENT_FLOAT>(type) && bits & sign)
        return ~bits & (sign - 1);
    return is_kind<ELEMENT_UNSIGNED>(type) ? bits : bits ^ sign;
}

/* One step of a bitonic sort that works at any length: i meets i ^ partner_bits. */
extern "C" __global__ void sort_step(void *data, u64 count, int type, u64 partner_bits)
{
    FOR_EACH_INDEX(i, count)
    {
        const u64 other = i ^ partner_bits;
        if (other <= i || other >= count)
            continue;
        const u64 a = load_bits(data, i, size_of(type)), b = load_bits(data, other, size_of(type));
        if (rank_of(a, type) > rank_of(b, type)) {
            store_bits(data, i, size_of(type), b);
            store_bits(data, other, size_of(type), a);
        }
    }
}

/* Doubles cannot tell large 64-bit integers apart. */
__device__ bool is_integer_close(const comparison &rule, u64 got, u64 want, int type,
                                 differences &own)
{
    const u64 a = rank_of(got, type), b = rank_of(want, type);
    const double off = a > b ? a - b : b - a, size = fabs(decode(want, type));
    if (off > 0)
        own.max_error = fmaxf(own.max_error, off / (size + 1));
    return off <= rule.abs + rule.rel * size;
}

__device__ void report_differences(differences *out, const differences &own)
{
    report_flagged((flagged_elements *)&out->wrong, {own.wrong, own.not_first});
    add_across_grid(&out->missing, own.missing);
    add_across_grid(&out->counted, own.counted);
    add_across_grid(&out->squares, own.squares);
    add_across_grid(&out->along, own.along);
    add_across_grid(&out->weight, own.weight);
    add_across_grid(&out->changed, own.changed);
    add_across_grid(&out->change_off, own.change_off);
    add_across_grid(&out->change_slack, own.change_slack);
    /* Floats that are not negative order as their bits do. */
    if (own.max_error > *(volatile float *)&out->max_error)
        atomicMax((unsigned *)&out->max_error, __float_as_uint(own.max_error));
}

/* Compares each of `copies` copies of `got` with `want`. */
extern "C" __global__ void compare(element_source got, u64 stride, int copies, const void *want,
                                   const double *scales, element_source before, u64 count,
                                   comparison rule, differences *out)
{
    const int type = got.type;
    differences own = {};
    FOR_EACH_INDEX(i, count)
    {
        const element right = element_at(want, i, type);
        const double *near = scales + i / SCALE_WINDOW;
        const double scale = fmax(near[0], fmax(near[1], near[2]));
        const complex_number was =
            rule.checks_change ? element_of(before, i).value : complex_number{};
#pragma unroll 1
        for (int copy = 0; copy < copies; copy++) {
            const element e = element_of(got, i, copy * stride);
            const bool is_close =
                !is_kind<ELEMENT_FLOAT>(type)
                    ? is_integer_close(rule, e.bits, right.bits, type, own)
                : type_is_complex(type)
                    ? is_complex_close(&rule, e.value, right.value, was, scale, &own)
                    : is_real_close(&rule, e.value.re, right.value.re, was.re, scale, &own);
            /* An 8-bit float has so few NaNs that a right one may look like the poison. */
            if (is_close && !(e.is_poison_nan && e.bits != right.bits && size_of(type) > 1))
                continue;
            own.missing += is_kind<ELEMENT_FLOAT>(type) ? isnan(e.value.re) || isnan(e.value.im)
                                                        : e.bits == poison_for(right.bits, type);
            if (own.wrong++ == 0)
                own.not_first = ~i;
        }
    }
    report_differences(out, own);
}

extern "C" __global__ void peek(const void *data, u64 i, int type, complex_number *number)
{
    *number = element_at(data, i, type).value;
}

/* Flushes L2 by reading zeros. Writing would leave dirty lines, and the timed kernel would pay
 * to evict them. */
extern "C" __global__ void flush_l2(uint4 *zeros, u64 count)
{
    unsigned seen = 0;
    FOR_EACH_INDEX(i, count)
    {
        const uint4 part = __ldcg(zeros + i);
        seen |= part.x | part.y | part.z | part.w;
    }
    if (seen)
        zeros->x = 0; /* never, but the loads must not be optimised away */
}

/* The plain copy that is the baseline of memory-bound kernels. */
extern "C" __global__ void copy(uint4 *to, const uint4 *from, u64 count)
{
    FOR_EACH_INDEX(i, count)
    to[i] = from[i];
}

/* Keeps the stream waiting until the host has queued what is to be timed. It gives up after some
 * 20 ms, because a host call that synchronises would otherwise never return. */
extern "C" __global__ void block_stream(const volatile unsigned *released, unsigned ticket)
{
    for (const i64 start = clock64(); *released != ticket && clock64() - start < 40000000;) {
    }
}

__device__ u64 nanoseconds()
{
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* The timer may tick only every microsecond, so both ends are read just after a tick. */
__device__ u64 first_tick_after(u64 time)
{
    u64 now;
    while ((now = nanoseconds()) <= time) {
    }
    return now;
}

/* Tells the host that it has started, then measures the SM's clock. */
extern "C" __global__ void probe(volatile unsigned *started, unsigned ticket,
                                 volatile unsigned *khz)
{
    *started = ticket;
    __threadfence_system();
    const u64 begin = first_tick_after(nanoseconds());
    const i64 cycles = clock64();
    const u64 end = first_tick_after(begin + 8000);
    *khz = (clock64() - cycles) * 1000000 / (end - begin);
}

__device__ __noinline__ float hog_issue_slots(float x)
{
    float a = x, b = x + 1, c = x + 2, d = x + 3;
#pragma unroll
    for (int i = 0; i < 32; i++)
        a = a * x + 1, b = b * x + 1, c = c * x + 1, d = d * x + 1;
    return a + b + c + d;
}

/* Runs beside a kernel for `cycles`, to pull its warps out of step. Each quarter of an SM has
 * its own warp scheduler. Every few microseconds, the warps of each quarter switch between taking
 * all its issue slots, writing to memory, and sleeping. */
extern "C" __global__ void __launch_bounds__(512)
    background_load(unsigned *zeros, u64 count, u64 seed, i64 cycles)
{
    const u64 quarter = mix_bits(seed + 4 * blockIdx.x + threadIdx.x / 32 % 4);
    const int log2_period = 10 + (seed + blockIdx.x) % 4;
    const u64 place_mask = ~0ULL >> (__clzll(count) + 1);
    float x = 0;
    for (i64 start = clock64(), now = start; now - start < cycles; now = clock64()) {
        const unsigned activity = mix_bits(quarter + (now >> log2_period)) % 8;
        unsigned *somewhere = zeros + (mix_bits(now + threadIdx.x) & place_mask);
        if (activity < 3)
            x = hog_issue_slots(hog_issue_slots(x));
        else if (activity == 3)
            *(volatile unsigned *)somewhere = 0;
        else
            __nanosleep(200);
    }
    if (x == -1)
        *zeros = 0; /* never, but the arithmetic must not be optimised away */
}
