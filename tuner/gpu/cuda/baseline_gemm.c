/* baseline_gemm.c - a matrix product by cuBLAS's default call, or by an algorithm of cuBLASLt.
 * Both are column-major, and row-major A * B is column-major B * A. Only cuBLASLt can add a
 * bias, so with one the default is its first algorithm. */
#include "gpu/cuda/parts.h"

#include "base/toolkit.h"
#include "gpu/cuda/baseline_abi.h"

#include <stdlib.h>

enum { WORKSPACE_BYTES = 32 << 20 }; /* as advised for Hopper */

struct cublas {
    blas_calls blas;
    lt_calls lt;
    void *blas_handle, *lt_handle;
    void *workspace; /* for both, since they share a stream */
    bool ready;
};

struct gemm {
    bool full_precision;
    void *operation, *a_layout, *b_layout, *c_layout, *preference; /* cuBLASLt's, or NULL */
    lt_algorithm algorithm;
};

static tune_status cublas_status(int status, tune_error *err)
{
    return status ? fail(err, TUNE_LIMIT, "cuBLAS failed with status %d", status) : TUNE_OK;
}

#define TRY_CUBLAS(call) TRY(cublas_status(call, err))

static tune_status load_libraries(struct cublas *c, tune_error *err)
{
    static const toolkit_symbol blas[] = {
        {"cublasCreate_v2", offsetof(blas_calls, create)},
        {"cublasSetStream_v2", offsetof(blas_calls, set_stream)},
        {"cublasSetWorkspace_v2", offsetof(blas_calls, set_workspace)},
        {"cublasSetMathMode", offsetof(blas_calls, set_math_mode)},
        {"cublasGemmEx", offsetof(blas_calls, gemm)},
    };
    static const toolkit_symbol lt[] = {
        {"cublasLtCreate", offsetof(lt_calls, create)},
        {"cublasLtMatmulDescCreate", offsetof(lt_calls, create_operation)},
        {"cublasLtMatmulDescSetAttribute", offsetof(lt_calls, set_operation)},
        {"cublasLtMatmulDescDestroy", offsetof(lt_calls, destroy_operation)},
        {"cublasLtMatrixLayoutCreate", offsetof(lt_calls, create_layout)},
        {"cublasLtMatrixLayoutDestroy", offsetof(lt_calls, destroy_layout)},
        {"cublasLtMatmulPreferenceCreate", offsetof(lt_calls, create_preference)},
        {"cublasLtMatmulPreferenceSetAttribute", offsetof(lt_calls, set_preference)},
        {"cublasLtMatmulPreferenceDestroy", offsetof(lt_calls, destroy_preference)},
        {"cublasLtMatmulAlgoGetHeuristic", offsetof(lt_calls, get_heuristics)},
        {"cublasLtMatmul", offsetof(lt_calls, matmul)},
    };
    const int major = toolkit_major("cublas");
    TRY(toolkit_load("cublas", major, blas, COUNT(blas), &c->blas, err));
    return toolkit_load("cublasLt", major, lt, COUNT(lt), &c->lt, err);
}

static tune_status open_cublas(gpu *g, tune_error *err)
{
    if (!g->cublas && !(g->cublas = calloc(1, sizeof *g->cublas)))
        return fail_no_memory(err);
    struct cublas *c = g->cublas;
    if (c->ready)
        return TUNE_OK;
    TRY(load_libraries(c, err));
    if (!c->blas_handle)
        TRY_CUBLAS(c->blas.create(&c->blas_handle));
    if (!c->lt_handle)
        TRY_CUBLAS(c->lt.create(&c->lt_handle));
    if (!c->workspace)
        TRY_CUDA(cudaMalloc(&c->workspace, WORKSPACE_BYTES));
    TRY_CUBLAS(c->blas.set_stream(c->blas_handle, g->stream)); /* drops any workspace */
    TRY_CUBLAS(c->blas.set_workspace(c->blas_handle, c->workspace, WORKSPACE_BYTES));
    c->ready = true;
    return TUNE_OK;
}

