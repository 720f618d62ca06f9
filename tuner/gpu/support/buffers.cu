/* buffers.cu - kernels that fill and poison buffers, and notice writes where none may be. */
#include "gpu/support/elements.cuh"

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

/* Byte i of a buffer's two guard zones. Those below GUARD_BYTES are in front of it. */
__device__ unsigned char *guard_address(const region &r, u64 i)
{
    return i < GUARD_BYTES ? r.data - 1 - i : r.data + r.bytes + (i - GUARD_BYTES);
}

/* Without this, which needs sm_70, each thread copies a parameter whose address it takes. */
#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

#define FOR_EACH_REGION(r, list)                                                                   \
    _Pragma("unroll 1") for (const region *r = (list).at; r < (list).at + (list).count; r++)

extern "C" __global__ void write_guards(const IN_PLACE region_list buffers)
{
    FOR_EACH_REGION(r, buffers)
    FOR_EACH_INDEX(i, 2 * GUARD_BYTES)
    {
        unsigned char *address = guard_address(*r, i);
        *address = guard_byte(address, r->pattern);
    }
}

extern "C" __global__ void check_guards(const IN_PLACE region_list buffers)
{
    FOR_EACH_REGION(r, buffers)
    {
        flagged_elements own = {};
        FOR_EACH_INDEX(i, 2 * GUARD_BYTES)
        {
            const unsigned char *address = guard_address(*r, i);
            if (*address != guard_byte(address, r->pattern))
                flag_element(own, i);
        }
        report_flagged((flagged_elements *)r->found, own);
    }
}

/* A checksum depends on every byte and its place, but not on the order of adding. A region of 16
 * bytes or more must be aligned to 16. */
extern "C" __global__ void checksums(const IN_PLACE region_list buffers)
{
    FOR_EACH_REGION(r, buffers)
    {
        u64 sum = 0;
        FOR_EACH_INDEX(i, r->bytes / 16)
        {
            const ulonglong2 pair = ((const ulonglong2 *)r->data)[i];
            sum += mix_bits(mix_bits(pair.x + i * 0x9e3779b97f4a7c15ULL) + pair.y);
        }
        FOR_EACH_INDEX(i, r->bytes % 16)
        sum += mix_bits(r->data[r->bytes - 1 - i] + 256 * (i + 1));
        add_across_grid((u64 *)r->found, sum);
    }
}
