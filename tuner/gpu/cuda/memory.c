/* memory.c - refusing an allocation that CUDA would grant from the host's memory. */
#include "gpu/cuda/parts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* 0 if unknown. */
static double host_available_bytes(void)
{
    static const char key[] = "MemAvailable:";
    FILE *file = fopen("/proc/meminfo", "re");
    if (!file)
        return 0;
    double kib = 0;
    for (char line[128]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            kib = strtod(line + strlen(key), NULL);
    fclose(file);
    return 1024 * kib;
}

tune_status memory_available(const gpu *g, double *bytes, tune_error *err)
{
    size_t unused = 0, total = 0;
    TRY_CUDA(cudaMemGetInfo(&unused, &total));
    /* CUDA counts the host's page cache as used, though Linux gives it up on demand. */
    const double of_host = g->memory == MEMORY_OF_HOST ? host_available_bytes() : 0;
    *bytes = memory_budget(g->memory, fmax((double)unused, of_host), (double)total);
    return TUNE_OK;
}

tune_status memory_require(const gpu *g, double bytes, tune_error *err)
{
    double available = INFINITY;
    if (g->memory != MEMORY_OWN)
        TRY(memory_available(g, &available, err));
    return bytes <= available ? TUNE_OK : fail(err, TUNE_TOO_LARGE, "the GPU is out of memory");
}