static cudaDataType element_of(const problem_plan *plan)
{
    const data_type type = plan->buffers[plan->baseline.c].type;
    return type == TYPE_BF16 ? CUDA_R_16BF : type == TYPE_F16 ? CUDA_R_16F : CUDA_R_32F;
}

/* Should the environment force TF32 on true FP32, the check will tell. */
static int arithmetic_of(const problem_plan *plan)
{
    return plan->baseline.tf32 ? BLAS_COMPUTE_32F_FAST_TF32 : BLAS_COMPUTE_32F;
}

static int32_t operation_on_b(const plan_baseline *call)
{
    return call->transposed_b ? BLAS_OP_T : BLAS_OP_N;
}

static int pitch_of_b(const plan_baseline *call)
{
    return (int)(call->transposed_b ? call->k : call->n);
}

static void *operand(const gpu_problem *p, int index, int nth)
{
    return copy_at(&p->buffers[index].data, nth % p->copy_count);
}

static tune_status enqueue_default(gpu_kernel *k, int nth, tune_error *err)
{
    const gpu_problem *p = k->problem;
    const plan_baseline *call = &p->plan.baseline;
    const struct cublas *c = p->gpu->cublas;
    const cudaDataType type = element_of(&p->plan);
    const int m = (int)call->m, n = (int)call->n, depth = (int)call->k;
    const int mode = k->gemm->full_precision ? BLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
                                             : BLAS_DEFAULT_MATH;
    TRY_CUBLAS(c->blas.set_math_mode(c->blas_handle, mode));
    TRY_CUBLAS(c->blas.gemm(c->blas_handle, operation_on_b(call), BLAS_OP_N, n, m, depth,
                            &call->alpha, operand(p, call->b, nth), type, pitch_of_b(call),
                            operand(p, call->a, nth), type, depth, &call->beta,
                            operand(p, call->c, nth), type, n, arithmetic_of(&p->plan),
                            BLAS_GEMM_DEFAULT));
    return TUNE_OK;
}

/* The bias has copies like any operand, but its address belongs to the operation. */
static tune_status point_at_bias(const gpu_problem *p, const struct gemm *g, int nth,
                                 tune_error *err)
{
    if (!p->plan.baseline.has_bias)
        return TUNE_OK;
    const void *bias = operand(p, p->plan.baseline.bias, nth);
    TRY_CUBLAS(p->gpu->cublas->lt.set_operation(g->operation, LT_MATMUL_DESC_BIAS_POINTER,
                                                (const void *)&bias, sizeof bias));
    return TUNE_OK;
}

static tune_status enqueue_lt(gpu_kernel *k, int nth, tune_error *err)
{
    const gpu_problem *p = k->problem;
    const plan_baseline *call = &p->plan.baseline;
    const struct cublas *c = p->gpu->cublas;
    const struct gemm *g = k->gemm;
    void *product = operand(p, call->c, nth);
    TRY(point_at_bias(p, g, nth, err));
    TRY_CUBLAS(c->lt.matmul(c->lt_handle, g->operation, &call->alpha, operand(p, call->b, nth),
                            g->b_layout, operand(p, call->a, nth), g->a_layout, &call->beta,
                            product, g->c_layout, product, g->c_layout, &g->algorithm, c->workspace,
                            WORKSPACE_BYTES, p->gpu->stream));
    return TUNE_OK;
}

static tune_status describe_product(const lt_calls *lt, const problem_plan *plan, struct gemm *g,
                                    tune_error *err)
{
    const plan_baseline *call = &plan->baseline;
    const cudaDataType type = element_of(plan);
    const uint64_t m = (uint64_t)call->m, n = (uint64_t)call->n, depth = (uint64_t)call->k;
    const int32_t on_b = operation_on_b(call);
    const uint32_t epilogue = LT_EPILOGUE_BIAS;
    TRY_CUBLAS(lt->create_operation(&g->operation, arithmetic_of(plan), CUDA_R_32F));
    TRY_CUBLAS(lt->set_operation(g->operation, LT_MATMUL_DESC_TRANSA, &on_b, sizeof on_b));
    if (call->has_bias)
        TRY_CUBLAS(
            lt->set_operation(g->operation, LT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue));
    TRY_CUBLAS(lt->create_layout(&g->a_layout, type, depth, m, call->k));
    TRY_CUBLAS(lt->create_layout(&g->b_layout, type, call->transposed_b ? depth : n,
                                 call->transposed_b ? n : depth, pitch_of_b(call)));
    TRY_CUBLAS(lt->create_layout(&g->c_layout, type, n, m, call->n));
    return TUNE_OK;
}

