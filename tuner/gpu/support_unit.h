/* support_unit.h - support.cu and its headers, as a unit for the compiler. */
#ifndef GPU_SUPPORT_UNIT_H
#define GPU_SUPPORT_UNIT_H

#include "model/unit.h"

/* *out borrows *files. The caller ends both, even on failure. */
tune_status support_unit(sources *files, unit *out, tune_error *err);

#endif
