/* energy.h - the energy of a launch: the GPU's power during a loop of launches, times the time that
 * a launch takes in that same loop. */
#ifndef GPU_ENERGY_H
#define GPU_ENERGY_H

#include "gpu/harness.h"

/* Checks the race's entrants, loops them in turns, and gives each that stays correct its
 * energy_reading. TUNE_SYSTEM if the GPU has no sensor, or another process is using it. */
tune_status energy_race(harness *h, measured_kernel *entrants, tune_error *err);

#endif
