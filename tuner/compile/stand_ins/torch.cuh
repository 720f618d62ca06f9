/* torch.cuh - what device code uses of PyTorch's headers, which NVRTC cannot compile.
 * The types have PyTorch's layout, rounding and result types, on CUDA's own conversions. */
#ifndef TUNE_TORCH_CUH
#define TUNE_TORCH_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <tune/array.cuh>
#include <tune/functional.cuh>
#include <tune/limits.cuh>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_ALWAYS_INLINE __forceinline__
#define C10_RESTRICT __restrict__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)

namespace tune_torch
{

/* Of two operands, `Narrow` and a built-in number: a real wins, and an integer does not. */
template <class Narrow, class Number>
using mixed = std::enable_if_t<std::is_arithmetic<Number>::value,
                               std::conditional_t<std::is_integral<Number>::value, Narrow, Number>>;
template <class Value>
using wide = std::conditional_t<std::is_integral<Value>::value, float, Value>;

/* The hardware saturates, and PyTorch overflows to the next code, which is NaN or infinity. */
inline unsigned char to_fp8(float value, __nv_fp8_interpretation_t format, bool overflows)
{
    return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, format) + overflows;
}

inline float from_fp8(unsigned char bits, __nv_fp8_interpretation_t format)
{
    return __half2float(__nv_cvt_fp8_to_halfraw(bits, format));
}

} // namespace tune_torch

#define TUNE_ARITHMETIC(Type, op)                                                                  \
    inline Type operator op(Type a, Type b)                                                        \
    {                                                                                              \
        return float(a) op float(b);                                                               \
    }                                                                                              \
    template <class Number> tune_torch::mixed<Type, Number> operator op(Type a, Number b)          \
    {                                                                                              \
        return tune_torch::wide<Number>(a)                                                         \
            op tune_torch::wide<Number>(tune_torch::mixed<Type, Number>(b));                       \
    }                                                                                              \
    template <class Number> tune_torch::mixed<Type, Number> operator op(Number a, Type b)          \
    {                                                                                              \
        return tune_torch::wide<Number>(tune_torch::mixed<Type, Number>(a))                        \
            op tune_torch::wide<Number>(b);                                                        \
    }                                                                                              \
    inline Type &operator op##=(Type &a, Type b)                                                   \
    {                                                                                              \
        return a = a op b;                                                                         \
    }

/* Without these, CUDA's own operators on __half would make a comparison ambiguous. */
#define TUNE_COMPARISON(Type, op)                                                                  \
    inline bool operator op(Type a, Type b)                                                        \
    {                                                                                              \
        return float(a) op float(b);                                                               \
    }                                                                                              \
    template <class Number, class = tune_torch::mixed<Type, Number>>                               \
    bool operator op(Type a, Number b)                                                             \
    {                                                                                              \
        return float(a) op b;                                                                      \
    }                                                                                              \
    template <class Number, class = tune_torch::mixed<Type, Number>>                               \
    bool operator op(Number a, Type b)                                                             \
    {                                                                                              \
        return a op float(b);                                                                      \
    }

/* `encode` is an expression of the float `value`, and `decode` one of the bits `x`. */
#define TUNE_REAL(Type, Bits, encode, decode, more)                                                \
    struct Type {                                                                                  \
        Bits x;                                                                                    \
        struct from_bits_t {                                                                       \
        };                                                                                         \
        static constexpr from_bits_t from_bits()                                                   \
        {                                                                                          \
            return {};                                                                             \
        }                                                                                          \
        Type() = default;                                                                          \
        constexpr Type(Bits bits, from_bits_t) : x(bits)                                           \
        {                                                                                          \
        }                                                                                          \
        Type(float value) : x(encode)                                                              \
        {                                                                                          \
        }                                                                                          \
        operator float() const                                                                     \
        {                                                                                          \
            return decode;                                                                         \
        }                                                                                          \
        more                                                                                       \
    };                                                                                             \
    inline Type operator-(Type a)                                                                  \
    {                                                                                              \
        return -float(a);                                                                          \
    }                                                                                              \
    inline Type __ldg(const Type *from)                                                            \
    {                                                                                              \
        return {::__ldg(&from->x), {}};                                                            \
    }                                                                                              \
    TUNE_ARITHMETIC(Type, +)                                                                       \
    TUNE_ARITHMETIC(Type, -)                                                                       \
    TUNE_ARITHMETIC(Type, *)                                                                       \
    TUNE_ARITHMETIC(Type, /)                                                                       \
    TUNE_COMPARISON(Type, <)                                                                       \
    TUNE_COMPARISON(Type, <=)                                                                      \
    TUNE_COMPARISON(Type, ==)                                                                      \
    TUNE_COMPARISON(Type, >) TUNE_COMPARISON(Type, >=) TUNE_COMPARISON(Type, !=)

