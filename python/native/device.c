/* device.c - what the package does on the caller's GPU, besides launching. */
#include "native.h"

#include "lookup/cuda/launcher.h"

#include <unistd.h>

tune_status device_enter(device_scope *scope, int gpu, tune_error *err)
{
    TRY_CUDA(cudaGetDevice(&scope->before));
    if (scope->before != gpu)
        TRY_CUDA(cudaSetDevice(gpu));
    scope->has_switched = scope->before != gpu;
    return TUNE_OK;
}

void device_scope_free(device_scope *scope)
{
    /* The device was current a moment ago, so this fails only if CUDA is past saving. */
    if (scope->has_switched)
        cuda_status(cudaSetDevice(scope->before), "cudaSetDevice", NULL);
}

/* Asking the driver takes a millisecond, so the answers are kept. The GIL guards them. */
tune_status device_describe(int gpu, device *out, tune_error *err)
{
    static device known[MAX_DEVICES];
    if (gpu >= MAX_DEVICES)
        return fail(err, TUNE_NO_GPU, "only the first %d GPUs can be used", MAX_DEVICES);
    if (!known[gpu].arch) {
        int count;
        TRY(cuda_count_devices(&count, err));
        TRY(cuda_describe(gpu, &known[gpu], NULL, err));
    }
    *out = known[gpu];
    return TUNE_OK;
}

static tune_status ask_if_capturing(int gpu, cudaStream_t stream, bool *out, tune_error *err)
{
    SCOPED(device_scope) scope = {0};
    enum cudaStreamCaptureStatus capture;
    TRY(device_enter(&scope, gpu, err));
    TRY_CUDA(cudaStreamIsCapturing(stream, &capture));
    *out = capture != cudaStreamCaptureStatusNone;
    return TUNE_OK;
}

FUNCTION(is_capturing)
{
    int gpu;
    cudaStream_t stream;
    bool is;
    tune_error err;
    if (!PyArg_ParseTuple(args, "iO&", &gpu, to_pointer, &stream))
        return NULL;
    return ask_if_capturing(gpu, stream, &is, &err) == TUNE_OK ? PyBool_FromLong(is)
                                                               : raise_error(&err);
}

typedef struct {
    cudaStream_t stream;
    cudaEvent_t start, end;
    void *ballast; /* writing it pushes everything else out of the L2 cache */
} stopwatch;

/* These fail only if CUDA is past saving, which an earlier call has then reported. */
static void stopwatch_free(stopwatch *w)
{
    if (w->start)
        cuda_status(cudaEventDestroy(w->start), "cudaEventDestroy", NULL);
    if (w->end)
        cuda_status(cudaEventDestroy(w->end), "cudaEventDestroy", NULL);
    cuda_status(cudaFree(w->ballast), "cudaFree", NULL);
}

static void hold_stream(void *microseconds)
{
    usleep((useconds_t)(uintptr_t)microseconds);
}

static tune_status start(stopwatch *w, int gpu, unsigned hold_us, bool is_cold, tune_error *err)
{
    device about;
    TRY(device_describe(gpu, &about, err));
    const size_t bytes = 2 * (size_t)about.l2_bytes;
    TRY_CUDA(cudaEventCreate(&w->start));
    TRY_CUDA(cudaEventCreate(&w->end));
    if (is_cold)
        TRY_CUDA(cudaMalloc(&w->ballast, bytes));
    TRY_CUDA(cudaLaunchHostFunc(w->stream, hold_stream, as_address(hold_us)));
    if (is_cold)
        TRY_CUDA(cudaMemsetAsync(w->ballast, 0, bytes, w->stream));
    return CUDA_STATUS(cudaEventRecord(w->start, w->stream));
}

static tune_status stop(const stopwatch *w, float *milliseconds, tune_error *err)
{
    RELEASE_GIL;
    TRY_CUDA(cudaEventRecord(w->end, w->stream));
    TRY_CUDA(cudaEventSynchronize(w->end));
    return CUDA_STATUS(cudaEventElapsedTime(milliseconds, w->start, w->end));
}

FUNCTION(time_on_gpu)
{
    PyObject *work;
    int gpu, is_cold;
    unsigned hold_us;
    cudaStream_t stream;
    if (!PyArg_ParseTuple(args, "OiO&Ip", &work, &gpu, to_pointer, &stream, &hold_us, &is_cold))
        return NULL;
    tune_error err;
    SCOPED(device_scope) scope = {0};
    if (device_enter(&scope, gpu, &err) != TUNE_OK)
        return raise_error(&err);
    SCOPED(stopwatch) watch = {.stream = stream};
    if (start(&watch, gpu, hold_us, is_cold, &err) != TUNE_OK)
        return raise_error(&err);
    SCOPED(owned) result = PyObject_CallNoArgs(work);
    float milliseconds;
    if (!result)
        return NULL;
    return stop(&watch, &milliseconds, &err) == TUNE_OK ? PyFloat_FromDouble(1e3 * milliseconds)
                                                        : raise_error(&err);
}
