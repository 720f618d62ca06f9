/* devices.c - which GPUs there are. */
#include "gpu/cuda/launch.h"

#include "base/text.h"
#include "model/driver.h"

#include <stdio.h>

tune_status cuda_count_devices(int *count, tune_error *err)
{
    int driver = 0;
    *count = 0;
    const cudaError_t error = cudaGetDeviceCount(count);
    TRY_CUDA(cudaDriverGetVersion(&driver));
    if (driver == 0 || error == cudaErrorStubLibrary)
        return fail(err, TUNE_NO_GPU, "no NVIDIA driver is installed");
    TRY(driver_check(driver, CUDART_VERSION, err));
    if (error != cudaSuccess || *count == 0)
        return fail(err, TUNE_NO_GPU, "%s", cudaGetErrorString(error ? error : cudaErrorNoDevice));
    return TUNE_OK;
}

tune_status cuda_describe(int index, device *out, char uuid[40], tune_error *err)
{
    struct cudaDeviceProp about;
    TRY_CUDA(cudaGetDeviceProperties(&about, index));
    *out = (device){.arch = 10 * about.major + about.minor,
                    .sms = about.multiProcessorCount,
                    .max_shared = (int)about.sharedMemPerBlockOptin,
                    .l2_bytes = about.l2CacheSize,
                    .memory_bytes = (int64_t)about.totalGlobalMem};
    text_copy(out->name, sizeof out->name, about.name);
    for (size_t i = 0; uuid && i < sizeof about.uuid.bytes; i++)
        snprintf(uuid + 2 * i, 3, "%02x", (unsigned char)about.uuid.bytes[i]);
    return TUNE_OK;
}
