/* The promises of tune_cuda.h, on the database that test_launch.py makes. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <tune_cuda.h>

#include <cmocka.h>

#include "must.h"

enum { COUNT = 1 << 20, SUMS = 200 };

static tune_db *db;
static tune_cuda *cuda;

static int open_library(void **state)
{
    (void)state;
    return tune_open(NULL, 0, &db, NULL) != TUNE_OK || tune_cuda_open(db, &cuda, NULL) != TUNE_OK;
}

static int close_library(void **state)
{
    (void)state;
    const cudaError_t ended = cudaDeviceSynchronize();
    tune_cuda_close(cuda);
    tune_close(db);
    return ended != cudaSuccess;
}

/* COUNT elements of four bytes, each a copy of `element`. */
static void *filled(const void *element)
{
    static char host[4 * COUNT];
    for (size_t i = 0; i < COUNT; i++)
        memcpy(host + 4 * i, element, 4);
    void *buffer;
    MUST_CUDA(cudaMalloc(&buffer, sizeof host));
    MUST_CUDA(cudaMemcpy(buffer, host, sizeof host, cudaMemcpyHostToDevice));
    MUST_CUDA(cudaDeviceSynchronize());
    return buffer;
}

static void assert_element(const void *buffer, size_t index, const void *expected)
{
    char got[4];
    MUST_CUDA(cudaDeviceSynchronize());
    MUST_CUDA(cudaMemcpy(got, (const char *)buffer + 4 * index, 4, cudaMemcpyDeviceToHost));
    assert_memory_equal(got, expected, 4);
}

static void names_the_gpu(void **state)
{
    (void)state;
    struct cudaDeviceProp about;
    const char *name;
    int arch;
    const tune_answer *answer;
    MUST_CUDA(cudaGetDeviceProperties(&about, 0));
    MUST(tune_cuda_device(cuda, &name, &arch, &err));
    assert_string_equal(name, about.name);
    assert_int_equal(arch, 10 * about.major + about.minor);
    MUST(tune_cuda_lookup(cuda, "scaled", (int64_t[]){1000}, 1, &answer, &err));
    assert_int_equal(tune_answer_match(answer), TUNE_MATCH_EXACT);
    tune_answer_release(answer);
}

static void scalars_come_from_the_spec_or_the_caller(void **state)
{
    (void)state;
    void *buffers[] = {filled(&(float){3}), filled(&(float){0})};
    const int64_t size[] = {777};
    MUST(tune_cuda_launch(cuda, "scaled", size, 1, buffers, 2, NULL, &err));
    assert_element(buffers[1], 776, &(float){6});
    assert_element(buffers[1], 777, &(float){0});
    const tune_scalar factor = {"factor", &(float){5}, sizeof(float)};
    MUST(tune_cuda_launch_with(cuda, "scaled", size, 1, buffers, 2, &factor, 1, NULL, &err));
    assert_element(buffers[1], 776, &(float){15});
}

static void assert_refused(void *const *buffers, int count, tune_scalar scalar, const char *cause)
{
    tune_error err;
    assert_int_equal(tune_cuda_launch_with(cuda, "scaled", (int64_t[]){777}, 1, buffers, count,
                                           &scalar, scalar.name != NULL, NULL, &err),
                     TUNE_BAD_INPUT);
    if (!strstr(err.message, cause))
        fail_msg("'%s' does not say '%s'", err.message, cause);
}

static void wrong_arguments_are_refused(void **state)
{
    (void)state;
    char *in = filled(&(float){3}), *out = filled(&(float){0});
    const tune_scalar none = {0};
    assert_refused((void *[]){in}, 1, none, "takes 2 buffers (in, out), and 1 were given");
    assert_refused((void *[]){in, out + 4}, 2, none, "not aligned to 16 bytes");
    assert_refused((void *[]){NULL, out}, 2, none, "'in' is NULL");
    assert_refused((void *[]){in, out}, 2, (tune_scalar){"n", &(int){1}, 4}, "comes from the size");
    assert_refused((void *[]){in, out}, 2, (tune_scalar){"factor", &(double){1}, 8}, "not 8");
    assert_refused((void *[]){in, out}, 2, (tune_scalar){"in", &(int){1}, 4}, "no scalar");
    assert_element(out, 1, &(float){0});
}

