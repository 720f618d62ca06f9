/* profile.cu - kernels that find what a comparison needs to know of an output. */
#include "gpu/support/elements.cuh"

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
