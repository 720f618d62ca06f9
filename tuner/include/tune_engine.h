/* tune_engine.h - tune a kernel from inside your own program, on your own data if you like.
 *
 * Errors, ownership and trust are as in tune.h. A run does what `tune KERNEL` does, and stores its
 * results in the same database, from which tune.h and tune_cuda.h serve them.
 *
 * Isolation  Kernels are compiled and launched in worker processes, so one that crashes or hangs
 *            cannot harm your process or its CUDA context. The library installs no signal handler,
 *            prints nothing and never exits. The workers are the `tune` binary of the same build.
 *
 * Threads    A run may be used from any thread, by one at a time; only tune_run_cancel may overlap
 *            with another call on it. Any number of runs may be open at once. A run must not be
 *            used across fork().
 *
 * Growth     Later versions only add functions, kinds of message, and members at the end of these
 *            structs. Pass over a kind of message that you do not know. */
#ifndef TUNE_ENGINE_H
#define TUNE_ENGINE_H

#include "tune.h"

#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* cudaStream_t and CUstream both point to this */

typedef struct tune_run tune_run;

/* ---- What a run tells while it works ---- */

typedef struct tune_progress {
    uint64_t tried, failed;        /* configurations, summed over the sizes */
    size_t sizes_done, size_count; /* a size counts once for each model of GPU */
    double seconds;                /* since the search began */
    double seconds_left;           /* a guess; negative if there is no telling */
    const char *text;              /* all this in one line, with the best speed so far */
} tune_progress;

typedef enum tune_message_kind {
    TUNE_MESSAGE_NOTE = 0,
    TUNE_MESSAGE_WARNING = 1,
    TUNE_MESSAGE_ERROR = 2,     /* why a size, or the whole run, has failed */
    TUNE_MESSAGE_REJECTED = 3,  /* a configuration failed; only the first few of a kind are told */
    TUNE_MESSAGE_SIZE_DONE = 4, /* a size has its winner */
    TUNE_MESSAGE_PRINT = 5      /* what the spec or the strategy passed to Lua's `print` */
} tune_message_kind;

/* ---- Creating a run ---- */

typedef enum tune_cache {
    TUNE_CACHE_DEFAULT = 0, /* cold; or for a replay, whichever was recorded */
    TUNE_CACHE_COLD = 1,
    TUNE_CACHE_WARM = 2
} tune_cache;

/* Start from tune_run_defaults(). Members mean what the command line's flags of the same name do,
 * and messages call them by those flags. 0 or NULL gives the flag's default, except for `seed`. */
typedef struct tune_run_options {
    size_t struct_size; /* by which later versions know the members that you have */
    const char *sizes;  /* such as "1024" or "256..4096"; NULL for the spec's own */
    const char *db;
    const char *strategy;
    uint64_t budget; /* configurations a size */
    double budget_s; /* seconds for the searches of all sizes together */
    uint64_t seed;
    const char *const *set; /* `set_count` of "NAME=V1,V2" */
    int set_count;
    int jobs;
    double timeout_s, compile_timeout_s;
    const char *gpus; /* "all", or CUDA's device numbers, such as "0,2"; NULL for device 0 */
    const char *shard;
    const char *replay; /* the path of a recording, or "" for the spec's own */
    const char *device; /* which of the recording's cards */
    tune_cache cache;
    int fresh, sanitize;
    int verify; /* as `tune verify`: check in depth, hold no finals and store nothing */

    /* The spec itself, in place of its file. `kernel` then only says where that file would be. */
    const char *spec_text;

    /* The path of the `tune` binary. NULL looks beside the library, in its installation's bin
     * folder, and along $PATH. */
    const char *program;

    /* Called on the thread that is inside the library, and with arguments that last for the call.
     * The only call on the run that they may make is tune_run_cancel. Progress is told up to twenty
     * times a second, and when all is done. A message has no newline at its end. */
    void (*on_progress)(void *context, const tune_progress *progress);
    void (*on_message)(void *context, tune_message_kind kind, const char *text);
    void *context;

    double cover_s; /* seconds for the sizes between the tuned ones, or TUNE_NO_COVER */
    int stored;     /* `kernel` names one in the database, whose copy of the spec is used */

    /* A configuration that you know to be right, as tune_result has it. Where the spec has neither
     * a reference nor a default and allows this one, it gives the right outputs. */
    const char *trusted;

    /* "time", "energy", "tflop_s", "gb_s", a metric's name or "max:NAME"; NULL for the spec's own
     */
    const char *objective;
    double within; /* a fraction: 0.05 for --within 5% */
} tune_run_options;

#define TUNE_NO_COVER (-1.0)

static inline tune_run_options tune_run_defaults(void)
{
    tune_run_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.seed = 1;
    return options;
}

/* Loads the spec and checks the options. It touches no GPU, and stores nothing.
 *   kernel   a built-in's name or the path of a spec, with any options: "matmul:type=bf16"
 *   options  NULL for the defaults
 * Relative paths are followed until the run ends, so do not change directory meanwhile.
 * End *out with tune_run_destroy. */
