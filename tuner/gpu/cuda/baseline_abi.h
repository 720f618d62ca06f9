/* baseline_abi.h - as much of cublas_api.h and cublasLt.h as the gemm baseline uses. cuBLAS is
 * optional even at build time. Every call returns 0 for success. */
#ifndef GPU_CUDA_BASELINE_ABI_H
#define GPU_CUDA_BASELINE_ABI_H

#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdint.h>

enum {
    BLAS_OP_N = 0,
    BLAS_OP_T = 1,
    BLAS_GEMM_DEFAULT = -1,
    BLAS_DEFAULT_MATH = 0,
    BLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16,
    BLAS_COMPUTE_32F = 68,
    BLAS_COMPUTE_32F_FAST_TF32 = 77,
    LT_MATMUL_DESC_TRANSA = 3,       /* an int32_t */
    LT_MATMUL_DESC_EPILOGUE = 7,     /* a uint32_t */
    LT_MATMUL_DESC_BIAS_POINTER = 8, /* a pointer to elements of the output's type */
    LT_EPILOGUE_BIAS = 4,
    LT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,   /* a uint64_t */
    LT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3, /* a uint32_t */
    LT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5, /* a uint32_t; B, C and D follow */
    LT_REDUCTION_SCHEME_COMPUTE_TYPE = 2,
};

typedef struct {
    uint64_t data[8];
} lt_algorithm;

typedef struct {
    lt_algorithm algorithm;
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
} lt_heuristic;

typedef struct {
    int (*create)(void **handle);
    int (*set_stream)(void *handle, cudaStream_t stream);
    int (*set_workspace)(void *handle, void *workspace, size_t bytes);
    int (*set_math_mode)(void *handle, int mode);
    int (*gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const void *alpha,
                const void *a, cudaDataType a_type, int lda, const void *b, cudaDataType b_type,
                int ldb, const void *beta, void *c, cudaDataType c_type, int ldc, int compute,
                int algorithm);
} blas_calls;

typedef struct {
    int (*create)(void **handle);
    int (*create_operation)(void **operation, int compute, cudaDataType scale_type);
    int (*set_operation)(void *operation, int attribute, const void *value, size_t bytes);
    int (*destroy_operation)(void *operation);
    int (*create_layout)(void **layout, cudaDataType type, uint64_t rows, uint64_t columns,
                         int64_t leading);
    int (*destroy_layout)(void *layout);
    int (*create_preference)(void **preference);
    int (*set_preference)(void *preference, int attribute, const void *value, size_t bytes);
    int (*destroy_preference)(void *preference);
    int (*get_heuristics)(void *handle, void *operation, void *a_layout, void *b_layout,
                          void *c_layout, void *d_layout, void *preference, int most,
                          lt_heuristic *out, int *count);
    int (*matmul)(void *handle, void *operation, const void *alpha, const void *a, void *a_layout,
                  const void *b, void *b_layout, const void *beta, const void *c, void *c_layout,
                  void *d, void *d_layout, const lt_algorithm *algorithm, void *workspace,
                  size_t workspace_bytes, cudaStream_t stream);
} lt_calls;

#endif
