/* Tunes a kernel on this program's own device buffers, and launches the winner in the same context.
 * Some configurations of the spec crash or hang, which harms only the tuner's workers.
 * Usage: autotune kernels/axpy/axpy.lua */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <tune_cuda.h>
#include <tune_engine.h>

enum { N = 1000000 };
static float x[N], y[N], expected[N];
static tune_error err;

static void check(int failed, const char *message)
{
    if (failed) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}
#define CHECK_TUNE(call) check((call) != TUNE_OK, err.message)
#define CHECK_CUDA(call) check((call) != cudaSuccess, #call " failed")

static void show(void *context, tune_message_kind kind, const char *text)
{
    if (kind != TUNE_MESSAGE_ERROR) /* the call that fails gives that one */
        fprintf(context, "%s\n", text);
}

int main(int argc, char **argv)
{
    check(argc != 2, "usage: autotune kernels/axpy/axpy.lua");
    const float a = 3;
    for (int i = 0; i < N; i++) {
        x[i] = (float)(i % 1000), y[i] = (float)(i % 7);
        expected[i] = a * x[i] + y[i];
    }
    void *buffers[2];
    CHECK_CUDA(cudaMalloc(&buffers[0], sizeof x));
    CHECK_CUDA(cudaMalloc(&buffers[1], sizeof y));
    CHECK_CUDA(cudaMemcpy(buffers[0], x, sizeof x, cudaMemcpyHostToDevice));
    CHECK_CUDA(cudaMemcpy(buffers[1], y, sizeof y, cudaMemcpyHostToDevice));

    tune_run_options options = tune_run_defaults();
    options.sizes = "1000000", options.timeout_s = 1;
    options.on_message = show, options.context = stderr;
    tune_run *run;
    CHECK_TUNE(tune_run_create(argv[1], &options, &run, &err));
    CHECK_TUNE(tune_run_set_input(run, "a", &a, sizeof a, NULL, &err));
    CHECK_TUNE(tune_run_set_input(run, "x", buffers[0], sizeof x, NULL, &err));
    CHECK_TUNE(tune_run_set_input(run, "y", buffers[1], sizeof y, NULL, &err));
    CHECK_TUNE(tune_run_set_expected(run, "y", expected, sizeof expected, NULL, &err));
    CHECK_TUNE(tune_run_finish(run, &err));
    fputs(tune_run_summary(run), stdout);

    tune_db *db;
    tune_cuda *cuda;
    CHECK_TUNE(tune_open(NULL, 0, &db, &err));
    CHECK_TUNE(tune_cuda_open(db, &cuda, &err));
    CHECK_TUNE(tune_cuda_launch_with(cuda, tune_run_kernel(run), (int64_t[]){N}, 1, buffers, 2,
                                     &(tune_scalar){"a", &a, sizeof a}, 1, NULL, &err));
    CHECK_CUDA(cudaMemcpy(y, buffers[1], sizeof y, cudaMemcpyDeviceToHost));
    for (int i = 0; i < N; i++)
        check(y[i] != expected[i], "the winner's output is wrong");
    puts("The winner's output is right in this context.");
    tune_cuda_close(cuda);
    tune_close(db);
    tune_run_destroy(run);
}
