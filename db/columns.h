/* columns.h - reading values that span columns, or must be one of a few words. */
#ifndef DB_COLUMNS_H
#define DB_COLUMNS_H

#include "db/problems.h"
#include "db/sql.h"

/* The context of an sql_visitor that hands each row on as a stored_row. */
typedef struct {
    row_visitor *visit;
    void *context;
} row_walk;

/* The position of the column's text among `names`; any other text means damage. */
tune_status column_choice(sqlite3_stmt *row, int column, const char *const *names, size_t count,
                          int *out, tune_error *err);

/* Reads the columns `cache` and, after it, `origin`. */
tune_status column_modes(sqlite3_stmt *row, int column, cache_mode *cache, origin *origin,
                         tune_error *err);

tune_status column_size(sqlite3_stmt *row, int column, size *out, tune_error *err);

/* Adds the metrics in a `metrics` column, which may be NULL, to *out. */
tune_status column_metrics(sqlite3_stmt *row, int column, outcome *out, tune_error *err);

/* The statuses for which verdict_is_fault holds. */
#define FAULTS "('wrong_output', 'out_of_bounds', 'crash')"

#define CHECK_COLUMNS "problem_id, config, code, version, flaky, max_error"
#define SERVED_COLUMNS                                                                             \
    "problem_id, config, spec, multiple, least, most, proven, failed_size, status, message"

/* A cover_key in `probes` or `selectors`. Its values are a statement's first seven. */
#define COVER_COLUMNS "kernel_id, spec, cache, origin, device_id"
#define COVER_PLACES                                                                               \
    "?1, ?2, ?3, ?4, (SELECT id FROM devices WHERE (name, arch, sms) = (?5, ?6, ?7))"
#define COVER_VALUES(key)                                                                          \
    sql_int((key)->kernel), sql_int((int64_t)(key)->spec),                                         \
        sql_text(cache_mode_names[(key)->cache]), sql_text(origin_names[(key)->origin]),           \
        sql_text((key)->device.name), sql_int((key)->device.arch), sql_int((key)->device.sms)

/* After the key, these take a value for each column that they list. Of two probes of one size and
 * configuration, a failure outranks a time, and a shorter time a longer one. */
#define PROBE_RESULT "context, status, time_us, " RESOURCE_COLUMNS ", message"
#define PROBE_COLUMNS "size, config, " PROBE_RESULT
#define INSERT_PROBE                                                                               \
    "INSERT INTO probes (" COVER_COLUMNS ", " PROBE_COLUMNS ") VALUES (" COVER_PLACES              \
    ", ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)"                                                 \
    " ON CONFLICT (" COVER_COLUMNS ", size, config) DO UPDATE SET (" PROBE_RESULT                  \
    ") = (?10, ?11, ?12, ?13, ?14, ?15, ?16)"                                                      \
    " WHERE (ifnull(?12, 0), ?11, ?10, ifnull(?16, '')) < (ifnull(time_us, 0), status, context, "  \
    "ifnull(message, ''))"
#define FIT_COLUMNS "probes, expected_loss, digest, version, portfolio, model"
#define INSERT_SELECTOR                                                                            \
    "INSERT INTO selectors (" COVER_COLUMNS ", objective, least, most, " FIT_COLUMNS               \
    ") VALUES (" COVER_PLACES ", ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)"                       \
    " ON CONFLICT (" COVER_COLUMNS ", objective, least, most) DO UPDATE SET (" FIT_COLUMNS         \
    ") = (?11, ?12, ?13, ?14, ?15, ?16)"

/* The end of an INSERT into `checks`: combines the new row with one that is already there. */
#define JOIN_CHECKS                                                                                \
    "ON CONFLICT (problem_id, config, code) DO UPDATE SET flaky = max(flaky, excluded.flaky),"     \
    " version = max(version, excluded.version), max_error = max(max_error, excluded.max_error)"

/* Conditions on the row `m` of measurements, and on the problem `p`. */
#define IS_CHECKED                                                                                 \
    "EXISTS (SELECT 1 FROM checks c WHERE c.problem_id = m.problem_id AND c.config = m.config"     \
    " AND c.code = m.code AND version > 0)"
#define IS_FLAKY                                                                                   \
    "(p.origin = 'measured' AND EXISTS (SELECT 1 FROM flaky_configs f"                             \
    " WHERE f.kernel_id = p.kernel_id AND f.config = m.config))"

#define MAY_WIN                                                                                    \
    " p.id = ?1 AND m.problem_id = ?1 AND m.stale = 0 AND m.time_us > 0 AND NOT " IS_FLAKY

#define DEVICE_COLUMNS "name, arch, sms, max_shared, l2_bytes, memory_bytes"
device column_device(sqlite3_stmt *row, int column);

#define RESOURCE_COLUMNS "registers, shared_bytes, spill_bytes"
resources column_resources(sqlite3_stmt *row, int column);

/* Fills an empty program from a row that begins with these columns. It stays empty if the checksum
 * differs: the driver is given no length with a CUBIN, so a damaged one could crash it. */
#define PROGRAM_COLUMNS "names, symbols, cubin, checksum, inflated_bytes"
sql_visitor column_program;

#endif
