/* spec_metrics.h - the numbers that a spec derives from a measurement, and its objectives. */
#ifndef LUA_SPEC_SPEC_METRICS_H
#define LUA_SPEC_SPEC_METRICS_H

#include "lua/spec/spec.h"

/* What a metric's function may name, besides what any field's may. */
enum {
    MEASURED_TIME,
    MEASURED_ENERGY,
    MEASURED_WATTS,
    MEASURED_FLOPS,
    MEASURED_BYTES,
    MEASURED_COUNT
};
extern const char *const measured_names[MEASURED_COUNT];

/* Whether spec_add_metrics can add any. */
bool spec_has_metrics(const spec *spec);

/* Adds to a correct result the spec's metrics, but for those that need an energy which it lacks.
 * Where a tunable changes `flops` or `bytes`, it also adds "tflop_s" or "gb_s". */
tune_status spec_add_metrics(spec *spec, setting at, outcome *result, tune_error *err);

/* Fails, with the choices, unless the spec can work out the objective. A rate of a fixed amount of
 * work ranks as the time does, so such an objective is turned into the time. */
tune_status spec_check_objective(const spec *spec, objective *o, tune_error *err);

/* The objective of being fast: the time, or a rate where tunables change `flops` or `bytes`. */
objective spec_speed_objective(const spec *spec);

/* Whether the value of an objective that has passed that check changes with these. */
bool spec_objective_needs_time(const spec *spec, const objective *o);
bool spec_objective_needs_energy(const spec *spec, const objective *o);

#endif
