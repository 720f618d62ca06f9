/* nvidia_fp8.cpp - the conversions of cuda_fp8.h, for C. */
#include <cuda_fp8.h>

extern "C" unsigned nvidia_encode(double number, bool is_e4m3)
{
    return __nv_cvt_double_to_fp8(number, __NV_SATFINITE, is_e4m3 ? __NV_E4M3 : __NV_E5M2);
}

extern "C" double nvidia_decode(unsigned bits, bool is_e4m3)
{
    return __half2float(__nv_cvt_fp8_to_halfraw(bits, is_e4m3 ? __NV_E4M3 : __NV_E5M2));
}
