/* occupancy.c - the toolkit's calculator knows how registers and shared memory are handed out.
 * It has to be told how much an SM holds, which a database does not store. */
#include "report/occupancy.h"

#include <cuda_occupancy.h>

/* Since Volta one block can have all of it, but for what the driver reserves. */
static size_t shared_of_sm(const device *d, size_t reserved)
{
    if (d->arch < 70)
        return (d->arch == 52 || d->arch == 61 ? 96 : 64) << 10;
    return (size_t)d->max_shared + reserved;
}

static struct cudaOccDeviceProp describe(const device *d)
{
    const size_t reserved = d->arch >= 80 ? 1024 : 0;
    return (struct cudaOccDeviceProp){
        .computeMajor = d->arch / 10,
        .computeMinor = d->arch % 10,
        .maxThreadsPerBlock = DEVICE_MAX_THREADS,
        .maxThreadsPerMultiprocessor = arch_sm_threads(d->arch),
        .regsPerBlock = DEVICE_REGISTERS,
        .regsPerMultiprocessor = DEVICE_REGISTERS,
        .warpSize = DEVICE_WARP,
        .sharedMemPerBlock = 48 << 10,
        .sharedMemPerMultiprocessor = shared_of_sm(d, reserved),
        .numSms = device_sms(d),
        .sharedMemPerBlockOptin = (size_t)d->max_shared,
        .reservedSharedMemPerBlock = reserved,
    };
}

double step_occupancy(const plan_step *step, resources needs, const device *device)
{
    const double threads = (double)step->block[0] * (double)step->block[1] * (double)step->block[2];
    if (!device->arch || needs.registers <= 0 || needs.registers > 255 || threads < 1 ||
        threads > DEVICE_MAX_THREADS || needs.static_shared < 0 ||
        step->shared > device->max_shared - needs.static_shared)
        return 0;
    const struct cudaOccDeviceProp sm = describe(device);
    const struct cudaOccFuncAttributes kernel = {
        .maxThreadsPerBlock = DEVICE_MAX_THREADS,
        .numRegs = needs.registers,
        .sharedSizeBytes = (size_t)needs.static_shared,
        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
        .maxDynamicSharedSizeBytes = (size_t)step->shared,
        .numBlockBarriers = 1,
    };
    const struct cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    struct cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &sm, &kernel, &state, (int)threads,
                                                (size_t)step->shared) != CUDA_OCC_SUCCESS)
        return 0;
    const int warps = ((int)threads + DEVICE_WARP - 1) / DEVICE_WARP;
    return (double)result.activeBlocksPerMultiprocessor * warps * DEVICE_WARP /
           sm.maxThreadsPerMultiprocessor;
}
