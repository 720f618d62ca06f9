#include "db/extract.h"

#include "db/bulk.h"
#include "db/objective_parts.h"

#include <zlib.h>

#define COPY(table, columns, places, condition, key)                                               \
    sql_each(                                                                                      \
        from, QUERY("SELECT " columns " FROM " table " WHERE " condition, sql_int(key)),           \
        sql_pass_row,                                                                              \
        &(row_target){to, "INSERT OR IGNORE INTO " table " (" columns ") VALUES (" places ")"},    \
        err)

tune_status extract_begin(db *from, db *to, int64_t kernel, tune_error *err)
{
    TRY(sql_script(to, "PRAGMA journal_mode = OFF; PRAGMA foreign_keys = OFF", err));
    TRY(db_widen_cache(to, err));
    TRY(db_begin(to, err));
    TRY(COPY("kernels", "id, label, name, options, script, files_hash", "?, ?, ?, ?, ?, ?",
             "id = ?", kernel));
    TRY(COPY("files", "kernel_id, path, content", "?, ?, ?", "kernel_id = ?", kernel));
    /* A lookup learns a card's limits from its row here, even if this kernel never ran on it. */
    return COPY("devices", "id, " DEVICE_COLUMNS, "?, ?, ?, ?, ?, ?, ?", "?", true);
}

tune_status extract_problem(db *from, db *to, int64_t problem, tune_error *err)
{
    TRY(COPY("checks", CHECK_COLUMNS, "?, ?, ?, ?, ?, ?", "problem_id = ?", problem));
    TRY(COPY("winners", WINNER_COLUMNS, "?, ?, ?, ?, ?, ?, ?, ?", "problem_id = ?", problem));
    TRY(COPY("unchecked_problems", "problem_id", "?", "problem_id = ?", problem));
    return COPY("problems",
                "id, kernel_id, device_id, size, volume, cache, origin, winner_id, settled, ties,"
                " baseline, baseline_us, tuned_baseline_us, flops, bytes",
                "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?", "id = ?", problem);
}

static tune_status list_id(sqlite3_stmt *row, void *ids, tune_error *err)
{
    buffer_add(ids, &(int64_t){sqlite3_column_int64(row, 0)}, sizeof(int64_t));
    return buffer_status(ids, err);
}

tune_status extract_list_winners(db *from, int64_t problem, buffer *ids, tune_error *err)
{
    return sql_each(
        from,
        QUERY("SELECT winner_id FROM problems WHERE id = ?1 AND winner_id > 0 UNION ALL"
              " SELECT id FROM winners JOIN measurements USING (problem_id, config, code)"
              " WHERE problem_id = ?1",
              sql_int(problem)),
        list_id, ids, err);
}

#define KEPT_COLUMNS                                                                               \
    "id, problem_id, config, code, stale, status, time_us, spread, samples, finalist, flags,"      \
    " " RESOURCE_COLUMNS ", limit_s, driver, nvrtc, stored_at"
#define SELECT_KEPT(metrics)                                                                       \
    "SELECT " KEPT_COLUMNS ", " metrics " FROM measurements WHERE id BETWEEN ? AND ?"

tune_status extract_rows(db *from, db *to, buffer *ids, tune_error *err)
{
    row_target copy = {to, "INSERT OR IGNORE INTO measurements (" KEPT_COLUMNS ", metrics)"
                           " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"};
    SCOPED(buffer) create_ranking = {0};
    TRY(sql_drop_ranking(to, &create_ranking, err));
    TRY(sql_each_by_id(from, from->is_format_1 ? SELECT_KEPT("NULL") : SELECT_KEPT("metrics"), ids,
                       sql_pass_row, &copy, err));
    TRY(sql_script(to,
                   "UPDATE problems SET winner_id = NULL, settled = 0, ties = 0"
                   " WHERE winner_id NOT IN (SELECT id FROM measurements);"
                   "DELETE FROM winners WHERE (problem_id, config, code) NOT IN"
                   " (SELECT problem_id, config, code FROM measurements)",
                   err));
    return sql_restore_ranking(to, &create_ranking, err);
}

tune_status extract_served_sizes(db *from, db *to, int64_t kernel, tune_error *err)
{
    return COPY("served_sizes", SERVED_COLUMNS, "?, ?, ?, ?, ?, ?, ?, ?, ?, ?",
                "problem_id IN (SELECT id FROM problems WHERE kernel_id = ?)", kernel);
}

tune_status extract_withhold(db *to, served_key key, const stored_problem *failed, verdict verdict,
                             tune_error *err)
{
    TRY(sql_run(to, QUERY("DELETE FROM served_sizes WHERE config = ?", sql_text(key.config)), err));
    const served_sizes nowhere = {domain_of_one(&failed->size), .failed_size = failed->size};
    return db_put_served(to, key, failed->id, &nowhere, &(outcome){.verdict = verdict}, err);
}

tune_status extract_selector(db *from, db *to, int64_t selector, tune_error *err)
{
    return COPY("selectors",
                COVER_COLUMNS ", objective, least, most, probes, expected_loss, digest, version,"
                              " portfolio, model",
                "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?", "rowid = ?", selector);
}

/* CUBINs are most of an exported file, and shrink to under a third. A damaged one is left out. */
static tune_status copy_compressed(sqlite3_stmt *row, void *to, tune_error *err)
{
    SCOPED(program) p = {0};
    SCOPED(buffer) packed = {0};
    TRY(column_program(row, &p, err));
    if (p.image.length == 0)
        return TUNE_OK;
    uLongf length = compressBound(p.image.length);
    Bytef *room = buffer_extend(&packed, length);
    if (!room || compress(room, &length, ITEMS(Bytef, &p.image), p.image.length) != Z_OK)
        return fail_no_memory(err);
    buffer_truncate(&packed, length);
    return sql_run(to,
                   QUERY("INSERT OR IGNORE INTO programs (" PROGRAM_COLUMNS
                         ", unit, arch) VALUES (?, ?, ?, ?, ?, ?, ?)",
                         sql_blob(&p.names), sql_blob(&p.symbols), sql_blob(&packed),
                         sql_column(row, 3), sql_int((int64_t)p.image.length), sql_column(row, 5),
                         sql_column(row, 6)),
                   err);
}

tune_status extract_programs(db *from, db *to, uint64_t unit, tune_error *err)
{
    bool is_copied;
    TRY(sql_is_true(to, QUERY("SELECT 1 FROM programs WHERE unit = ?", sql_int((int64_t)unit)),
                    &is_copied, err));
    return is_copied ? TUNE_OK
                     : sql_each(from,
                                QUERY("SELECT " PROGRAM_COLUMNS
                                      ", unit, arch FROM programs WHERE unit = ?",
                                      sql_int((int64_t)unit)),
                                copy_compressed, to, err);
}