static void compiles_what_has_no_cubin(void **state)
{
    (void)state;
    void *buffers[] = {filled(&(float){2}), filled(&(float){3}), filled(&(float){0})};
    MUST(tune_cuda_launch(cuda, "matmul", (int64_t[]){333, 1001, 77}, 3, buffers, 3, NULL, &err));
    assert_element(buffers[2], 333 * 1001 - 1, &(float){6 * 77});
    assert_element(buffers[2], 333 * 1001, &(float){0});
}

typedef struct {
    int32_t *in, *sums;
    cudaStream_t stream;
    bool failed;
} summing;

/* Each sum takes two steps, through scratch memory. */
static void *sum_many(void *context)
{
    summing *s = context;
    for (int64_t i = 0; i < SUMS; i++) {
        s->failed |=
            tune_cuda_launch(cuda, "reduce:type=i32", (int64_t[]){COUNT - i}, 1,
                             (void *[]){s->in, s->sums + 4 * i}, 2, s->stream, NULL) != TUNE_OK;
        if (i % 50 == 0)
            s->failed |= tune_reload(db, NULL) != TUNE_OK;
    }
    return NULL;
}

static void streams_launch_at_once(void **state)
{
    (void)state;
    summing work[4] = {{0}};
    pthread_t threads[4];
    for (int32_t t = 0; t < 4; t++) {
        work[t].in = filled(&(int32_t){t + 1});
        work[t].sums = filled(&(int32_t){0});
        MUST_CUDA(cudaStreamCreateWithFlags(&work[t].stream, cudaStreamNonBlocking));
    }
    for (int t = 0; t < 4; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, sum_many, &work[t]), 0);
    for (int32_t t = 0; t < 4; t++) {
        assert_int_equal(pthread_join(threads[t], NULL), 0);
        assert_false(work[t].failed);
        for (int32_t i = 0; i < SUMS; i++)
            assert_element(work[t].sums, 4 * (size_t)i, &(int32_t){(t + 1) * (COUNT - i)});
    }
}

static void streams_do_not_see_each_others_symbols(void **state)
{
    (void)state;
    enum { STREAMS = 4 };
    cudaStream_t streams[STREAMS];
    void *buffers[STREAMS][3];
    for (int s = 0; s < STREAMS; s++) {
        MUST_CUDA(cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking));
        buffers[s][0] = buffers[s][1] = filled(&(float){0});
        buffers[s][2] = filled(&(float){(float)s + 1});
    }
    /* In place with a factor of 1, each launch adds its own stream's offset. */
    const tune_scalar one = {"factor", &(float){1}, sizeof(float)};
    for (int i = 0; i < SUMS * STREAMS; i++)
        MUST(tune_cuda_launch_with(cuda, "scaled:shifted=true", (int64_t[]){COUNT}, 1,
                                   buffers[i % STREAMS], 3, &one, 1, streams[i % STREAMS], &err));
    for (int s = 0; s < STREAMS; s++)
        assert_element(buffers[s][1], COUNT - 1, &(float){(float)(SUMS * (s + 1))});
}

static void a_graph_can_capture_a_prepared_launch(void **state)
{
    (void)state;
    void *buffers[] = {filled(&(int32_t){3}), filled(&(int32_t){0})};
    const int64_t size[] = {COUNT};
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    tune_error refusal;
    MUST_CUDA(cudaStreamCreate(&stream));
    MUST(tune_cuda_prepare(cuda, "reduce:type=i32", size, 1, &err));

    MUST_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    assert_int_equal(tune_cuda_launch(cuda, "scaled", size, 1, buffers, 2, stream, &refusal),
                     TUNE_BAD_INPUT);
    assert_non_null(strstr(refusal.message, "tune_cuda_prepare"));
    MUST(tune_cuda_launch(cuda, "reduce:type=i32", size, 1, buffers, 2, stream, &err));
    MUST_CUDA(cudaStreamEndCapture(stream, &graph));
    assert_element(buffers[1], 0, &(int32_t){0});

    MUST_CUDA(cudaGraphInstantiate(&runnable, graph, 0));
    for (int again = 0; again < 2; again++) {
        MUST_CUDA(cudaMemsetAsync(buffers[1], 0, 4, stream));
        MUST_CUDA(cudaGraphLaunch(runnable, stream));
        assert_element(buffers[1], 0, &(int32_t){3 * COUNT});
    }
    MUST_CUDA(cudaGraphExecDestroy(runnable));
    MUST_CUDA(cudaGraphDestroy(graph));
}

enum { MAPPED_COLS = 72 };

