/* stored_spec.h - storing a spec in a database, and loading it from there. */
#ifndef LUA_SPEC_STORED_SPEC_H
#define LUA_SPEC_STORED_SPEC_H

#include "base/map.h"
#include "db/problems.h"
#include "lua/spec/spec.h"

/* As db_put_kernel, with the spec deciding which rows are stale, and their metrics. Unless the spec
 * is bare, its objective becomes the kernel's. Call inside a transaction. */
tune_status spec_store(db *d, spec *s, kernel_ref *out, int64_t *newly_stale, tune_error *err);

/* As db_update_staleness. `now` is what spec_problem has just given for that size and device.
 * `kept`, unless NULL, leads from a configuration's hash_text to the code of its one current row.
 */
tune_status spec_review(db *d, spec *s, const stored_problem *stored, const problem *now,
                        const map *kept, tune_error *err);

/* As db_revive_rows, for the kernel whose stored spec `s` is. */
tune_status spec_revive(db *d, spec *s, int64_t kernel, tune_error *err);

/* As objective_parse, for a stored kernel whose spec is `s`. TUNE_NO_ANSWER if the spec knows
 * the objective, but no row has a value for it. */
tune_status spec_choose_objective(db *d, int64_t kernel, const spec *s, const char *text,
                                  double within, objective *out, tune_error *err);

/* Loads the spec that the database holds. The caller ends *out with spec_close. */
tune_status spec_fetch(db *d, int64_t kernel, spec **out, tune_error *err);
tune_status spec_fetch_for_launches(db *d, int64_t kernel, spec **out, tune_error *err);
tune_status spec_fetch_from_file(const char *path, const char *kernel, spec **out, tune_error *err);

/* Gives the spec the values that --set has added to its copy in the database at `path`, if there is
 * one. Storing the spec would drop them otherwise. */
tune_status spec_adopt_stored_values(spec *s, const char *path, tune_error *err);

#endif
