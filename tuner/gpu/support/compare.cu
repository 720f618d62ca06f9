/* compare.cu - the kernel that compares an output with the right one. */
#include "gpu/support/elements.cuh"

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
