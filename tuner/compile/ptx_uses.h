/* ptx_uses.h - what a kernel does that its launch must provide for, read from its PTX. Unlike the
 * source, that has only what this configuration really does. */
#ifndef COMPILE_PTX_USES_H
#define COMPILE_PTX_USES_H

#include "base/error.h"

/* The kernel_use bits of a kernel and of all that it refers to. Those that come only after
 * the kernel has tested one of its arguments are moved up by MAY_USE_SHIFT. */
tune_status ptx_uses(const char *ptx, const char *lowered_name, unsigned *out, tune_error *err);

#endif
