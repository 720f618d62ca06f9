/* wgmma.cuh - the product of a 64 x k and a k x WIDTH matrix, made in the background by the four
 * warps of a warpgroup. The includer defines WIDTH as a literal multiple of 8, up to 256.
 * Sum i of lane l in warp w is in row 16 w + l / 4 + 8 (i / 2 % 2), column 8 (i / 4) + 2 (l % 4) +
 * i % 2. */
#ifndef MATMUL_HOPPER_WGMMA_CUH
#define MATMUL_HOPPER_WGMMA_CUH

constexpr int SUMS = WIDTH / 2;
typedef float sums[SUMS];
typedef unsigned long long descriptor;

/* The instruction names every sum, so each width needs its own list of operands. */
#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define OPERANDS_8(d) FOUR(d, 0)
#define OPERANDS_16(d) OPERANDS_8(d), FOUR(d, 4)
#define OPERANDS_24(d) OPERANDS_16(d), FOUR(d, 8)
#define OPERANDS_32(d) OPERANDS_24(d), FOUR(d, 12)
#define OPERANDS_40(d) OPERANDS_32(d), FOUR(d, 16)
#define OPERANDS_48(d) OPERANDS_40(d), FOUR(d, 20)
#define OPERANDS_56(d) OPERANDS_48(d), FOUR(d, 24)
#define OPERANDS_64(d) OPERANDS_56(d), FOUR(d, 28)
#define OPERANDS_72(d) OPERANDS_64(d), FOUR(d, 32)
#define OPERANDS_80(d) OPERANDS_72(d), FOUR(d, 36)
#define OPERANDS_88(d) OPERANDS_80(d), FOUR(d, 40)
#define OPERANDS_96(d) OPERANDS_88(d), FOUR(d, 44)
#define OPERANDS_104(d) OPERANDS_96(d), FOUR(d, 48)
#define OPERANDS_112(d) OPERANDS_104(d), FOUR(d, 52)
#define OPERANDS_120(d) OPERANDS_112(d), FOUR(d, 56)
#define OPERANDS_128(d) OPERANDS_120(d), FOUR(d, 60)
#define OPERANDS_136(d) OPERANDS_128(d), FOUR(d, 64)
#define OPERANDS_144(d) OPERANDS_136(d), FOUR(d, 68)
#define OPERANDS_152(d) OPERANDS_144(d), FOUR(d, 72)
#define OPERANDS_160(d) OPERANDS_152(d), FOUR(d, 76)
#define OPERANDS_168(d) OPERANDS_160(d), FOUR(d, 80)
#define OPERANDS_176(d) OPERANDS_168(d), FOUR(d, 84)
#define OPERANDS_184(d) OPERANDS_176(d), FOUR(d, 88)
#define OPERANDS_192(d) OPERANDS_184(d), FOUR(d, 92)
#define OPERANDS_200(d) OPERANDS_192(d), FOUR(d, 96)
#define OPERANDS_208(d) OPERANDS_200(d), FOUR(d, 100)
#define OPERANDS_216(d) OPERANDS_208(d), FOUR(d, 104)
#define OPERANDS_224(d) OPERANDS_216(d), FOUR(d, 108)
#define OPERANDS_232(d) OPERANDS_224(d), FOUR(d, 112)
#define OPERANDS_240(d) OPERANDS_232(d), FOUR(d, 116)
#define OPERANDS_248(d) OPERANDS_240(d), FOUR(d, 120)
#define OPERANDS_256(d) OPERANDS_248(d), FOUR(d, 124)
#define NUMBERS_8 "%0, %1, %2, %3"
#define NUMBERS_16 NUMBERS_8 ", %4, %5, %6, %7"
#define NUMBERS_24 NUMBERS_16 ", %8, %9, %10, %11"
#define NUMBERS_32 NUMBERS_24 ", %12, %13, %14, %15"
#define NUMBERS_40 NUMBERS_32 ", %16, %17, %18, %19"
#define NUMBERS_48 NUMBERS_40 ", %20, %21, %22, %23"
#define NUMBERS_56 NUMBERS_48 ", %24, %25, %26, %27"
#define NUMBERS_64 NUMBERS_56 ", %28, %29, %30, %31"
#define NUMBERS_72 NUMBERS_64 ", %32, %33, %34, %35"
#define NUMBERS_80 NUMBERS_72 ", %36, %37, %38, %39"
#define NUMBERS_88 NUMBERS_80 ", %40, %41, %42, %43"
#define NUMBERS_96 NUMBERS_88 ", %44, %45, %46, %47"
#define NUMBERS_104 NUMBERS_96 ", %48, %49, %50, %51"
#define NUMBERS_112 NUMBERS_104 ", %52, %53, %54, %55"
#define NUMBERS_120 NUMBERS_112 ", %56, %57, %58, %59"
#define NUMBERS_128 NUMBERS_120 ", %60, %61, %62, %63"
#define NUMBERS_136 NUMBERS_128 ", %64, %65, %66, %67"
#define NUMBERS_144 NUMBERS_136 ", %68, %69, %70, %71"
#define NUMBERS_152 NUMBERS_144 ", %72, %73, %74, %75"
#define NUMBERS_160 NUMBERS_152 ", %76, %77, %78, %79"
#define NUMBERS_168 NUMBERS_160 ", %80, %81, %82, %83"
#define NUMBERS_176 NUMBERS_168 ", %84, %85, %86, %87"
#define NUMBERS_184 NUMBERS_176 ", %88, %89, %90, %91"
#define NUMBERS_192 NUMBERS_184 ", %92, %93, %94, %95"
#define NUMBERS_200 NUMBERS_192 ", %96, %97, %98, %99"
#define NUMBERS_208 NUMBERS_200 ", %100, %101, %102, %103"
#define NUMBERS_216 NUMBERS_208 ", %104, %105, %106, %107"
#define NUMBERS_224 NUMBERS_216 ", %108, %109, %110, %111"
#define NUMBERS_232 NUMBERS_224 ", %112, %113, %114, %115"
#define NUMBERS_240 NUMBERS_232 ", %116, %117, %118, %119"
#define NUMBERS_248 NUMBERS_240 ", %120, %121, %122, %123"
#define NUMBERS_256 NUMBERS_248 ", %124, %125, %126, %127"
#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define TEXT_NOW(a) #a
#define TEXT(a) TEXT_NOW(a)

