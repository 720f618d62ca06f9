/* debug_types.h - the types of parameters and symbols, read from a CUBIN's debug information. */
#ifndef COMPILE_DEBUG_TYPES_H
#define COMPILE_DEBUG_TYPES_H

#include "model/program.h"

/* Appends, as items, the descriptions that model/members.h reads. `debug` was compiled with -G.
 * *is_complete is false if a kernel or a symbol had to be left out. */
tune_status debug_types_describe(const program *debug, buffer *out, bool *is_complete,
                                 tune_error *err);

#endif