typedef struct {
    int64_t size[2];
    void *buffers[2];
    cudaStream_t stream;
    tune_error err;
} doubling;

static void *double_through_map(void *context)
{
    doubling *d = context;
    d->err.status = tune_cuda_launch(cuda, "mapped", d->size, 2, d->buffers, 2, d->stream, &d->err);
    return NULL;
}

static doubling prepare_doubling(int64_t rows, float element)
{
    int arch;
    MUST(tune_cuda_device(cuda, NULL, &arch, &err));
    if (arch < 90)
        skip();
    const doubling d = {.size = {rows, MAPPED_COLS},
                        .buffers = {filled(&element), filled(&(float){0})}};
    MUST(tune_cuda_prepare(cuda, "mapped", d.size, 2, &err));
    return d;
}

static void assert_doubled(const doubling *d, float element)
{
    if (d->err.status != TUNE_OK)
        fail_msg("%s", d->err.message);
    const size_t count = (size_t)d->size[0] * MAPPED_COLS;
    assert_element(d->buffers[1], count - 1, &(float){2 * element});
    assert_element(d->buffers[1], count, &(float){0});
}

/* Up to 100 rows the map is of the caller's buffer, and from there on of scratch. */
static void maps_follow_the_buffers_of_each_launch(void **state)
{
    (void)state;
    static const int64_t rows[] = {50, 200, 50, 200};
    for (int i = 0; i < 4; i++) {
        doubling d = prepare_doubling(rows[i], (float)i + 1);
        double_through_map(&d);
        assert_doubled(&d, (float)i + 1);
    }
}

static void a_map_can_be_a_threads_first_use_of_cuda(void **state)
{
    (void)state;
    doubling d = prepare_doubling(50, 3);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, double_through_map, &d), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_doubled(&d, 3);
}

static void a_graph_can_capture_an_overlap_and_a_map_of_scratch(void **state)
{
    (void)state;
    doubling d = prepare_doubling(200, 5);
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    MUST_CUDA(cudaStreamCreate(&d.stream));
    MUST_CUDA(cudaStreamBeginCapture(d.stream, cudaStreamCaptureModeGlobal));
    double_through_map(&d);
    MUST_CUDA(cudaStreamEndCapture(d.stream, &graph));
    MUST_CUDA(cudaGraphInstantiate(&runnable, graph, 0));
    MUST_CUDA(cudaGraphLaunch(runnable, d.stream));
    assert_doubled(&d, 5);
    MUST_CUDA(cudaGraphExecDestroy(runnable));
    MUST_CUDA(cudaGraphDestroy(graph));
}

static void *driver_call(const char *name, unsigned version)
{
    void *function = NULL;
    MUST_CUDA(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, NULL));
    assert_non_null(function);
    return function;
}

static void the_callers_own_context_stays_current(void **state)
{
    (void)state;
    int (*create)(void **, unsigned, int) =
        (int (*)(void **, unsigned, int))driver_call("cuCtxCreate", 3020);
    int (*current)(void **) = (int (*)(void **))driver_call("cuCtxGetCurrent", 4000);
    int (*pop)(void **) = (int (*)(void **))driver_call("cuCtxPopCurrent", 4000);
    void *own, *after;
    assert_int_equal(create(&own, 0, 0), 0);
    void *buffers[] = {filled(&(int32_t){7}), filled(&(int32_t){0})};
    MUST(tune_cuda_launch(cuda, "reduce:type=i32", (int64_t[]){COUNT}, 1, buffers, 2, NULL, &err));
    assert_int_equal(current(&after), 0);
    assert_ptr_equal(after, own);
    assert_element(buffers[1], 0, &(int32_t){7 * COUNT});
    assert_int_equal(pop(&after), 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_library, close_library)
    const struct CMUnitTest tests[] = {
        TEST(names_the_gpu),
        TEST(scalars_come_from_the_spec_or_the_caller),
        TEST(wrong_arguments_are_refused),
        TEST(compiles_what_has_no_cubin),
        TEST(streams_launch_at_once),
        TEST(streams_do_not_see_each_others_symbols),
        TEST(a_graph_can_capture_a_prepared_launch),
        TEST(maps_follow_the_buffers_of_each_launch),
        TEST(a_map_can_be_a_threads_first_use_of_cuda),
        TEST(a_graph_can_capture_an_overlap_and_a_map_of_scratch),
        TEST(the_callers_own_context_stays_current),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