/* The other operands would have other numbers at each width. So a statement ahead of this one opens
 * a scope and puts them in the named registers a, b and adding. */
#define WGMMA(k_and_types, d, rest)                                                                \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" TEXT(WIDTH) k_and_types                       \
                 " {" JOIN(NUMBERS_, WIDTH) "}, " rest "; }"                                       \
                 : JOIN(OPERANDS_, WIDTH)(d))

/* An operand in shared memory, as TMA leaves it: swizzled rows of `RowBytes`, in boxes that are
 * `box_bytes` apart. */
template <int RowBytes>
__device__ __forceinline__ descriptor describe(unsigned address, unsigned box_bytes)
{
    constexpr descriptor SWIZZLE = RowBytes == 128 ? 1 : 2, EIGHT_ROWS = 8 * RowBytes / 16;
    return (address / 16 & 0x3fff) | box_bytes / 16 << 16 | EIGHT_ROWS << 32 | SWIZZLE << 62;
}

/* The operand that lies 16 * `chunks` bytes further on. Only the low word can change. */
__device__ __forceinline__ descriptor moved_by(descriptor d, unsigned chunks)
{
    return d >> 32 << 32 | (unsigned)d + chunks;
}

/* d = a * b, or d += a * b, over 16 values of k. The includer's ACROSS_K is "0, 0" if the rows of
 * both run along k, and has a 1 for an operand whose rows run across it. */
#ifdef ACROSS_K
__device__ __forceinline__ void multiply_16_bit(sums &d, descriptor a, descriptor b, bool adding)
{
    asm volatile("{ .reg .b64 a, b; .reg .pred adding;"
                 "  mov.b64 a, %0; mov.b64 b, %1; setp.ne.b32 adding, %2, 0;" ::"l"(a),
                 "l"(b), "r"((int)adding));
#if BF16
    WGMMA("k16.f32.bf16.bf16", d, "a, b, adding, 1, 1, " ACROSS_K);
#else
    WGMMA("k16.f32.f16.f16", d, "a, b, adding, 1, 1, " ACROSS_K);
#endif
}
#endif

/* The same over 8 values of k, ignoring the low 13 bits of each factor. The rows of `b` must run
 * along k. Lane l has a[i] in row l / 4 + 8 (i % 2) of its warp's 16, at k = l % 4 + 4 (i / 2). */
__device__ __forceinline__ void multiply_tf32(sums &d, const float (&a)[4], descriptor b,
                                              bool adding)
{
    asm volatile("{ .reg .b32 a<4>; .reg .b64 b; .reg .pred adding;"
                 "  mov.b32 a0, %0; mov.b32 a1, %1; mov.b32 a2, %2; mov.b32 a3, %3;"
                 "  mov.b64 b, %4; setp.ne.b32 adding, %5, 0;" ::"f"(a[0]),
                 "f"(a[1]), "f"(a[2]), "f"(a[3]), "l"(b), "r"((int)adding));
    WGMMA("k8.f32.tf32.tf32", d, "{a0, a1, a2, a3}, b, adding, 1, 1");
}

/* Keeps the compiler from moving a use of these registers past this point. It does not know that
 * a product goes on reading and writing them after its instruction. */
template <int Count> __device__ __forceinline__ void pin(float (&values)[Count])
{
#pragma unroll
    for (int i = 0; i < Count; i++)
        asm volatile("" : "+f"(values[i])::"memory");
}

template <int Rows, int Count> __device__ __forceinline__ void pin(float (&values)[Rows][Count])
{
#pragma unroll
    for (int i = 0; i < Rows; i++)
        pin(values[i]);
}

template <typename Sums> __device__ __forceinline__ void begin_products(Sums &d)
{
    pin(d);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/* Ends a group of products, and returns once all but the last `Pending` groups are done. */
template <int Pending, typename Sums> __device__ __forceinline__ void end_products(Sums &d)
{
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned %0;" ::"n"(Pending)
                 : "memory");
    pin(d);
}

template <typename Sums> __device__ __forceinline__ void finish_products(Sums &d)
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    pin(d);
}

#endif
