#include "gpu/caller_memory.h"

#include "base/toolkit.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* cuda.h renames some of these with macros, which apply to the members and the symbols alike. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuPointerGetAttributes)                                                                      \
    X(cuDeviceGet)                                                                                 \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuCtxPushCurrent)                                                                            \
    X(cuCtxPopCurrent)                                                                             \
    X(cuStreamIsCapturing)                                                                         \
    X(cuMemcpyAsync)                                                                               \
    X(cuStreamSynchronize)                                                                         \
    X(cuGetErrorString)
#define AS_MEMBER(name) __typeof__(name) *(name);
#define AS_TEXT(name) #name
#define AS_SYMBOL(name) {AS_TEXT(name), offsetof(driver, name)},

typedef struct {
    DRIVER_CALLS(AS_MEMBER)
} driver;

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
    CUstream stream;
} copy;

static tune_status check(const driver *cu, CUresult result, tune_error *err)
{
    const char *text = NULL;
    if (result == CUDA_SUCCESS)
        return TUNE_OK;
    if (cu->cuGetErrorString(result, &text) != CUDA_SUCCESS)
        text = "an unknown CUDA error";
    return fail(err, TUNE_CUDA, "cannot copy it from the GPU: %s", text);
}

static tune_status copy_on_stream(const driver *cu, const copy *c, tune_error *err)
{
    CUstreamCaptureStatus capture;
    TRY(check(cu, cu->cuStreamIsCapturing(c->stream, &capture), err));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return fail(err, TUNE_BAD_INPUT, "cannot copy it while its stream is captured in a graph");
    TRY(check(cu, cu->cuMemcpyAsync((CUdeviceptr)c->to, (CUdeviceptr)c->from, c->bytes, c->stream),
              err));
    return check(cu, cu->cuStreamSynchronize(c->stream), err);
}

static tune_status copy_in_context(const driver *cu, CUcontext context, const copy *c,
                                   tune_error *err)
{
    TRY(check(cu, cu->cuCtxPushCurrent(context), err));
    const tune_status status = copy_on_stream(cu, c, err);
    const CUresult popped = cu->cuCtxPopCurrent(&context);
    return status == TUNE_OK ? check(cu, popped, err) : status;
}

/* Memory from a pool, or mapped by hand as PyTorch's may be, belongs to no context. */
static tune_status copy_on_device(const driver *cu, int ordinal, const copy *c, tune_error *err)
{
    CUdevice device;
    CUcontext primary;
    TRY(check(cu, cu->cuDeviceGet(&device, ordinal), err));
    TRY(check(cu, cu->cuDevicePrimaryCtxRetain(&primary, device), err));
    const tune_status status = copy_in_context(cu, primary, c, err);
    const CUresult released = cu->cuDevicePrimaryCtxRelease(device);
    return status == TUNE_OK ? check(cu, released, err) : status;
}

static tune_status copy_with_driver(void *library, const copy *c, bool *is_copied, tune_error *err)
{
    static const toolkit_symbol symbols[] = {DRIVER_CALLS(AS_SYMBOL)};
    driver cu;
    TRY(toolkit_bind(library, "libcuda.so.1", symbols, COUNT(symbols), &cu, err));
    unsigned type = 0;
    CUcontext context = NULL;
    int ordinal = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_CONTEXT,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, (void *)&context, &ordinal};
    const CUresult result =
        cu.cuPointerGetAttributes(COUNT(wanted), wanted, answers, (CUdeviceptr)c->from);
    if (result != CUDA_ERROR_NOT_INITIALIZED && result != CUDA_ERROR_NO_DEVICE)
        TRY(check(&cu, result, err));
    *is_copied = type != 0; /* it is 0 for memory that CUDA does not know */
    if (!*is_copied)
        return TUNE_OK;
    return context ? copy_in_context(&cu, context, c, err) : copy_on_device(&cu, ordinal, c, err);
}

tune_status caller_memory_read(void *to, const void *from, size_t bytes, CUstream stream,
                               tune_error *err)
{
    /* A program that has not loaded the driver has no device memory, and must not gain a driver. */
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    bool is_copied = false;
    tune_status status = TUNE_OK;
    if (library) {
        status = copy_with_driver(library, &(copy){to, from, bytes, stream}, &is_copied, err);
        dlclose(library);
    }
    if (status == TUNE_OK && !is_copied)
        memcpy(to, from, bytes);
    return status;
}
