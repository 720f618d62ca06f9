/* driver.h - the oldest NVIDIA driver that the GPU worker and libtune_cuda can use. */
#ifndef MODEL_DRIVER_H
#define MODEL_DRIVER_H

#include "base/error.h"

/* Both versions are as CUDA gives them: 12040 for 12.4. A runtime needs a driver of its own major
 * version, and cudaFuncGetParamInfo needs one for 12.4. */
static inline tune_status driver_check(int driver, int runtime, tune_error *err)
{
    const int major = runtime / 1000, least = major == 12 ? 12040 : 1000 * major;
    if (driver >= least)
        return TUNE_OK;
    return fail(err, TUNE_NO_GPU, "the driver is for CUDA %d.%d, and this build needs CUDA %d.%d%s",
                driver / 1000, driver % 1000 / 10, major, least % 1000 / 10,
                major == 12   ? ": install driver 550 or newer"
                : major == 13 ? ": install driver 580 or newer"
                              : "");
}

#endif
