/* outcome.h - what became of one configuration at one size, as plain data. */
#ifndef MODEL_OUTCOME_H
#define MODEL_OUTCOME_H

#include "model/plan.h"
#include "model/size.h"

typedef enum {
    VERDICT_OK,
    VERDICT_COMPILE_ERROR,
    VERDICT_COMPILE_TIMEOUT,
    VERDICT_OVER_LIMIT,
    VERDICT_CRASH,
    VERDICT_TIMEOUT,
    VERDICT_WRONG_OUTPUT,
    VERDICT_OUT_OF_BOUNDS,
    VERDICT_COUNT
} verdict;

/* As in the database's `status` column. */
extern const char *const verdict_names[VERDICT_COUNT];

typedef enum { CACHE_COLD, CACHE_WARM, CACHE_MODE_COUNT } cache_mode;
extern const char *const cache_mode_names[CACHE_MODE_COUNT];

/* Why a time may be too high. They combine as bits. */
enum { GPU_SHARED = 1, GPU_THROTTLED = 2, DISTURBANCE_SETS = 4 };

/* As in the database's `flags` column: "", "shared", "throttled", "shared,throttled". */
extern const char *const disturbance_names[DISTURBANCE_SETS];

/* Whether it shows that the kernel's code is wrong, and not that it met a limit. */
static inline bool verdict_is_fault(verdict verdict)
{
    return verdict == VERDICT_CRASH || verdict == VERDICT_WRONG_OUTPUT ||
           verdict == VERDICT_OUT_OF_BOUNDS;
}

enum { MAX_SAMPLES = 32, MAX_METRICS = 16, METRIC_NAME_BYTES = 24 };

/* A measured or derived number other than the time, such as an energy. */
typedef struct {
    char name[METRIC_NAME_BYTES]; /* one line of UTF-8; empty in the first unused slot, which ends
                                     the list */
    double value;                 /* finite */
} metric;

typedef struct {
    verdict verdict;
    double time_us; /* the samples' median: finite and above 0 where the verdict is ok, else 0 */
    double spread;  /* their interquartile range, as a fraction of the median */
    int sample_count;
    int disturbances; /* of any of the samples */
    float samples_us[MAX_SAMPLES];
    resources needs; /* the most that any step needs; all 0 if unknown */
    double limit_s;  /* for either timeout: the limit that it ran into */
    bool transient;  /* the machine may be at fault: a failed compile, or a lack of memory */
    bool is_checked; /* its output was checked on the GPU and is right; it may be untimed */
    bool is_flaky;   /* its output is wrong, but not in the same way at every launch */
    float max_error; /* of any element, relative to its magnitude plus that of its neighbours */
    metric metrics[MAX_METRICS];
    char message[512];
} outcome;

/* Keeps `needs`, and forgets any samples and metrics. */
void outcome_fail(outcome *o, verdict verdict, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before a failure's message. */
void outcome_prefix(outcome *o, const char *context);
void outcome_prefix_size(outcome *o, const size *size); /* "at 16x4096: " */

/* The length of a failure's message without its advice, which is all from the first ". " on. */
int outcome_finding_length(const outcome *o);

/* Adds a sample and updates time and spread. A sample that is not finite and above 0 turns the
 * outcome into a crash. */
void outcome_add_sample(outcome *o, double time_us);

int outcome_metric_count(const outcome *o);

/* Adds a metric, or replaces the one of that name. Returns false and changes nothing if the list is
 * full, or if the name or the value is not one that `metric` allows. */
bool outcome_set_metric(outcome *o, const char *name, double value);
bool outcome_get_metric(const outcome *o, const char *name, double *value); /* false if absent */

bool metric_name_is_valid(const char *name);

/* What one launch takes of the whole GPU. An outcome has it as the metrics "energy", "watts",
 * "energy_spread" and "watts_spread". All zero is none. */
typedef struct {
    double joules, watts;
    double joules_spread, watts_spread; /* the range of their turns, as a fraction of the mean */
} energy_reading;

energy_reading outcome_energy(const outcome *o);
void outcome_set_energy(outcome *o, energy_reading e); /* unless it is none, or `o` has failed */

/* Whether bytes that came from another process are an outcome that is safe to use. A kernel can
 * corrupt its worker's memory, so call this on each one first. It terminates the message. */
bool outcome_validate(outcome *o);

/* The outcome that a row of a recording stands for. */
outcome outcome_of_record(verdict verdict, double time_us);

/* The value below which `fraction` of the numbers lie. Sorts them; `count` is at least 1. */
double quantile(double *numbers, size_t count, double fraction);

#endif
