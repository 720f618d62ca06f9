/* tune.h - ask a tune database for the best configuration of a kernel. Needs no CUDA.
 *
 * Errors     A function that can fail returns a tune_status. Unless `err` is NULL, it puts it
 *            there with one line that names the cause. The library never exits, prints, or
 *            writes to the database.
 *
 * Ownership  Arguments are borrowed for the call. Whatever comes back through `out` is the
 *            caller's to end, and is NULL on failure. Strings and structs that an answer gives
 *            live as long as the answer.
 *
 * Threads    Any call may be made from any thread at any time, except that tune_close must be
 *            the last call on its handle. A call that has to read the file waits, for up to a
 *            minute, while a tuner commits to it.
 *
 * Forks      A child may call tune_open and look up, whatever lookups the parent's threads were
 *            making: fork() waits for those that are not answered from the cache. It does not wait
 *            for libtune_engine, so do not fork while another thread is in a call of that.
 *            In the child, an inherited answer stays valid. An inherited handle must not be used,
 *            except that tune_close accepts it and does nothing. The parent's are not affected.
 *
 * Growth     Later versions only add functions, flags, statuses and members at the end of
 *            tune_step. Take an unknown status for a failure.
 *
 * Trust      A database holds Lua, which runs here in a sandbox, and GPU code, which does not.
 *            Open only those that you would run a program from. */
#ifndef TUNE_H
#define TUNE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tune_status {
    TUNE_OK = 0,
    TUNE_BAD_INPUT = 1,   /* a wrong argument, such as the number of dimensions */
    TUNE_NOT_FOUND = 2,   /* no such database, kernel or tunable */
    TUNE_DATABASE = 3,    /* damaged, another program's, from a newer tune, or locked */
    TUNE_NO_ANSWER = 4,   /* nothing measured suits the size, and no default does */
    TUNE_TOO_LARGE = 5,   /* the size does not fit an argument's type, or the GPU's memory */
    TUNE_NO_MEMORY = 6,   /* on the host */
    TUNE_SYSTEM = 7,      /* the operating system or the installation is at fault */
    TUNE_NO_GPU = 8,      /* no driver, or no device */
    TUNE_CUDA = 9,        /* a CUDA call failed */
    TUNE_LIMIT = 10,      /* the launch is over one of the device's limits */
    TUNE_FAILED = 11,     /* the kernel does not compile, or is not correct */
    TUNE_INTERRUPTED = 12 /* by a signal */
} tune_status;

typedef struct tune_error {
    tune_status status;
    char message[1024];
} tune_error;

/* Such as "0.1.0". */
const char *tune_version(void);

/* ---- Databases ---- */

typedef struct tune_db tune_db;

/* Where a size was tuned both with a cold and with a warm cache, answer for the warm one. */
#define TUNE_PREFER_WARM 1U

/* Opens `path` read-only. NULL means $TUNE_DB, or else tune/tune.db in the XDG data folder.
 * `flags` is 0 or TUNE_PREFER_WARM. If $TUNE_MISS_LOG names a file, each size that is asked for
 * and was not tuned is noted there once, for `tune KERNEL --sizes @FILE`. */
tune_status tune_open(const char *path, unsigned flags, tune_db **out, tune_error *err);

/* Opens the path again, to pick up a file that was tuned further or replaced. Until then a handle
 * may or may not see such changes. On failure it goes on as it was. */
tune_status tune_reload(tune_db *db, tune_error *err);

/* Reloads, and has the handle answer by an objective from then on, tune_cuda.h's launches included.
 *   name    "time", "energy", "tflop_s", "gb_s", a metric's name, or "max:NAME"; NULL for each
 *           kernel's own, as on a new handle
 *   within  unless 0, only what is at most this fraction slower than the fastest counts
 * A lookup then fails for a kernel that has no such metric, or no measurement of it. Only the time
 * has selectors: by another objective, a size that was not tuned gets the nearest results. */
tune_status tune_set_objective(tune_db *db, const char *name, double within, tune_error *err);

/* Accepts NULL. Answers stay valid. */
void tune_close(tune_db *db);

/* ---- Asking ----
 *
 * A tuned size gets its winner. In the range between tuned sizes, a selector chooses: a model that
 * the tuner fitted to times at further sizes, called probes. Elsewhere the nearest sizes decide. */

typedef struct tune_answer tune_answer;

/* Whatever the match, an answer satisfies the spec's constraints and the device's limits at the
 * size asked.
 *   kernel  its name, with any options: "matmul", "matmul:type=i32"
 *   device  a GPU model's full name, as CUDA gives it; NULL if the kernel is tuned for only one
 *   arch    the compute capability as 10 * major + minor, or 0 if unknown. A stored device of
 *           another architecture is another model, whatever its name.
 *   size    `rank` numbers of at least 1, one for each of the kernel's dimensions
 * Repeated questions are answered from a cache that grows to at most 128 MiB. End *out with
 * tune_answer_release. */
