#include "db/kernels.h"

#include "db/bulk.h"
#include "db/columns.h"
#include "db/objectives.h"

#include <string.h>

static tune_status store_files(db *d, const kernel_code *code, kernel_ref *ref, tune_error *err)
{
    TRY(sql_run(d,
                QUERY("INSERT INTO kernels (label, name, options, script, files_hash)"
                      " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (label)"
                      " DO UPDATE SET options = ?3, script = ?4, files_hash = ?5",
                      sql_text(code->label), sql_text(code->name), sql_text(code->options),
                      sql_text(bundle_script(code->files)), sql_int((int64_t)ref->files_hash)),
                err));
    TRY(sql_integer(d, QUERY("SELECT id FROM kernels WHERE label = ?", sql_text(code->label)),
                    &ref->id, err));
    TRY(sql_run(d, QUERY("DELETE FROM files WHERE kernel_id = ?", sql_int(ref->id)), err));
    for (size_t i = 0; i < bundle_count(code->files); i++) {
        const bundle_file file = bundle_at(code->files, i);
        TRY(sql_run(d,
                    QUERY("INSERT INTO files (kernel_id, path, content) VALUES (?, ?, ?)",
                          sql_int(ref->id), sql_text(file.path), sql_text(file.text)),
                    err));
    }
    return TUNE_OK;
}

typedef struct {
    db *db;
    const kernel_code *code;
    const stored_problem *problem;
    bool only_stale; /* skip current rows, and leave the winners to the caller */
    buffer flipped;  /* of int64_t: the problem's rows whose staleness changes */
    int64_t newly_stale;
} staleness_review;

static void staleness_review_free(staleness_review *r)
{
    buffer_free(&r->flipped);
}

static tune_status review_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    staleness_review *r = context;
    const int64_t id = sqlite3_column_int64(row, 0);
    const bool was_current = !sqlite3_column_int(row, 3);
    bool current;
    TRY(r->code->is_current(r->code->context, &r->problem->device, &r->problem->size,
                            column_text(row, 1), (uint64_t)sqlite3_column_int64(row, 2), &current,
                            err));
    if (current != was_current)
        buffer_add(&r->flipped, &id, sizeof id);
    r->newly_stale += was_current && !current;
    return buffer_status(&r->flipped, err);
}

static tune_status review_problem(staleness_review *r, tune_error *err)
{
    const sql_value problem = sql_int(r->problem->id);
    buffer_truncate(&r->flipped, 0);
    TRY(sql_each(r->db,
                 QUERY("SELECT id, config, code, stale FROM measurements"
                       " WHERE problem_id = ? AND stale >= ?",
                       problem, sql_int(r->only_stale)),
                 review_row, r, err));
    if (r->flipped.length == 0)
        return TUNE_OK;
    TRY(sql_each_by_id(r->db,
                       "UPDATE OR FAIL measurements SET stale = NOT stale WHERE id BETWEEN ? AND ?",
                       &r->flipped, NULL, NULL, err));
    return r->only_stale ? TUNE_OK : db_update_winner(r->db, r->problem->id, err);
}

tune_status db_update_staleness(db *d, const kernel_code *code, const stored_problem *problem,
                                tune_error *err)
{
    SCOPED(staleness_review) r = {.db = d, .code = code, .problem = problem};
    return review_problem(&r, err);
}

static tune_status review_row_metrics(sqlite3_stmt *row, void *context, tune_error *err)
{
    const staleness_review *r = context;
    stored_row now = {.config = column_text(row, 0),
                      .code = (uint64_t)sqlite3_column_int64(row, 1),
                      .result.time_us = sqlite3_column_double(row, 2)};
    TRY(column_metrics(row, 3, &now.result, err));
    TRY(r->code->derive_metrics(r->code->context, r->problem, now.config, &now.result, err));
    return db_put_metrics(r->db, r->problem->id, &now, err);
}

/* An edit to a metric leaves the times as they are, so no row goes stale for it. */
static tune_status review_metrics(staleness_review *r, tune_error *err)
{
    const int changes = sqlite3_total_changes(r->db->sql);
    TRY(sql_each(
        r->db,
        QUERY("SELECT config, code, time_us, metrics FROM measurements WHERE problem_id = ?"
              " AND stale = 0 AND time_us > 0 AND (? OR metrics IS NOT NULL)",
              sql_int(r->problem->id), sql_int(r->code->has_metrics)),
        review_row_metrics, r, err));
    const bool is_changed = sqlite3_total_changes(r->db->sql) != changes;
    return is_changed ? db_review_winners(r->db, r->problem->id, err) : TUNE_OK;
}

static tune_status review_kernel(staleness_review *r, int64_t kernel, tune_error *err)
{
    SCOPED(buffer) problems = {0};
    TRY(db_list_problems(r->db, kernel, &problems, err));
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, &problems); i++) {
        r->problem = &ITEMS(stored_problem, &problems)[i];
        TRY(review_problem(r, err));
        TRY(review_metrics(r, err));
    }
    return TUNE_OK;
}

