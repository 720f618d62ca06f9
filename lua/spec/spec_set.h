/* spec_set.h - values from outside the spec, as `--set` gives them.
 * A value that the spec lacks joins its tunable's list and is noted in the spec's bundle, so a
 * stored copy knows it too. These calls renumber the points: make them before any is in use. */
#ifndef LUA_SPEC_SPEC_SET_H
#define LUA_SPEC_SPEC_SET_H

#include "lua/spec/spec.h"

/* In the bundle: a line "variant:NAME=value" for each added value. */
#define ADDED_FILE "<set>"

/* Narrows the search to each "NAME=V1,V2" or "variant=A,B". Call it at most once. */
tune_status spec_set(spec *spec, const char *const *settings, int count, tune_error *err);

/* Copies the values that were added to `stored`, if its other files equal this spec's. They can
 * be looked up and can win, but are searched only when they are set again. */
tune_status spec_adopt_values(spec *spec, const bundle *stored, tune_error *err);

/* Likewise for further lines in the form of ADDED_FILE. Added values end their tunable's list. */
tune_status spec_add_values(spec *spec, const char *lines, tune_error *err);
const char *spec_added_values(const spec *spec); /* all of them, in that form */

/* bundle_hash, as it would be with no value added. */
uint64_t spec_own_hash(const bundle *files);

/* 0 unless the search was narrowed. */
uint64_t spec_set_hash(const spec *spec);

/* Whether the values are among those to be searched. Constraints are not checked. */
bool spec_searches(const spec *spec, point point);

/* The part of spec_space that is to be searched. */
tune_status spec_search_space(spec *spec, setting at, space **out, tune_error *err);

#endif