tune_status tune_run_create(const char *kernel, const tune_run_options *options, tune_run **out,
                            tune_error *err);

/* Accepts NULL. A run that has not ended is cancelled first, with no more callbacks. */
void tune_run_destroy(tune_run *run);

/* The kernel's name with its options, as tune_lookup takes it. It lives as long as the run. */
const char *tune_run_kernel(const tune_run *run);

/* ---- Your own data: for a run of one size, before its first step ----
 *
 * `data` may be host memory, or any device memory of yours. It is copied, once the work queued on
 * `stream` (NULL is the legacy default stream) is done, and is never touched again. `bytes` must be
 * what the spec says for that size; the run fails otherwise. */

/* The contents of an `in` or `inout` buffer, in place of its `fill`; or the value of a scalar,
 * which a run of several sizes takes too. */
tune_status tune_run_set_input(tune_run *run, const char *name, const void *data, size_t bytes,
                               struct CUstream_st *stream, tune_error *err);

/* The right contents of an `out` or `inout` buffer after a launch, in place of the spec's
 * reference. Give them for all outputs or for none, along with every input that would be random. */
tune_status tune_run_set_expected(tune_run *run, const char *name, const void *data, size_t bytes,
                                  struct CUstream_st *stream, tune_error *err);

/* A time that you have measured yourself for the same work, to be shown and stored beside the
 * winner in place of the spec's baseline. The summary then has a column "vs NAME". */
tune_status tune_run_set_baseline(tune_run *run, const char *name, double time_us, tune_error *err);

/* ---- Your own check: before the first step ---- */

typedef struct tune_output {
    const char *name;
    const void *data; /* on the host, and read-only */
    size_t bytes;
} tune_output;

/* A configuration that has passed the quick check. Only the library makes these. */
typedef struct tune_trial {
    const char *config; /* as in tune_result */
    int static_shared_bytes;
    const tune_output *outputs; /* after one launch, in the order of the spec's arguments */
    int output_count;
} tune_trial;

/* Returns NULL to accept the configuration, or else why it is wrong. It is called as the callbacks
 * of tune_run_options are, and the run waits for it. The text must last until the next call. */
typedef const char *tune_judge(void *context, const tune_trial *trial);

/* Has `judge` see what this run measures, with the `count` out or inout buffers that `names` lists.
 * Configurations with the same CUBIN and launch share a verdict, and stored results are not judged
 * again unless the run is `fresh`. */
tune_status tune_run_set_judge(tune_run *run, const char *const *names, int count,
                               tune_judge *judge, void *context, tune_error *err);

/* ---- Running ---- */

/* Does the next piece of work, which mostly takes under a tenth of a second; the first also waits
 * for CUDA to start. A run makes headway, and a hanging kernel is stopped, only while you step it.
 *
 * Until the run ends, this sets *done to 0 and returns TUNE_OK. From then on it sets *done to 1 and
 * returns the run's status: TUNE_OK if every size that was searched has a winner, TUNE_INTERRUPTED
 * if it was cancelled, and otherwise the gravest failure. By then what was measured is in the
 * database, whatever the status, and the workers are gone. */
tune_status tune_run_step(tune_run *run, int *done, tune_error *err);

/* Steps until the run ends. */
tune_status tune_run_finish(tune_run *run, tune_error *err);

/* Makes the current or the next step the last. It returns at once, and is safe on any thread and in
 * a signal handler, until tune_run_destroy is called. Accepts NULL. */
void tune_run_cancel(tune_run *run);

/* ---- Results, once the run has ended. They live as long as the run. ---- */

/* One size on one model of GPU. Only the library makes these. A time is 0 where there is none. */
typedef struct tune_result {
    const int64_t *size;
    int rank;
    const char *device;
    /* TUNE_INTERRUPTED if the run ended before this size did; TUNE_NO_ANSWER if `budget_s` ran out
     * before it began. */
    tune_status status;
    const char *message; /* why the size has failed, perhaps in several lines; or NULL */
    const char *config;  /* the best correct one so far, as tune_answer_json has it; or NULL */
    int settled;         /* 1 if that one has won a final */
    double time_us;
    double default_us, baseline_us; /* of the spec's default configuration, and of its baseline */
    double max_error;               /* that the deep check found; negative if it had none */
    int tried;                      /* configurations, by this run */
} tune_result;

/* From index 0, in the order of the sizes, model after model; NULL past the last. A run that failed
 * before its search began has none. */
const tune_result *tune_run_result(const tune_run *run, size_t index);

/* What the command line prints, without and with --json: lines that each end in a newline. NULL if
 * the run was stopped by an error, as opposed to having sizes that failed. */
const char *tune_run_summary(const tune_run *run);
const char *tune_run_json(const tune_run *run);

#ifdef __cplusplus
}
#endif

#endif
