/* after_library.cuh - follows each library header. In CUDA 12, libcu++ replaces these macros with
 * ones that are not constant, whenever it is first included. */
#if __CUDACC_VER_MAJOR__ == 12

#if defined(INFINITY) && defined(NAN)
#undef INFINITY
#undef NAN
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#endif

#ifdef offsetof
#undef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif

#endif
