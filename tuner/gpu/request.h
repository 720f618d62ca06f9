/* request.h - what the GPU worker is asked to measure, and what it answers, as plain data.
 * A race is one request: up to MAX_ENTRANTS configurations of one problem, its entrants, which are
 * checked and then timed in alternation. It carries all that it needs, so a new worker can take
 * over from one that crashed. */
#ifndef GPU_REQUEST_H
#define GPU_REQUEST_H

#include "gpu/gpu.h"

typedef enum {
    RACE_SCREEN, /* the first timing of one configuration */
    RACE_HEAT,   /* a few samples each of several */
    RACE_FINAL,  /* as many samples as it takes to tell the fastest apart, and the baseline's */
    RACE_PROBE,  /* one brief sample each of several, at a size that is not tuned */
    /* The rest check and do not time. */
    RACE_QUICK_CHECK,   /* one launch each */
    RACE_DEEP_CHECK,    /* every check that a configuration must pass to win or to be served */
    RACE_AWKWARD_CHECK, /* a short form of the deep check, at a size that is not tuned */
    RACE_SANITIZE,      /* one launch each under compute-sanitizer */
    RACE_ENERGY,        /* a loop each, in turns, which gives the outcomes their energy */
} race_kind;

static inline bool race_is_timed(race_kind kind)
{
    return kind == RACE_SCREEN || kind == RACE_HEAT || kind == RACE_FINAL || kind == RACE_PROBE;
}

typedef enum { SANITIZER_MEMCHECK, SANITIZER_RACECHECK } sanitizer_tool;

static inline const char *sanitizer_tool_name(sanitizer_tool tool)
{
    return tool == SANITIZER_MEMCHECK ? "memcheck" : "racecheck";
}

enum { MAX_ENTRANTS = 32 };

/* The fastest of the algorithms that cuBLASLt's heuristics offer for a problem. */
typedef struct {
    bool screened; /* they have been timed, so the other members are known */
    bool found;
    baseline_algorithm algorithm;
} algorithm_choice;

#define NO_ALGORITHM_CHOICE ((algorithm_choice){.screened = true})

/* The outputs to copy to the host once a lone entrant has passed its first check. */
typedef struct {
    uint64_t args; /* bit i: argument i */
    char path[48]; /* of a file that has room for them */
} read_back;

/* Where argument `index` lies in that file; or for MAX_ARGS, the file's length. */
static inline uint64_t read_back_offset(uint64_t args, const problem_plan *plan, int index)
{
    uint64_t offset = 0;
    for (int i = 0; i < index && i < plan->buffer_count; i++)
        if (args >> i & 1)
            offset += (buffer_bytes(&plan->buffers[i]) / BUFFER_ALIGNMENT + 1) * BUFFER_ALIGNMENT;
    return offset;
}

typedef struct {
    race_kind kind;
    cache_mode cache;
    uint64_t problem_key; /* equal keys share buffers and the reference's output */
    problem_plan problem;
    double to_beat_us; /* the best time so far, or 0 */
    bool drops_none;   /* no entrant is dropped for being slow */
    double limit_s;    /* for one launch */
    bool is_one_off;   /* no other race will use this problem */
    sanitizer_tool sanitizer;
    read_back read_back;
    bool with_baseline;
    algorithm_choice algorithm_choice; /* unless screened, this race times the algorithms too */
    int count;                         /* of entrants; with none, only the reference runs */
} race_request;

typedef struct {
    tune_error error;       /* unless TUNE_OK, no entrant was tried */
    outcome reference;      /* unless it is ok, no entrant was tried */
    outcome baseline;       /* of the library's default call; no samples if there is none */
    outcome tuned_baseline; /* of cuBLASLt's fastest algorithm; no samples if there is none */
    algorithm_choice algorithm_choice; /* to be passed in the next request */
    check_weakness weakness;           /* if the reference ran for this race */
    bool crowded;                      /* another problem was evicted for lack of GPU memory */
    bool awaits_memory;      /* the problem may fit once another tune has ended, so send it again */
    double reference_s;      /* that the reference took, if it ran for this race */
    double busy_s, waited_s; /* measuring; and waiting for another process to unlock the GPU */
} race_result;

typedef struct {
    launch_plan plan;
    program code;
} planned_kernel;

typedef struct {
    race_request request;
    planned_kernel reference, checker, baseline, entrants[MAX_ENTRANTS];
} race_input;

typedef struct {
    race_result result;
    outcome entrants[MAX_ENTRANTS];
} race_output;

enum { BUSY_WITH_ITSELF = -1, BUSY_WITH_REFERENCE = -2, BUSY_WITH_BASELINE = -3 };

/* Whose code is about to run. It is announced first, so that a crash or a hang can be blamed. */
typedef struct {
    int who;        /* an entrant's index, or one of the above */
    bool launching; /* it is a launch, so the time limit for one applies */
} gpu_activity;

#endif
