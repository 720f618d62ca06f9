/* spec_fit.h - which tunables decide whether a configuration suits another size or device. */
#ifndef LUA_SPEC_SPEC_FIT_H
#define LUA_SPEC_SPEC_FIT_H

#include "lua/spec/spec.h"

/* Bit i stands for the variant's tunable i. Two allowed configurations that agree in these get the
 * same answers from spec_allows and spec_launch at every size, on every device. */
uint64_t spec_fit_tunables(const spec *spec, int variant);

#endif
