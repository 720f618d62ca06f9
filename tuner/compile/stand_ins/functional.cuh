/* functional.cuh - the function objects of <functional>, from libcu++. */
#ifndef TUNE_FUNCTIONAL_CUH
#define TUNE_FUNCTIONAL_CUH

#include <cuda/std/functional>
#include <tune/utility.cuh>

namespace std
{
using ::cuda::std::bit_and, ::cuda::std::bit_not, ::cuda::std::bit_or, ::cuda::std::bit_xor,
    ::cuda::std::divides, ::cuda::std::equal_to, ::cuda::std::greater, ::cuda::std::greater_equal,
    ::cuda::std::invoke, ::cuda::std::less, ::cuda::std::less_equal, ::cuda::std::logical_and,
    ::cuda::std::logical_not, ::cuda::std::logical_or, ::cuda::std::minus, ::cuda::std::modulus,
    ::cuda::std::multiplies, ::cuda::std::negate, ::cuda::std::not_equal_to, ::cuda::std::plus;
}

#endif
