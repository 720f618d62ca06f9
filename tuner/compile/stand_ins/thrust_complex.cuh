/* thrust_complex.cuh - <thrust/complex.h>, from libcu++, whose type has the same layout. */
#ifndef TUNE_THRUST_COMPLEX_CUH
#define TUNE_THRUST_COMPLEX_CUH

/* Thrust multiplies and divides without looking for infinities, which takes time. */
#ifndef LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS
#define LIBCUDACXX_ENABLE_SIMPLIFIED_COMPLEX_OPERATIONS
#endif
#include <tune/complex.cuh>
#include <tune/type_traits.cuh>

namespace thrust
{
using ::cuda::std::abs, ::cuda::std::acos, ::cuda::std::acosh, ::cuda::std::arg, ::cuda::std::asin,
    ::cuda::std::asinh, ::cuda::std::atan, ::cuda::std::atanh, ::cuda::std::complex,
    ::cuda::std::conj, ::cuda::std::cos, ::cuda::std::cosh, ::cuda::std::exp, ::cuda::std::log,
    ::cuda::std::log10, ::cuda::std::norm, ::cuda::std::polar, ::cuda::std::pow, ::cuda::std::proj,
    ::cuda::std::sin, ::cuda::std::sinh, ::cuda::std::sqrt, ::cuda::std::tan, ::cuda::std::tanh;
}

/* Unlike the standard's, Thrust's operators take two types, as in 2 * z. They are in the type's own
 * namespace so that they are found from any other. */
namespace cuda::std
{
template <class A, class B>
using tune_mixed =
    enable_if_t<!is_same<A, B>::value && is_arithmetic<A>::value && is_arithmetic<B>::value,
                decltype(A() + B())>;

#define TUNE_MIXED(op)                                                                             \
    template <class A, class B, class Real = tune_mixed<A, B>>                                     \
    complex<Real> operator op(const complex<A> &a, const B &b)                                     \
    {                                                                                              \
        return complex<Real>(a) op Real(b);                                                        \
    }                                                                                              \
    template <class A, class B, class Real = tune_mixed<A, B>>                                     \
    complex<Real> operator op(const A &a, const complex<B> &b)                                     \
    {                                                                                              \
        return Real(a) op complex<Real>(b);                                                        \
    }                                                                                              \
    template <class A, class B, class Real = tune_mixed<A, B>>                                     \
    complex<Real> operator op(const complex<A> &a, const complex<B> &b)                            \
    {                                                                                              \
        return complex<Real>(a) op complex<Real>(b);                                               \
    }
TUNE_MIXED(+)
TUNE_MIXED(-)
TUNE_MIXED(*)
TUNE_MIXED(/)
} // namespace cuda::std

#endif
