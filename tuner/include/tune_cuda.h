/* tune_cuda.h - launch the best configuration of a kernel on your own stream and buffers.
 *
 * Errors, ownership, threads and trust are as in tune.h. The database is all that it needs: it
 * runs the stored CUBIN where there is one for this architecture, and otherwise compiles the stored
 * source with NVRTC, which is looked for only then. It shares such CUBINs with the tuner and with
 * later processes through tune/ in the XDG cache folder, if it can write there.
 *
 * Every call works on the calling thread's current device and context, and changes neither. The
 * library carries its own CUDA runtime, so it suits programs that use any other, or the driver. */
#ifndef TUNE_CUDA_H
#define TUNE_CUDA_H

#include "tune.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* cudaStream_t and CUstream both point to this */

typedef struct tune_cuda tune_cuda;

/* Borrows `db` until tune_cuda_close, and follows its reloads. One handle serves every GPU, with
 * one context on each: open another for a further context, and close it before cudaDeviceReset. */
tune_status tune_cuda_open(tune_db *db, tune_cuda **out, tune_error *err);

/* Accepts NULL. Unloads the kernels: first let their launches end, and destroy graphs that hold
 * them. */
void tune_cuda_close(tune_cuda *cuda);

/* The current GPU, as tune_lookup takes it. *name lives as long as the handle. */
tune_status tune_cuda_device(tune_cuda *cuda, const char **name, int *arch, tune_error *err);

/* The answer that a launch would use. End *out with tune_answer_release. */
tune_status tune_cuda_lookup(tune_cuda *cuda, const char *kernel, const int64_t *size, int rank,
                             const tune_answer **out, tune_error *err);

/* Loads, or compiles, what a launch at this size needs. A first launch does that by itself, except
 * during stream capture: there it is TUNE_BAD_INPUT, and the capture is left intact. After
 * tune_reload, prepare again. */
tune_status tune_cuda_prepare(tune_cuda *cuda, const char *kernel, const int64_t *size, int rank,
                              tune_error *err);

/* Queues every step on `stream` and returns without waiting.
 *   buffers  a device pointer for each of the spec's in, out and inout arguments, in the spec's
 *            order, as long as the spec says for this size; each is aligned to its `align`, or else
 *            to 16 bytes, and may be NULL if it is `optional`
 *   stream   NULL is the legacy default stream
 * For a buffer with `pointers`, pass your own table in device memory. Its entries may lie anywhere,
 * aligned as a buffer would be. For one with `texture`, pass (void *)(uintptr_t)object: your own
 * cudaTextureObject_t, made as the spec describes it. The library does not read, copy or keep
 * either, so they cost nothing, and must last until the launch, or any graph that holds it, is
 * done. If a dimension is 0, nothing is looked up or launched, and the result is TUNE_OK. Scalars
 * and tensor maps come from the spec. Scratch buffers are allocated and freed in stream order, so
 * launches on different streams never share any; a captured graph gets memory nodes. A buffer that
 * fills a `symbol` is copied into it first. Launches of such a kernel wait for each other, whatever
 * their streams, except inside graphs: do not let those overlap with others. The same holds for a
 * struct that fills one. It costs a small copy from the host at each launch, and in a graph a
 * memset node for each of its bytes that is not 0. */
tune_status tune_cuda_launch(tune_cuda *cuda, const char *kernel, const int64_t *size, int rank,
                             void *const *buffers, int buffer_count, struct CUstream_st *stream,
                             tune_error *err);

/* A value for one of the spec's scalar arguments, such as a factor. */
typedef struct tune_scalar {
    const char *name;
    const void *value; /* of the argument's type */
    size_t bytes;      /* that type's size */
} tune_scalar;

/* As tune_cuda_launch, with some scalars set by the caller. Those that are named after a dimension
 * cannot be, and those that the spec marks `required` must be. */
tune_status tune_cuda_launch_with(tune_cuda *cuda, const char *kernel, const int64_t *size,
                                  int rank, void *const *buffers, int buffer_count,
                                  const tune_scalar *scalars, int scalar_count,
                                  struct CUstream_st *stream, tune_error *err);

#ifdef __cplusplus
}
#endif

#endif
