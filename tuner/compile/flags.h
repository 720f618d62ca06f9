/* flags.h - a spec's flags as NVRTC takes them, so that those written for nvcc work. */
#ifndef COMPILE_FLAGS_H
#define COMPILE_FLAGS_H

#include "base/buffer.h"

/* Appends `flags` to `out`, both items. It drops those that concern only host code, the target or
 * what NVRTC always allows, and respells some. Any other is left for NVRTC to take or refuse. */
void flags_for_nvrtc(const buffer *flags, buffer *out);

#endif
