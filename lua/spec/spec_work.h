/* spec_work.h - tunables that change the work, and so the right output, such as the time steps in
 * one launch. They are those that `flops`, `bytes` or the reference name. */
#ifndef LUA_SPEC_SPEC_WORK_H
#define LUA_SPEC_SPEC_WORK_H

#include "lua/spec/spec.h"

bool spec_work_varies(const spec *spec);

/* Equal for the configurations that do the same work. */
uint64_t spec_work_key(const spec *spec, const config *c);

/* Gives *to the values that `from` has for those tunables, as far as both variants have them. */
void spec_copy_work(const spec *spec, const config *from, config *to);

#endif
