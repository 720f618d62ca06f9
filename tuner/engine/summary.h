/* summary.h - what a run found, as a table for people and as JSON. */
#ifndef ENGINE_SUMMARY_H
#define ENGINE_SUMMARY_H

#include "engine/run.h"

#include <stdio.h>

typedef struct cover_picture cover_picture;

typedef struct {
    const run_options *options;
    const spec_info *kernel;
    const backend *backend;     /* the first */
    const size_report *reports; /* as run_end leaves them */
    size_t count;               /* of reports, for each backend */
    cover_picture *covers;      /* a list of all the backends'; see summary_read_covers */
    double seconds;
    bool is_narrowed;                /* by --set */
    int wrong_count, confined_count; /* as the reporter counts them */
} run_summary;

/* Makes it the summary of the next model of GPU. Past the last, its backend is NULL. */
static inline void summary_next_model(run_summary *s)
{
    s->backend = s->backend->next;
    s->reports += s->count;
}

tune_status summary_write(const run_summary *s, FILE *out, tune_error *err);
tune_status summary_write_json(const run_summary *s, FILE *out, tune_error *err);

#endif
