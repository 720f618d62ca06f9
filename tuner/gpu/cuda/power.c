/* power.c - the GPU's power through NVML, and the loops that it is read in. NVML comes with the
 * driver and its header does not come with every toolkit, so it is loaded and declared here. It is
 * only read: no clock and no limit is ever set. */
#include "gpu/cuda/parts.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

/* The older call gives the mean of the last second on most GPUs. */
#define INSTANT_LAG_S 0.24
#define AVERAGE_LAG_S 1.24

enum { NVML_SUCCESS, NVML_FIELD_INSTANT_POWER = 186 };
enum { NVML_DOUBLE, NVML_UNSIGNED, NVML_UNSIGNED_LONG, NVML_UNSIGNED_LONG_LONG };

/* As nvmlFieldValue_t. */
typedef struct {
    unsigned id, scope;
    long long timestamp, latency_us;
    int type, status;
    union {
        double real;
        unsigned narrow;
        unsigned long long wide;
    } value;
} nvml_field;

/* A worker has one GPU, until it ends. */
static struct {
    void *library, *device;
    int (*get_fields)(void *device, int count, nvml_field *fields);
    int (*get_average)(void *device, unsigned *milliwatts);
    const char *(*describe)(int status);
    bool has_instant, is_open;
} nvml;

static bool find(const char *name, void *function)
{
    void *found = dlsym(nvml.library, name);
    memcpy(function, (const void *)&found, sizeof found);
    return found != NULL;
}

static tune_status nvml_status(int status, const char *what, tune_error *err)
{
    return status == NVML_SUCCESS
               ? TUNE_OK
               : fail(err, TUNE_SYSTEM, "NVML %s: %s", what, nvml.describe(status));
}

static int read_instant(double *watts)
{
    nvml_field f = {.id = NVML_FIELD_INSTANT_POWER};
    const int status = nvml.get_fields(nvml.device, 1, &f);
    *watts = 1e-3 * (f.type == NVML_DOUBLE ? f.value.real
                     : f.type == NVML_UNSIGNED_LONG || f.type == NVML_UNSIGNED_LONG_LONG
                         ? (double)f.value.wide
                         : f.value.narrow);
    return status != NVML_SUCCESS ? status : f.status;
}

static tune_status read_watts(double *watts, tune_error *err)
{
    unsigned milliwatts = 0;
    const int status =
        nvml.has_instant ? read_instant(watts) : nvml.get_average(nvml.device, &milliwatts);
    if (!nvml.has_instant)
        *watts = 1e-3 * milliwatts;
    return nvml_status(status, "gives no power for this GPU", err);
}

/* NVML numbers the GPUs in another order than CUDA, and ignores CUDA_VISIBLE_DEVICES. */
static tune_status find_device(tune_error *err)
{
    int (*by_uuid)(const char *, void **), (*by_bus)(const char *, void **);
    if (!find("nvmlDeviceGetHandleByUUID", (void *)&by_uuid) ||
        !find("nvmlDeviceGetHandleByPciBusId_v2", (void *)&by_bus))
        return fail(err, TUNE_SYSTEM, NVML_LIBRARY " is too old");
    int index = 0;
    char hex[40], name[64];
    TRY_CUDA(cudaGetDevice(&index));
    TRY(cuda_describe(index, &(device){0}, hex, err));
    snprintf(name, sizeof name, "GPU-%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16,
             hex + 20);
    if (by_uuid(name, &nvml.device) == NVML_SUCCESS)
        return TUNE_OK;
    TRY_CUDA(cudaDeviceGetPCIBusId(name, sizeof name, index));
    return nvml_status(by_bus(name, &nvml.device), "does not find this GPU", err);
}

static tune_status open_nvml(tune_error *err)
{
    int (*start)(void);
    if (!nvml.library && !(nvml.library = dlopen(NVML_LIBRARY, RTLD_NOW | RTLD_LOCAL)))
        return fail(err, TUNE_SYSTEM,
                    "NVML is missing (" NVML_LIBRARY ", which comes with the driver)");
    if (!find("nvmlInit_v2", (void *)&start) || !find("nvmlErrorString", (void *)&nvml.describe) ||
        !find("nvmlDeviceGetFieldValues", (void *)&nvml.get_fields) ||
        !find("nvmlDeviceGetPowerUsage", (void *)&nvml.get_average))
        return fail(err, TUNE_SYSTEM, NVML_LIBRARY " is too old");
    TRY(nvml_status(start(), "does not start", err));
    TRY(find_device(err));
    double watts;
    nvml.has_instant = read_instant(&watts) == NVML_SUCCESS && watts > 0;
    return read_watts(&watts, err);
}

tune_status gpu_open_power_meter(gpu *g, double *lag_s, tune_error *err)
{
    if (strstr(g->device.name, " MIG "))
        return fail(err, TUNE_SYSTEM,
                    "a MIG slice shares its card, and only the card has a sensor");
    if (!nvml.is_open)
        TRY(open_nvml(err));
    nvml.is_open = true;
    *lag_s = nvml.has_instant ? INSTANT_LAG_S : AVERAGE_LAG_S;
    return TUNE_OK;
}

/* A kernel that launches others has no graph, and must end before it is launched again. */
static tune_status queue_launches(gpu_kernel *k, tune_error *err)
{
    cudaStream_t stream = k->problem->gpu->stream;
    if (!k->launches_children)
        return CUDA_STATUS(cudaGraphLaunch(k->graph, stream));
    TRY(k->enqueue(k, 0, err));
    return cuda_status(cudaStreamSynchronize(stream), "the kernel", err);
}

/* The sensor is read once the work is queued, so that the GPU does not idle meanwhile. */
tune_status gpu_loop(gpu_kernel *k, loop_plan plan, loop_result *out, tune_error *err)
{
    gpu *g = k->problem->gpu;
    int launches;
    TRY(timer_prepare(k, plan.launches, &launches, err));
    TRY_CUDA(cudaEventRecord(g->start, g->stream));
    for (int i = 0; i < plan.rounds; i++) {
        TRY(problem_refill(k->problem, ROLE_INOUT, launches, err));
        if (!plan.only_restores)
            TRY(queue_launches(k, err));
    }
    TRY_CUDA(cudaEventRecord(g->stop, g->stream));
    TRY(stream_flush(g, err));
    const tune_status read = read_watts(&out->watts, err);
    TRY(cuda_status(cudaStreamSynchronize(g->stream), "the kernel", err));
    float ms = 0;
    TRY_CUDA(cudaEventElapsedTime(&ms, g->start, g->stop));
    out->launches = (double)launches * plan.rounds;
    out->seconds = 1e-3 * ms;
    return read;
}
