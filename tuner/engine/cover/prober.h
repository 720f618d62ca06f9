/* prober.h - keeps the GPU busy with probes, and records what they find. */
#ifndef ENGINE_COVER_PROBER_H
#define ENGINE_COVER_PROBER_H

#include "engine/cover/probe_sizes.h"
#include "engine/cover/sites.h"
#include "engine/cover/timings.h"

enum { RECENT_PROBES = 48 };

/* The caller sets the first five, of which the pointers are borrowed, and leaves the rest zero. */
typedef struct {
    timings *timings;
    sites *sites;
    const buffer *trees; /* the model so far */
    uint64_t context;    /* as in db_put_probe */
    bool searches;       /* it may compile configurations that no tuned size has tried */

    probe_sizes sizes;
    size_t next_recorded;
    int unusable_draws;            /* sizes in a row that could not be probed */
    int without_problem, too_slow; /* sizes that were passed over for their problem or their cost */
    int jobs_out, compiling_jobs;
    int workers_lost, lost_to_reference;
    int vain_samples; /* probes in a row whose space added no candidate */
    /* The reference's seconds for each unit of volume, once a probe has shown it to be slow. */
    double reference_rate;
    bool needs_recheck; /* a configuration has failed at a size where it was being served */
    int count;          /* of probes that have given times */
    float recent_losses[RECENT_PROBES]; /* of the model's choice, by `count` */
    buffer unsaved;                     /* of struct probe_row */
} prober;

/* The caller ends it with prober_free, even on failure. */
tune_status prober_start(prober *p, tune_error *err);
void prober_free(prober *p); /* saves nothing */

/* Submits probes until enough are out. None should last longer than `most_s`. */
tune_status prober_submit(prober *p, double most_s, tune_error *err);
tune_status prober_take(prober *p, const job *finished, tune_error *err);
tune_status prober_save(prober *p, tune_error *err);

bool prober_has_sizes_left(const prober *p);

/* The mean loss of the model's choice at the latest probes; infinite until there are enough. */
double prober_recent_loss(const prober *p);

#endif