tune_status db_put_kernel(db *d, const kernel_code *code, kernel_ref *out, int64_t *newly_stale,
                          tune_error *err)
{
    *newly_stale = 0;
    out->files_hash = bundle_hash(code->files);
    TRY(sql_integer(d,
                    QUERY("SELECT id FROM kernels WHERE label = ? AND files_hash = ?",
                          sql_text(code->label), sql_int((int64_t)out->files_hash)),
                    &out->id, err));
    if (out->id)
        return TUNE_OK;
    TRY(store_files(d, code, out, err));
    SCOPED(staleness_review) r = {.db = d, .code = code};
    TRY(review_kernel(&r, out->id, err));
    *newly_stale = r.newly_stale;
    return TUNE_OK;
}

tune_status db_revive_rows(db *d, const kernel_code *code, int64_t kernel, tune_error *err)
{
    SCOPED(staleness_review) r = {.db = d, .code = code, .only_stale = true};
    return review_kernel(&r, kernel, err);
}

static const char *options_in(const char *kernel)
{
    const char *colon = strchrnul(kernel, ':');
    return colon + (*colon == ':');
}

/* Whether each item of the comma list `part` is an item of `whole`. */
static bool is_subset(const char *part, const char *whole)
{
    while (*part) {
        const size_t length = strcspn(part, ",");
        const char *item = whole;
        while (*item && (strcspn(item, ",") != length || strncmp(item, part, length) != 0))
            item += strcspn(item, ",") + (strchr(item, ',') != NULL);
        if (!*item)
            return false;
        part += length + (part[length] == ',');
    }
    return true;
}

typedef struct {
    const char *wanted;
    int64_t *id;
    buffer *labels;
} kernel_search;

static tune_status match_kernel(sqlite3_stmt *row, void *context, tune_error *err)
{
    kernel_search *s = context;
    const char *label = column_text(row, 1), *given = options_in(s->wanted);
    const size_t name_length = strcspn(s->wanted, ":");
    if (strcspn(label, ":") == name_length && strncmp(label, s->wanted, name_length) == 0 &&
        is_subset(options_in(label), given) && is_subset(given, column_text(row, 2)))
        *s->id = sqlite3_column_int64(row, 0);
    buffer_printf(s->labels, "%s%s", s->labels->length ? ", " : "", label);
    return buffer_status(s->labels, err);
}

tune_status db_find_kernel(db *d, const char *kernel, int64_t *id, tune_error *err)
{
    SCOPED(buffer) labels = {0};
    *id = 0;
    TRY(sql_each(d, PLAIN_QUERY("SELECT id, label, options FROM kernels ORDER BY label"),
                 match_kernel, &(kernel_search){kernel, id, &labels}, err));
    if (*id)
        return TUNE_OK;
    return fail(err, TUNE_NOT_FOUND, "%s has no kernel '%.200s'; it has %s", d->path, kernel,
                labels.length ? labels.data : "none yet");
}

typedef struct {
    bundle *files;
    buffer *options;
} kernel_reading;

static tune_status read_file(sqlite3_stmt *row, void *context, tune_error *err)
{
    kernel_reading *r = context;
    if (!r->files) {
        TRY(bundle_create(column_text(row, 0), NULL, &r->files, err));
        if (r->options) {
            buffer_add_text(r->options, column_text(row, 1));
            TRY(buffer_status(r->options, err));
        }
    }
    return bundle_add(r->files, column_text(row, 2), column_text(row, 3), err);
}

tune_status db_get_kernel(db *d, int64_t id, bundle **files, buffer *options, tune_error *err)
{
    kernel_reading r = {.options = options};
    tune_status status = sql_each(d,
                                  QUERY("SELECT script, options, path, content FROM kernels"
                                        " JOIN files ON kernel_id = id WHERE id = ?",
                                        sql_int(id)),
                                  read_file, &r, err);
    if (status == TUNE_OK && !r.files)
        status = db_fail_damaged(d, err, "a kernel has lost its spec");
    *files = status == TUNE_OK ? r.files : NULL;
    if (status != TUNE_OK)
        bundle_destroy(r.files);
    return status;
}

typedef struct {
    kernel_visitor *visit;
    void *context;
} kernel_walk;

static tune_status visit_kernel(sqlite3_stmt *row, void *context, tune_error *err)
{
    const kernel_walk *walk = context;
    const kernel_summary kernel = {column_text(row, 0), column_text(row, 1), column_text(row, 2),
                                   sqlite3_column_int(row, 3)};
    return walk->visit(&kernel, walk->context, err);
}

tune_status db_each_kernel(db *d, kernel_visitor *visit, void *context, tune_error *err)
{
    return sql_each(d,
                    PLAIN_QUERY("SELECT kernel, device, origin, count(*) FROM best"
                                " GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"),
                    visit_kernel, &(kernel_walk){visit, context}, err);
}
