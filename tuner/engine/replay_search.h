/* replay_search.h - one search on one recording, with no spec, database or GPU. */
#ifndef ENGINE_REPLAY_SEARCH_H
#define ENGINE_REPLAY_SEARCH_H

#include "base/notifier.h"
#include "db/formats/result_file.h"
#include "db/recording.h"

/* The strings are borrowed. */
typedef struct {
    const char *path;
    recording_filter filter;
    const char *strategy; /* a built-in's name, or a path */
    uint64_t budget;      /* configurations; 0 for no limit */
    uint64_t seed;
    int in_flight;             /* how many requests may be open at once */
    int jobs;                  /* how many of those compile at once */
    double noise;              /* the standard deviation of the logarithm of a time */
    const char *const *priors; /* paths of recordings from other cards or sizes */
    int prior_count;
    notifier notes;
} replay_search_options;

/* Only the recorded compile times move a replay's clock. */
typedef struct {
    const recorded_time *row;
    double answered_s; /* by that clock */
} replayed_try;

typedef struct {
    layout layout;                   /* what the points refer to */
    buffer trace;                    /* of replayed_try, in the order requested */
    double seconds;                  /* until the last answer */
    const recorded_problem *problem; /* that was searched */
    const recorded_time *best; /* by the noisy times that the strategy saw; NULL if all failed */
    result_file file;          /* these two own what the others point to */
    recording recording;
} replay_result;

/* The caller ends *out with replay_result_free, even on failure. */
tune_status replay_search(const replay_search_options *options, replay_result *out,
                          tune_error *err);
void replay_result_free(replay_result *r);

#endif
