/* search.h - a strategy at work on one space. The strategy only chooses: its caller takes each
 * request, finds its cost however it likes, and answers. Requests may be answered in any order.
 * A cost is above 0, lower is better, and a failure costs INFINITY. Strategies call it `time`. */
#ifndef SEARCH_SEARCH_H
#define SEARCH_SEARCH_H

#include "base/bundle.h"
#include "search/space.h"

typedef struct search search;

typedef struct {
    point point;
    double cost;
} observation;

/* Costs from elsewhere: another size, another card, or before an edit. Only their order counts. */
typedef struct {
    size_t id; /* the same for as long as the observations only grow */
    const observation *observations;
    size_t count; /* at least 1 */
} prior;

enum { MAX_PRIORS = 4 };

/* The buffers are borrowed for the life of the search, and may be NULL. */
typedef struct {
    uint64_t budget; /* distinct configurations; 0 for no limit */
    double deadline; /* by clock_now, when the caller will stop the search; 0 for never */
    uint64_t seed;
    int width;              /* how many requests may be open at once */
    int workers;            /* how many of those compile at once; 0 if none has to */
    const int *sharers;     /* how many searches use those workers just now; NULL for this alone */
    const buffer *stored;   /* of point: those that earlier runs measured, the best first */
    const buffer *compiled; /* of point: what other searches have had compiled; it may grow */
    const buffer *compile_times; /* of observation: any search's, in seconds; it may grow */
    /* Gives the priors as they are now, the most relevant first. May be NULL. */
    tune_status (*priors)(void *context, prior out[MAX_PRIORS], int *count, tune_error *err);
    void *context;
} search_options;

/* Loads a strategy without running it, to find its faults and the files that it requires. */
tune_status strategy_check(bundle *strategy, tune_error *err);

/* Borrows `strategy` and `space`. The caller ends *out with search_destroy. */
tune_status search_create(bundle *strategy, space *space, const search_options *options,
                          search **out, tune_error *err);
void search_destroy(search *s); /* accepts NULL */

/* Requests a point of the space on the caller's behalf. It counts against the budget. */
tune_status search_ask(search *s, point point, tune_error *err);

/* Lets the strategy run until it has to wait or ends. */
tune_status search_step(search *s, tune_error *err);

/* Each request comes out once, in the order made; NO_POINT if there is none now. */
point search_take_request(search *s);
tune_status search_answer(search *s, point point, double cost, tune_error *err);

/* Whether a request is unanswered, or the strategy may yet make one. */
bool search_is_unfinished(const search *s);

/* The strategy will not run again. */
void search_stop(search *s);

/* How many more requests there will probably be; UINT64_MAX if there is no telling. */
uint64_t search_guess_left(const search *s);

#endif
