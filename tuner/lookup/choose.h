/* choose.h - which configuration to serve at a size, and how good a match it is. */
#ifndef LOOKUP_CHOOSE_H
#define LOOKUP_CHOOSE_H

#include "lookup/catalog.h"

typedef struct {
    tune_match match;
    tune_checked checked;
    bool is_settled;
    config config;
    launch_plan plan; /* at the size asked */
    /* The measurement that it rests on; NULL for the spec's default. */
    const gpu_model *card;
    const tuned_size *from;
    double time_us;
} chosen_config;

/* Completes a device that a caller named from what the database knows. An empty name with no
 * architecture stands for the only card that the kernel is tuned for. */
tune_status choose_device(catalog *c, const device *named, device *out, tune_error *err);

/* TUNE_NO_ANSWER if nothing suits. */
tune_status choose_config(catalog *c, const device *device, const size *size, chosen_config *out,
                          tune_error *err);

#endif
