/* extract.h - copying chosen parts of one kernel into an empty database. */
#ifndef DB_EXTRACT_H
#define DB_EXTRACT_H

#include "db/checks.h"
#include "db/rows.h"

/* Begins a transaction of `to`, for db_end, and copies the kernel, its files and the devices.
 * `to` gets no journal, so throw it away after a failure. */
tune_status extract_begin(db *from, db *to, int64_t kernel, tune_error *err);

tune_status extract_problem(db *from, db *to, int64_t problem, tune_error *err);

/* Appends the ids (of int64_t) of the problem's winners, by every objective that has one stored. */
tune_status extract_list_winners(db *from, int64_t problem, buffer *ids, tune_error *err);

/* Copies the rows with these ids (of int64_t, which it sorts), after all the problems. They keep
 * their ids, by which equal times rank, and leave their samples and messages behind. */
tune_status extract_rows(db *from, db *to, buffer *ids, tune_error *err);

/* Copies the record of which sizes each configuration may be served at. All the kernel's problems
 * must be copied too. */
tune_status extract_served_sizes(db *from, db *to, int64_t kernel, tune_error *err);

/* Replaces what that copied of one configuration by a failure that lets it be served nowhere. */
tune_status extract_withhold(db *to, served_key key, const stored_problem *failed, verdict verdict,
                             tune_error *err);

/* Copies the selector with this selector_entry.id, without its probes. */
tune_status extract_selector(db *from, db *to, int64_t selector, tune_error *err);

/* Copies the unit's CUBINs, if it has any. */
tune_status extract_programs(db *from, db *to, uint64_t unit, tune_error *err);

#endif
