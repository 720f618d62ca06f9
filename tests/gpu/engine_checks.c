/* The promises of tune_engine.h about a program's own memory and context. Its argument is the path
 * of the axpy example's spec. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <tune_engine.h>
#include <unistd.h>

#include <cmocka.h>

#include "must.h"

enum { COUNT = 100000 };

static const char *spec;
static float x[COUNT], y[COUNT], expected[COUNT]; /* for the spec's own a, which is 1 */

/* The run lacks only x. */
static tune_run *create_run(void)
{
    static const char *const without_bugs[] = {"BUG=0", "THREADS=128"};
    tune_run_options options = tune_run_defaults();
    options.sizes = "100000";
    options.set = without_bugs;
    options.set_count = 2;
    tune_run *run;
    MUST(tune_run_create(spec, &options, &run, &err));
    MUST(tune_run_set_input(run, "y", y, sizeof y, NULL, &err));
    MUST(tune_run_set_expected(run, "y", expected, sizeof expected, NULL, &err));
    return run;
}

/* A run passes only if what it was given as x is right. */
static void finish(tune_run *run)
{
    MUST(tune_run_finish(run, &err));
    tune_run_destroy(run);
    MUST_CUDA(cudaDeviceSynchronize());
}

static void host_memory_is_read_before_cuda_has_started(void **state)
{
    (void)state;
    tune_run *run = create_run();
    MUST(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    finish(run);
}

static void one_wrong_element_fails_every_configuration(void **state)
{
    (void)state;
    tune_run *run = create_run();
    x[77777] += 100;
    MUST(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    x[77777] -= 100;
    assert_int_equal(tune_run_finish(run, NULL), TUNE_FAILED);
    assert_non_null(strstr(tune_run_result(run, 0)->message, "y[77777]"));
    tune_run_destroy(run);
}

static void dawdle(void *unused)
{
    (void)unused;
    usleep(200000);
}

typedef struct {
    tune_run *run;
    void *memory;
    cudaStream_t stream;
    tune_error err;
} giving;

static void *give_x(void *argument)
{
    giving *g = argument;
    tune_run_set_input(g->run, "x", g->memory, sizeof x, g->stream, &g->err);
    return NULL;
}

/* The memory gets its contents late, and is given by a thread that has no context. */
static void tune_on(void *memory, cudaStream_t stream)
{
    void *staged;
    MUST_CUDA(cudaMallocHost(&staged, sizeof x));
    memcpy(staged, x, sizeof x);
    giving g = {create_run(), memory, stream, {0}};
    MUST_CUDA(cudaMemsetAsync(memory, 0, sizeof x, stream));
    MUST_CUDA(cudaLaunchHostFunc(stream, dawdle, NULL));
    MUST_CUDA(cudaMemcpyAsync(memory, staged, sizeof x, cudaMemcpyDefault, stream));
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, give_x, &g), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_string_equal(g.err.message, "");
    finish(g.run);
    MUST_CUDA(cudaMemcpy(staged, memory, sizeof x, cudaMemcpyDefault));
    assert_memory_equal(staged, x, sizeof x);
    MUST_CUDA(cudaFreeHost(staged));
}

static void every_kind_of_memory_is_read_in_stream_order(void **state)
{
    (void)state;
    cudaStream_t stream;
    void *plain, *pooled, *managed, *pinned;
    MUST_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST_CUDA(cudaMalloc(&plain, 2 * sizeof x));
    MUST_CUDA(cudaMallocAsync(&pooled, sizeof x, stream));
    MUST_CUDA(cudaMallocManaged(&managed, sizeof x, cudaMemAttachGlobal));
    MUST_CUDA(cudaMallocHost(&pinned, sizeof x));
    tune_on((char *)plain + 4, stream);
    tune_on(plain, NULL);
    tune_on(pooled, stream);
    tune_on(managed, stream);
    tune_on(pinned, stream);
    MUST_CUDA(cudaFree(plain));
    MUST_CUDA(cudaFree(pooled));
    MUST_CUDA(cudaFree(managed));
    MUST_CUDA(cudaFreeHost(pinned));
    MUST_CUDA(cudaStreamDestroy(stream));
}

static void a_capture_is_refused_and_left_intact(void **state)
{
    (void)state;
    cudaStream_t stream;
    cudaGraph_t graph;
    void *memory;
    MUST_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST_CUDA(cudaMalloc(&memory, sizeof x));
    tune_run *run = create_run();
    MUST_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    assert_int_equal(tune_run_set_input(run, "x", memory, sizeof x, stream, NULL), TUNE_BAD_INPUT);
    MUST_CUDA(cudaStreamEndCapture(stream, &graph));
    tune_run_destroy(run);
    MUST_CUDA(cudaGraphDestroy(graph));
    MUST_CUDA(cudaFree(memory));
    MUST_CUDA(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    spec = argv[1];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)(i % 1000);
        y[i] = (float)(i % 7);
        expected[i] = x[i] + y[i];
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_memory_is_read_before_cuda_has_started),
        cmocka_unit_test(one_wrong_element_fails_every_configuration),
        cmocka_unit_test(every_kind_of_memory_is_read_in_stream_order),
        cmocka_unit_test(a_capture_is_refused_and_left_intact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
