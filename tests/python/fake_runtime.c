/* fake_runtime.c - a stand-in for the CUDA runtime, with two of fake_gpu.c's GPUs. It runs nothing,
 * and appends a line of JSON to $FAKE_RUNTIME_LOG for each launch and each wait for a stream.
 * The stream 0xCA is always being captured, and between two events there is always 1 ms. */
#include "model/cubin.h"

#include <cuda_runtime_api.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { CAPTURED_STREAM = 0xCA };

struct CUkern_st {
    int count;
    size_t sizes[MAX_ARGS];
};

struct CUlib_st {
    buffer image;
    int count;
    struct CUkern_st kernels[MAX_STEPS];
};

static _Thread_local int current;

/* The parameters are CUDA's, and a stand-in needs few of them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define SUCCEEDS(name, ...)                                                                        \
    cudaError_t name(__VA_ARGS__)                                                                  \
    {                                                                                              \
        return cudaSuccess;                                                                        \
    }
SUCCEEDS(cudaGetLastError, void)
SUCCEEDS(cudaEventCreate, cudaEvent_t *event)
SUCCEEDS(cudaEventCreateWithFlags, cudaEvent_t *event, unsigned flags)
SUCCEEDS(cudaEventDestroy, cudaEvent_t event)
SUCCEEDS(cudaEventRecord, cudaEvent_t event, cudaStream_t stream)
SUCCEEDS(cudaEventSynchronize, cudaEvent_t event)
SUCCEEDS(cudaStreamWaitEvent, cudaStream_t stream, cudaEvent_t event, unsigned flags)
SUCCEEDS(cudaMalloc, void **devPtr, size_t size)
SUCCEEDS(cudaFree, void *devPtr)
SUCCEEDS(cudaFreeAsync, void *devPtr, cudaStream_t hStream)
SUCCEEDS(cudaMemPoolCreate, cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps)
SUCCEEDS(cudaMemPoolDestroy, cudaMemPool_t memPool)
SUCCEEDS(cudaMemPoolSetAttribute, cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
SUCCEEDS(cudaMemsetAsync, void *devPtr, int value, size_t count, cudaStream_t stream)
SUCCEEDS(cudaMemset2DAsync, void *devPtr, size_t pitch, int value, size_t width, size_t height,
         cudaStream_t stream)
SUCCEEDS(cudaMemcpyAsync, void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
         cudaStream_t stream)
SUCCEEDS(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t fn, void *userData)
SUCCEEDS(cudaFuncSetAttribute, const void *func, enum cudaFuncAttribute attr, int value)
SUCCEEDS(cudaThreadExchangeStreamCaptureMode, enum cudaStreamCaptureMode *mode)

const char *cudaGetErrorName(cudaError_t error)
{
    return "cudaErrorFake";
}

const char *cudaGetErrorString(cudaError_t error)
{
    return "the fake runtime has refused";
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus)
{
    *driverStatus = cudaDriverEntryPointSymbolNotFound;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 2;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = current;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    current = device;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    *prop = (struct cudaDeviceProp){.name = "Fake GPU",
                                    .major = 9,
                                    .multiProcessorCount = 132,
                                    .sharedMemPerBlockOptin = 232448,
                                    .l2CacheSize = 50 << 20,
                                    .totalGlobalMem = 1 << 30};
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream)
{
    *ptr = NULL;
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    *ms = 1;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    *pCaptureStatus = (uintptr_t)stream == CAPTURED_STREAM ? cudaStreamCaptureStatusActive
                                                           : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                enum cudaJitOption *jitOptions, void **jitOptionsValues,
                                unsigned numJitOptions, enum cudaLibraryOption *libraryOptions,
                                void **libraryOptionValues, unsigned numLibraryOptions)
{
    const Elf64_Ehdr *elf = code;
    *library = calloc(1, sizeof **library);
    if (*library)
        buffer_add(&(*library)->image, code,
                   MAX(elf->e_shoff + (size_t)elf->e_shnum * elf->e_shentsize,
                       elf->e_phoff + (size_t)elf->e_phnum * elf->e_phentsize));
    return *library && !(*library)->image.failed ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library)
{
    buffer_free(&library->image);
    free(library);
    return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *pKernel, cudaLibrary_t library, const char *name)
{
    cudaKernel_t kernel = *pKernel = &library->kernels[library->count++];
    kernel->count = cubin_parameters(&library->image, name, kernel->sizes);
    return kernel->count < 0 ? cudaErrorSymbolNotFound : cudaSuccess;
}

cudaError_t cudaLibraryGetGlobal(void **dptr, size_t *bytes, cudaLibrary_t library,
                                 const char *name)
{
    return cudaErrorSymbolNotFound;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    *attr = (struct cudaFuncAttributes){.maxThreadsPerBlock = 1024};
    return cudaSuccess;
}

cudaError_t cudaFuncGetParamInfo(const void *func, size_t paramIndex, size_t *paramOffset,
                                 size_t *paramSize)
{
    const struct CUkern_st *kernel = func;
    if (paramIndex >= (size_t)kernel->count)
        return cudaErrorInvalidValue;
    *paramSize = kernel->sizes[paramIndex];
    return cudaSuccess;
}

static cudaError_t log_line(const buffer *line)
{
    const char *path = getenv("FAKE_RUNTIME_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return path ? cudaErrorOperatingSystem : cudaSuccess;
    const bool is_written = fprintf(log, "%s\n", buffer_text(line)) > 0;
    return fclose(log) == 0 && is_written ? cudaSuccess : cudaErrorOperatingSystem;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "{\"wait\": %zu}", (uintptr_t)stream);
    return log_line(&line);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    const struct CUkern_st *kernel = func;
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "{\"gpu\": %d, \"stream\": %zu, \"grid\": %u, \"block\": %u, \"args\": [",
                  current, (uintptr_t)stream, gridDim.x, blockDim.x);
    for (int i = 0; i < kernel->count; i++) {
        size_t bits = 0;
        memcpy(&bits, args[i], MIN(sizeof bits, kernel->sizes[i]));
        buffer_printf(&line, "%s%zu", i ? ", " : "", bits);
    }
    buffer_add_text(&line, "]}");
    return log_line(&line);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    return cudaLaunchKernel(func, config->gridDim, config->blockDim, args, 0, config->stream);
}
/* NOLINTEND(misc-unused-parameters) */
