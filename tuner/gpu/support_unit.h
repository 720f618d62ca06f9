/* support_unit.h - the tuner's own kernels, as something to compile. A first run can measure
 * nothing without them, so they are in several parts that compile side by side. */
#ifndef GPU_SUPPORT_UNIT_H
#define GPU_SUPPORT_UNIT_H

#include "model/unit.h"

typedef struct {
    unit whole;
    sources files[4]; /* one for each file in SUPPORT_KERNELS; the parts borrow them */
} support_unit;

/* End *out with support_unit_free, also after a failure. */
tune_status support_unit_create(support_unit *out, tune_error *err);
void support_unit_free(support_unit *s);

#endif
