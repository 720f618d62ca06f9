/* probes.h - checks and times at sizes that were not tuned. Write only inside a transaction. */
#ifndef DB_PROBES_H
#define DB_PROBES_H

#include "db/selectors.h"

/* `context` hashes what decides the times apart from the key: library headers, or a recording.
 * Only the row's `config`, and its result's verdict, time, needs and message are stored. */
tune_status db_put_probe(db *d, const cover_key *key, uint64_t context, const size *size,
                         const stored_row *row, tune_error *err);

/* The rows of one size come one after another, in an order that only their content decides. */
typedef tune_status probe_visitor(const size *size, const stored_row *row, void *context,
                                  tune_error *err);
tune_status db_each_probe(db *d, const cover_key *key, probe_visitor *visit, void *context,
                          tune_error *err);

/* Whether any probe is of another context. */
tune_status db_has_foreign_probes(db *d, const cover_key *key, uint64_t context, bool *has,
                                  tune_error *err);

/* Deletes those, and all the key's selectors. */
tune_status db_forget_foreign_probes(db *d, const cover_key *key, uint64_t context,
                                     tune_error *err);

/* Whether any probe has a row of `config`. */
tune_status db_was_probed(db *d, const cover_key *key, const char *config, bool *was,
                          tune_error *err);

/* TUNE_DATABASE if any probe of any kernel cannot be read. */
tune_status db_check_probes(db *d, tune_error *err);

/* Deletes the probes in `range`, and the selectors whose ranges lie within it. */
tune_status db_forget_cover(db *d, const cover_key *key, const size_domain *range, tune_error *err);

#endif
