/* caller_memory.h - reading a buffer of the program that the engine runs in. Unlike the rest of
 * this folder, it works in that program's process, with the CUDA driver that the program has
 * loaded. */
#ifndef GPU_CALLER_MEMORY_H
#define GPU_CALLER_MEMORY_H

#include "base/error.h"

#include <stddef.h>

struct CUstream_st;

/* `from` is host or device memory. Memory that CUDA knows of is read after the work that is queued
 * on `stream`. The thread's current context stays as it was. */
tune_status caller_memory_read(void *to, const void *from, size_t bytes, struct CUstream_st *stream,
                               tune_error *err);

#endif