tune_status tune_lookup(tune_db *db, const char *kernel, const char *device, int arch,
                        const int64_t *size, int rank, const tune_answer **out, tune_error *err);

/* Accepts NULL. */
void tune_answer_release(const tune_answer *answer);

/* ---- Answers. They never change, and `answer` must not be NULL. ---- */

typedef enum tune_match {
    TUNE_MATCH_EXACT = 0,    /* this device and size were tuned */
    TUNE_MATCH_NEAR = 1,     /* this device, in a selector's range or near a tuned size */
    TUNE_MATCH_FAR = 2,      /* this device, but no selector, and no size within 8 times */
    TUNE_MATCH_BORROWED = 3, /* another device */
    TUNE_MATCH_DEFAULT = 4   /* nothing measured suits: the spec's default */
} tune_match;

tune_match tune_answer_match(const tune_answer *answer);

/* "exact", "near", "far", "borrowed" or "default". */
const char *tune_match_name(tune_match match);

/* How far the answer's output is known to be right. What is known to be wrong is never given. */
typedef enum tune_checked {
    TUNE_CHECKED_NO = 0,     /* not on this device near this size, or not by the deep check */
    TUNE_CHECKED_AROUND = 1, /* at a size nearby, and at awkward sizes like this one */
    TUNE_CHECKED_HERE = 2    /* on this device, at this size */
} tune_checked;

tune_checked tune_answer_checked(const tune_answer *answer);

/* "no", "around" or "here". */
const char *tune_checked_name(tune_checked checked);

/* 1 if finals were held at the tuned size, and nothing has been measured there since. 0 after a
 * run that was interrupted, for imported times, and for the spec's default. For a selector's
 * choice, this is about the nearest size that was tuned, not about a probe. */
int tune_answer_settled(const tune_answer *answer);

/* How many times as long as a tuned winner the answer is expected to take. 1 for the settled winner
 * of an exact match. For the choice of this device's selector, the mean over the selector's whole
 * range, from probes that it was not fitted to. Otherwise it is unknown, and this gives 0. */
double tune_answer_expected_loss(const tune_answer *answer);

/* NULL if the kernel has no variants. */
const char *tune_answer_variant(const tune_answer *answer);

/* The name of each tunable, from index 0; NULL past the last. */
const char *tune_answer_tunable(const tune_answer *answer, int index);

/* A tunable's value, or TUNE_NOT_FOUND. Booleans are the integers 0 and 1. Every value has a text,
 * and every number is a real; otherwise the wrong type is TUNE_BAD_INPUT. */
tune_status tune_answer_int(const tune_answer *answer, const char *name, int64_t *value,
                            tune_error *err);
tune_status tune_answer_real(const tune_answer *answer, const char *name, double *value,
                             tune_error *err);
tune_status tune_answer_text(const tune_answer *answer, const char *name, const char **value,
                             tune_error *err);

/* The variant and every tunable, as in the database's `config` column. */
const char *tune_answer_json(const tune_answer *answer);

/* The preprocessor lines that the kernel's source is compiled under. */
const char *tune_answer_macros(const tune_answer *answer);

/* The NVRTC options that the spec adds, from index 0; NULL past the last. */
const char *tune_answer_flag(const tune_answer *answer, int index);

/* One launch, for the size that was asked: a step that is skipped there has none. Only the library
 * makes these. */
typedef struct tune_step {
    const char *entry; /* the kernel function, as the spec names it */
    unsigned grid[3], block[3];
    unsigned cluster[3];   /* 1, 1, 1 for none */
    unsigned shared_bytes; /* dynamic shared memory */
    unsigned overlap;      /* 1: it was measured with programmatic stream serialization */
    unsigned cooperative;  /* 1: it needs a cooperative launch */
    const char *macros;    /* tune_answer_macros, followed by the step's own `defines` */
} tune_step;

/* 0 for a kernel that was imported without a spec. */
int tune_answer_step_count(const tune_answer *answer);

/* NULL past the last. */
const tune_step *tune_answer_step(const tune_answer *answer, int index);

/* The measurement that the answer rests on. For a selector's choice, the "tuned size" is the
 * nearest of a few sizes at which that configuration was timed, and may be a probe. For the spec's
 * default there is none: these give 0 or NULL. */
double tune_answer_time_us(const tune_answer *answer);            /* at the tuned size */
const int64_t *tune_answer_tuned_size(const tune_answer *answer); /* `rank` numbers */
const char *tune_answer_tuned_device(const tune_answer *answer);
const char *tune_answer_origin(const tune_answer *answer); /* "measured", "imported", "replayed" */

/* The name of each metric of that measurement, from index 0; NULL past the last. Unless `value` is
 * NULL, it gets the metric's value. "energy" is in joules. A selector's choice has none. */
const char *tune_answer_metric(const tune_answer *answer, int index, double *value);

/* The name of the objective that the answer was chosen by. It is "time" where the measurement lacks
 * the one that was asked for, as at a size whose energy was never measured. */
const char *tune_answer_objective(const tune_answer *answer);

#ifdef __cplusplus
}
#endif

#endif
