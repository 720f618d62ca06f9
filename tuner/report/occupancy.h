/* occupancy.h - the share of an SM's warps that a launch can keep resident, in theory. */
#ifndef REPORT_OCCUPANCY_H
#define REPORT_OCCUPANCY_H

#include "model/plan.h"

/* From 0 to 1. It is 0 where the architecture or the registers are unknown. */
double step_occupancy(const plan_step *step, resources needs, const device *device);

#endif
