/* bare_spec.h - the spec of a kernel that was imported without one. It has the tunables and values
 * seen, and no source, constraint or default, so lookups answer only with what was recorded.
 * All its values count as added ones, as in spec_set.h, so a merge joins those of two files. */
#ifndef LUA_SPEC_BARE_SPEC_H
#define LUA_SPEC_BARE_SPEC_H

#include "lua/spec/spec.h"

bool spec_is_bare(const spec *spec);

/* Makes a bare spec with every variant and value of both layouts, which must agree. Their order
 * does not matter, and `second` may be NULL. A row's code hash does not depend on the values, so
 * the rows of both stay current. The caller ends *out with spec_close. */
tune_status spec_make_bare(const char *name, int rank, const layout *first, const layout *second,
                           spec **out, tune_error *err);

/* For spec_load: gives the tunables their values, in ascending order. */
tune_status bare_read_values(spec *spec, tune_error *err);

/* Whether variants of one name have the same tunables. With `lenient`, those of `added` may leave
 * out a tunable that has one value. */
bool layouts_agree(const layout *stored, const layout *added, bool lenient);

#endif
