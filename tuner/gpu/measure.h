/* measure.h - running one race: a request goes in, and a result comes out. Nothing here or below
 * knows of sockets or of other processes. */
#ifndef GPU_MEASURE_H
#define GPU_MEASURE_H

#include "gpu/harness.h"

/* Fails only if CUDA is no longer usable; all other trouble is reported in *out. The problem stays
 * cached. Entrants of a RACE_SANITIZE need a process of their own: see sanitizer.h. */
tune_status measure_race(harness *h, const race_input *in, race_output *out, tune_error *err);

/* Launches each entrant once on buffers of exactly their size, and neither checks nor times. */
tune_status measure_launch_unpadded(harness *h, const race_input *in, race_output *out,
                                    tune_error *err);

#endif