/* Unless told otherwise it counts on buffers that are aligned to 256 bytes. */
static tune_status state_preference(const lt_calls *lt, const problem_plan *plan, struct gemm *g,
                                    tune_error *err)
{
    const uint64_t workspace = WORKSPACE_BYTES;
    const uint32_t reductions = LT_REDUCTION_SCHEME_COMPUTE_TYPE;
    TRY_CUBLAS(lt->create_preference(&g->preference));
    TRY_CUBLAS(lt->set_preference(g->preference, LT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace,
                                  sizeof workspace));
    const int operands[] = {plan->baseline.b, plan->baseline.a, plan->baseline.c, plan->baseline.c};
    for (int i = 0; i < (int)COUNT(operands); i++) {
        const uint32_t align = plan->buffers[operands[i]].align;
        if (align)
            TRY_CUBLAS(lt->set_preference(g->preference, LT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i,
                                          &align, sizeof align));
    }
    if (g->full_precision)
        TRY_CUBLAS(lt->set_preference(g->preference, LT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                      &reductions, sizeof reductions));
    return TUNE_OK;
}

/* The heuristics are deterministic, so a rank means the same algorithm in every worker. */
static tune_status choose_lt_algorithm(const gpu_problem *p, int rank, struct gemm *g,
                                       tune_error *err)
{
    const struct cublas *c = p->gpu->cublas;
    TRY(describe_product(&c->lt, &p->plan, g, err));
    TRY(point_at_bias(p, g, 0, err)); /* the heuristics go by its alignment */
    TRY(state_preference(&c->lt, &p->plan, g, err));
    lt_heuristic offered[MAX_HEURISTIC_ALGORITHMS];
    int count = 0;
    TRY_CUBLAS(c->lt.get_heuristics(c->lt_handle, g->operation, g->b_layout, g->a_layout,
                                    g->c_layout, g->c_layout, g->preference,
                                    MAX_HEURISTIC_ALGORITHMS, offered, &count));
    if (rank >= count)
        return fail(err, TUNE_NOT_FOUND, "cuBLASLt has only %d proposals", count);
    TRY_CUBLAS(offered[rank].status);
    g->algorithm = offered[rank].algorithm;
    return TUNE_OK;
}

tune_status gemm_set_up(gpu_kernel *k, baseline_algorithm algorithm, tune_error *err)
{
    if (!algorithm.is_heuristic && algorithm.rank > 0)
        return fail(err, TUNE_NOT_FOUND, "cuBLAS has one default call");
    TRY(open_cublas(k->problem->gpu, err));
    k->gemm = calloc(1, sizeof *k->gemm);
    if (!k->gemm)
        return fail_no_memory(err);
    k->gemm->full_precision = algorithm.full_precision;
    const bool is_lt = algorithm.is_heuristic || k->problem->plan.baseline.has_bias;
    k->enqueue = is_lt ? enqueue_lt : enqueue_default;
    return is_lt ? choose_lt_algorithm(k->problem, algorithm.rank, k->gemm, err) : TUNE_OK;
}

static void destroy_if_made(int (*destroy)(void *object), void *object)
{
    if (object)
        (void)destroy(object); /* it only frees host memory */
}

void gemm_release(gpu_kernel *k)
{
    struct gemm *g = k->gemm;
    if (!g)
        return;
    const lt_calls *lt = &k->problem->gpu->cublas->lt;
    destroy_if_made(lt->destroy_preference, g->preference);
    destroy_if_made(lt->destroy_layout, g->a_layout);
    destroy_if_made(lt->destroy_layout, g->b_layout);
    destroy_if_made(lt->destroy_layout, g->c_layout);
    destroy_if_made(lt->destroy_operation, g->operation);
    free(g);
}