#define TUNE_CUDA_TWIN(Type, Twin)                                                                 \
    Type(const Twin &value) : x(Twin##_raw(value).x)                                               \
    {                                                                                              \
    }                                                                                              \
    operator Twin() const                                                                          \
    {                                                                                              \
        return Twin##_raw{x};                                                                      \
    }

namespace c10
{
TUNE_REAL(Half, unsigned short, __half_as_ushort(__float2half(value)),
          __half2float(__ushort_as_half(x)), TUNE_CUDA_TWIN(Half, __half))
TUNE_REAL(BFloat16, unsigned short, __bfloat16_as_ushort(__float2bfloat16(value)),
          __bfloat162float(__ushort_as_bfloat16(x)), TUNE_CUDA_TWIN(BFloat16, __nv_bfloat16))
TUNE_REAL(Float8_e4m3fn, unsigned char, tune_torch::to_fp8(value, __NV_E4M3, fabsf(value) > 464),
          tune_torch::from_fp8(x, __NV_E4M3), )
TUNE_REAL(Float8_e5m2, unsigned char, tune_torch::to_fp8(value, __NV_E5M2, fabsf(value) >= 61440),
          tune_torch::from_fp8(x, __NV_E5M2), )

/* These can be named and copied, but not converted. */
struct Float8_e4m3fnuz {
    unsigned char x;
};
struct Float8_e5m2fnuz {
    unsigned char x;
};
struct Float8_e8m0fnu {
    unsigned char x;
};
} // namespace c10

/* `one` and `top` are the bits of 1 and of the largest finite value. */
#define TUNE_LIMITS(Type, fraction, one, top, has_inf)                                             \
    template <> class cuda::std::numeric_limits<Type>                                              \
    {                                                                                              \
        static constexpr Type of(int bits)                                                         \
        {                                                                                          \
            return {decltype(Type::x)(bits), {}};                                                  \
        }                                                                                          \
        static constexpr int sign = 1 << (8 * sizeof(Type) - 1);                                   \
                                                                                                   \
      public:                                                                                      \
        static constexpr bool is_specialized = true, is_signed = true, is_integer = false,         \
                              has_infinity = has_inf, has_quiet_NaN = true;                        \
        static constexpr int digits = fraction + 1;                                                \
        static constexpr Type min()                                                                \
        {                                                                                          \
            return of(1 << fraction);                                                              \
        }                                                                                          \
        static constexpr Type max()                                                                \
        {                                                                                          \
            return of(top);                                                                        \
        }                                                                                          \
        static constexpr Type lowest()                                                             \
        {                                                                                          \
            return of(sign | top);                                                                 \
        }                                                                                          \
        static constexpr Type epsilon()                                                            \
        {                                                                                          \
            return of(one - (fraction << fraction));                                               \
        }                                                                                          \
        static constexpr Type infinity()                                                           \
        {                                                                                          \
            return of(has_inf ? top + 1 : 0);                                                      \
        }                                                                                          \
        static constexpr Type quiet_NaN()                                                          \
        {                                                                                          \
            return of(sign - 1);                                                                   \
        }                                                                                          \
    };
TUNE_LIMITS(c10::Half, 10, 0x3c00, 0x7bff, true)
TUNE_LIMITS(c10::BFloat16, 7, 0x3f80, 0x7f7f, true)
TUNE_LIMITS(c10::Float8_e4m3fn, 3, 0x38, 0x7e, false)
TUNE_LIMITS(c10::Float8_e5m2, 2, 0x3c, 0x7b, true)

/* The empty namespaces are for `using namespace` lines, which are never left out. */
namespace at
{
using namespace c10;

template <class Value>
using opmath_type = std::conditional_t<std::is_class<Value>::value, float, Value>;
template <class Value, bool is_cuda>
using acc_type =
    std::conditional_t<std::is_integral<Value>::value && !std::is_same<Value, bool>::value, int64_t,
                       opmath_type<Value>>;

template <class Value> struct DefaultPtrTraits {
    using PtrType = Value *;
};
template <class Value> struct RestrictPtrTraits {
    using PtrType = Value *__restrict__;
};

template <class Value, size_t rank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
struct TensorAccessor {
    typename Traits<Value>::PtrType data_;
    const Index *sizes_, *strides_;
    Value *data() const
    {
        return data_;
    }
    Index size(Index i) const
    {
        return sizes_[i];
    }
    Index stride(Index i) const
    {
        return strides_[i];
    }
    decltype(auto) operator[](Index i) const
    {
        if constexpr (rank == 1)
            return data_[i * *strides_];
        else
            return TensorAccessor<Value, rank - 1, Traits, Index>{data_ + i * *strides_, sizes_ + 1,
                                                                  strides_ + 1};
    }
};

template <class Value, size_t rank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
struct GenericPackedTensorAccessor {
    typename Traits<Value>::PtrType data_;
    Index sizes_[rank], strides_[rank];
    Value *data() const
    {
        return data_;
    }
    Index size(Index i) const
    {
        return sizes_[i];
    }
    Index stride(Index i) const
    {
        return strides_[i];
    }
    decltype(auto) operator[](Index i) const
    {
        return TensorAccessor<Value, rank, Traits, Index>{data_, sizes_, strides_}[i];
    }
};

template <class Value, size_t rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<Value, rank, Traits, int32_t>;
template <class Value, size_t rank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<Value, rank, Traits, int64_t>;

namespace cuda
{
}
namespace indexing
{
}
namespace native
{
}
} // namespace at

namespace torch
{
using namespace at;
namespace autograd
{
}
} // namespace torch

namespace pybind11::literals
{
}
namespace py = pybind11;

/* From <ATen/cuda/Atomic.cuh>. */
template <class Value> Value gpuAtomicAdd(Value *to, std::common_type_t<Value> value)
{
    if constexpr (std::is_same<Value, c10::Half>::value)
        return atomicAdd((__half *)to, value.operator __half());
    else if constexpr (std::is_same<Value, c10::BFloat16>::value)
        return atomicAdd((__nv_bfloat16 *)to, value.operator __nv_bfloat16());
    else if constexpr (std::is_same<Value, int64_t>::value)
        return atomicAdd((unsigned long long *)to, value);
    else
        return atomicAdd(to, value);
}

#endif
