/* choose.h - which configuration to serve at a size, and how good a match it is. */
#ifndef LOOKUP_CHOOSE_H
#define LOOKUP_CHOOSE_H

#include "lookup/catalog.h"

typedef struct {
    tune_match match;
    tune_checked checked;
    bool is_settled;
    bool is_winner; /* of `from` */
    config config;
    launch_plan plan; /* at the size asked */
    /* What it rests on; all zero for the spec's default. */
    const gpu_model *card;
    const tuned_size *from;   /* for a selector's choice, the nearest tuned size */
    timed_size timed;         /* its measurement: at `from`, or at one of a selector's probes */
    const char *metrics;      /* of that measurement, as in tuned_row */
    const selector *selector; /* NULL unless one chose it */
} chosen_config;

/* Completes a device that a caller named from what the database knows. An empty name with no
 * architecture stands for the only card that the kernel is tuned for. */
tune_status choose_device(catalog *c, const device *named, device *out, tune_error *err);

/* Whether the selector that answers at `size` would serve this member of its portfolio, were it
 * ranked first. False if no selector answers there. */
tune_status choose_may_serve(catalog *c, const device *device, const size *size, point member,
                             bool *may, tune_error *err);

/* TUNE_NO_ANSWER if nothing suits. */
tune_status choose_config(catalog *c, const device *device, const size *size, chosen_config *out,
                          tune_error *err);

#endif
