/* merge_specs.c - choosing the version of each kernel's spec that a merged file keeps. It is that
 * of the input with the highest priority, plus every value that any input added to that version
 * with --set. An import without a spec never displaces a real spec. */
#include "db/merge_parts.h"

#include "base/text.h"
#include "db/kernels.h"
#include "db/objectives.h"
#include "db/rows.h"
#include "model/value.h"

#include <string.h>

/* Appends the distinct lines, sorted. Modifies `text`. */
static void write_sorted_lines(char *text, buffer *out)
{
    SCOPED(buffer) lines = {0};
    for (const char *line; (line = strsep(&text, "\n"));)
        if (*line)
            buffer_add(&lines, &(value){VALUE_TEXT, .text = line}, sizeof(value));
    for (size_t i = 0, count = values_sort(&lines); i < count; i++)
        buffer_printf(out, "%s\n", ITEMS(value, &lines)[i].text);
    out->failed |= lines.failed;
}

typedef struct {
    merge *merge;
    db *from;
    int64_t kernel; /* in the target */
} spec_gathering;

/* Stores one file of a spec. Lists of added values are joined. A list that all inputs agree on
 * keeps its order, so that the spec's hash stays the same and its searches still count as
 * finished. */
static tune_status keep_file(const spec_gathering *g, int64_t version, const char *path,
                             const char *text, tune_error *err)
{
    db *to = g->merge->to;
    SCOPED(buffer) both = {0}, joined = {0};
    if (strcmp(path, g->merge->hooks->added_file) == 0)
        TRY(sql_each(to,
                     QUERY("SELECT content || ?4 FROM merged_files WHERE kernel_id = ?1"
                           " AND version = ?2 AND path = ?3 AND content <> ?4",
                           sql_int(g->kernel), sql_int(version), sql_text(path), sql_text(text)),
                     sql_append_text, &both, err));
    write_sorted_lines(both.data, &joined);
    TRY(buffer_status(&joined, err));
    return sql_run(to,
                   QUERY("INSERT INTO merged_files VALUES (?1, ?2, ?3, ?4)"
                         " ON CONFLICT (kernel_id, version, path) DO UPDATE SET content = ?4",
                         sql_int(g->kernel), sql_int(version), sql_text(path),
                         sql_text(joined.length ? joined.data : text)),
                   err);
}

static tune_status keep_earlier_file(sqlite3_stmt *row, void *context, tune_error *err)
{
    return keep_file(context, sqlite3_column_int64(row, 0), column_text(row, 1),
                     column_text(row, 2), err);
}

static tune_status keep_spec(const spec_gathering *g, int64_t kernel, int64_t *version,
                             tune_error *err)
{
    const merge_hooks *hooks = g->merge->hooks;
    bundle *files;
    TRY(hooks->load(hooks->context, g->from, kernel, err)); /* so that an error names this input */
    TRY(db_get_kernel(g->from, kernel, &files, NULL, err));
    *version = (int64_t)bundle_hash_without(files, hooks->added_file);
    tune_status status = TUNE_OK;
    for (size_t i = 0; status == TUNE_OK && i < bundle_count(files); i++)
        status = keep_file(g, *version, bundle_at(files, i).path, bundle_at(files, i).text, err);
    bundle_destroy(files);
    return status;
}

/* Of two, the later in the alphabet stays, so that the order of the inputs does not matter. */
static tune_status keep_cache_heading(const spec_gathering *g, int64_t kernel, tune_error *err)
{
    SCOPED(buffer) theirs = {0}, ours = {0};
    TRY(db_get_cache_heading(g->from, kernel, &theirs, err));
    TRY(db_get_cache_heading(g->merge->to, g->kernel, &ours, err));
    return strcmp(buffer_text(&theirs), buffer_text(&ours)) > 0
               ? db_put_cache_heading(g->merge->to, g->kernel, theirs.data, err)
               : TUNE_OK;
}

static tune_status gather_kernel(sqlite3_stmt *row, void *context, tune_error *err)
{
    spec_gathering *g = context;
    db *to = g->merge->to;
    const int64_t id = sqlite3_column_int64(row, 0);
    const sql_value label = sql_column(row, 1), name = sql_column(row, 2),
                    options = sql_column(row, 3), script = sql_column(row, 4),
                    files_hash = sql_column(row, 5);
    TRY(sql_run(to,
                QUERY("INSERT OR IGNORE INTO kernels (label, name, options, script, files_hash)"
                      " VALUES (?, ?, ?, ?, ?)",
                      label, name, options, script, files_hash),
                err));
    TRY(sql_integer(to, QUERY("SELECT id FROM kernels WHERE label = ?", label), &g->kernel, err));
    if (g->from != to)
        TRY(sql_each(g->from,
                     QUERY("SELECT version, path, content FROM merged_files WHERE kernel_id = ?",
                           sql_int(id)),
                     keep_earlier_file, g, err));
    objective own;
    TRY(db_get_objective(g->from, id, &own, err));
    TRY(sql_run(to,
                QUERY("INSERT INTO input_objectives VALUES (?, ?, ?, ?, ?, ?)", sql_int(g->kernel),
                      files_hash, sql_int(g->from == to), sql_text(objective_name(&own)),
                      sql_int(own.maximizes), sql_real(own.within)),
                err));
    TRY(keep_cache_heading(g, id, err));
    bool is_known;
    TRY(sql_is_true(to,
                    QUERY("SELECT 1 FROM input_specs WHERE kernel_id = ? AND files_hash = ?",
                          sql_int(g->kernel), files_hash),
                    &is_known, err));
    if (is_known)
        return TUNE_OK;
    int64_t version;
    TRY(keep_spec(g, id, &version, err));
    return sql_run(to,
                   QUERY("INSERT INTO input_specs VALUES (?, ?, ?, '', ?, ?, ?, ?, ?, 0)",
                         sql_int(g->kernel), files_hash, sql_int(version), sql_text(g->from->path),
                         sql_int(g->from == to), name, options, script),
                   err);
}

tune_status merge_gather_specs(merge *m, db *from, tune_error *err)
{
    if (from->was_cut_short && from != m->to)
        notify_note(&m->hooks->notes,
                    "%s has a write that was cut short; taking what was stored before it",
                    from->path);
    return sql_each(from,
                    PLAIN_QUERY("SELECT id, label, name, options, script, files_hash FROM kernels"),
                    gather_kernel, &(spec_gathering){m, from, 0}, err);
}

/* A priority is a text that sorts by the best origin among a kernel's rows, then by their latest
 * date. Stale rows count too, so that a merged file has the highest priority of its inputs. The
 * exception is the rows of a displaced import without a spec, which must not raise the priority of
 * the real spec that displaced them. */
tune_status merge_gather_priorities(merge *m, db *from, tune_error *err)
{
    /* clang-format off */
    static const char kernels[] =
        "SELECT label, files_hash, ifnull((SELECT max("
        "  CASE origin WHEN 'measured' THEN '3' WHEN 'imported' THEN '2' ELSE '1' END ||"
        "  CASE WHEN origin = 'imported' AND EXISTS (SELECT 1 FROM merged_files"
        "    WHERE kernel_id = k.id AND path = '" BARE_SCRIPT "' AND rowid <= ?)"
        "  THEN (SELECT max(stored_at) FROM measurements WHERE problem_id = p.id AND stale = 0)"
        "  ELSE nullif(" LAST_MEASURED ", '') END)"
        " FROM problems p WHERE kernel_id = k.id), '') FROM kernels k";
    /* clang-format on */
    const int64_t last_file = from == m->to ? m->last_target_file : INT64_MAX;
    row_target raise_priority = {
        m->to, "UPDATE input_specs SET priority = max(priority, ?3) WHERE files_hash = ?2"
               " AND kernel_id = (SELECT id FROM kernels WHERE label = ?1)"};
    return sql_each(from, QUERY(kernels, sql_int(last_file)), sql_pass_row, &raise_priority, err);
}

static tune_status update_files_hash(sqlite3_stmt *row, void *to, tune_error *err)
{
    const int64_t kernel = sqlite3_column_int64(row, 0);
    bundle *files;
    TRY(db_get_kernel(to, kernel, &files, NULL, err));
    const sql_value hash = sql_int((int64_t)bundle_hash(files));
    bundle_destroy(files);
    return sql_run(
        to, QUERY("UPDATE kernels SET files_hash = ? WHERE id = ?", hash, sql_int(kernel)), err);
}

tune_status merge_choose_specs(merge *m, tune_error *err)
{
    TRY(sql_script(
        m->to,
        "UPDATE input_specs SET is_chosen = version = (SELECT version FROM input_specs o"
        "  WHERE o.kernel_id = input_specs.kernel_id"
        "  ORDER BY script = '" BARE_SCRIPT "', priority DESC, version LIMIT 1);"
        "INSERT INTO displaced SELECT id FROM measurements WHERE stale = 0"
        "  AND problem_id IN (SELECT id FROM problems JOIN input_specs"
        "    USING (kernel_id) WHERE is_target AND NOT is_chosen);"
        "UPDATE measurements SET stale = 1 WHERE id IN displaced;"
        "DELETE FROM files;"
        "INSERT INTO files SELECT kernel_id, path, content FROM merged_files"
        "  WHERE (kernel_id, version) IN"
        "    (SELECT kernel_id, version FROM input_specs WHERE is_chosen);"
        "UPDATE kernels SET (name, options, script) = (SELECT name, options, script"
        "  FROM input_specs WHERE kernel_id = id AND is_chosen);"
        /* An import or an export can give the same spec another objective. */
        "UPDATE kernels SET (objective, maximizes, within) ="
        "  (SELECT o.objective, o.maximizes, o.within FROM input_objectives o"
        "   JOIN input_specs USING (kernel_id, files_hash)"
        "   WHERE kernel_id = id AND is_chosen ORDER BY o.is_target DESC, 1, 2, 3 LIMIT 1)",
        err));
    return sql_each(m->to, PLAIN_QUERY("SELECT id FROM kernels"), update_files_hash, m->to, err);
}

tune_status merge_find_kernel(merge *m, const db *from, const char *label, int64_t files_hash,
                              int64_t *kernel, bool *is_chosen, tune_error *err)
{
    TRY(sql_integer(m->to,
                    QUERY("SELECT id FROM kernels JOIN input_specs o ON kernel_id = id"
                          " WHERE label = ? AND o.files_hash = ?",
                          sql_text(label), sql_int(files_hash)),
                    kernel, err));
    if (!*kernel)
        return fail(err, TUNE_DATABASE, "%s got a new spec of %.200s during the merge; try again",
                    from->path, label);
    return sql_is_true(
        m->to,
        QUERY("SELECT is_chosen FROM input_specs WHERE kernel_id = ? AND files_hash = ?",
              sql_int(*kernel), sql_int(files_hash)),
        is_chosen, err);
}

tune_status merge_revive_rows(merge *m, int64_t kernel, tune_error *err)
{
    bool has_others;
    TRY(sql_is_true(m->to,
                    QUERY("SELECT 1 FROM kernels k JOIN input_specs o ON kernel_id = id"
                          " WHERE id = ? AND o.files_hash <> k.files_hash",
                          sql_int(kernel)),
                    &has_others, err));
    if (!has_others)
        return TUNE_OK;
    TRY(m->hooks->load(m->hooks->context, m->to, kernel, err));
    return m->hooks->revive(m->hooks->context, m->to, kernel, err);
}

static tune_status report_conflict(sqlite3_stmt *row, void *context, tune_error *err)
{
    merge *m = context;
    spec_conflict conflict = {.displaced_bare_spec = sqlite3_column_int(row, 5)};
    TRY(sql_integer(m->to,
                    QUERY("SELECT count(*) FROM measurements WHERE stale = 1 AND +id IN displaced"
                          " AND problem_id IN (SELECT id FROM problems WHERE kernel_id = ?)",
                          sql_column(row, 0)),
                    &conflict.went_stale, err));
    text_copy(conflict.label, sizeof conflict.label, column_text(row, 1));
    text_copy(conflict.kept_from, sizeof conflict.kept_from, column_text(row, 3));
    if (conflict.went_stale && strcmp(column_text(row, 2), BARE_SCRIPT) == 0)
        return fail(err, TUNE_BAD_INPUT,
                    "%.200s and %.200s have different kernels named %.100s, both imported without "
                    "a spec, and one would hide the other; import one again with --kernel "
                    "ANOTHER_NAME and a new --db, and merge that file instead",
                    conflict.kept_from, column_text(row, 4), conflict.label);
    buffer_add(&m->report->conflicts, &conflict, sizeof conflict);
    return buffer_status(&m->report->conflicts, err);
}

tune_status merge_report_conflicts(merge *m, tune_error *err)
{
    static const char conflicts[] =
        "SELECT id, label, k.script,"
        " (SELECT min(path) FROM input_specs WHERE kernel_id = k.id AND is_chosen),"
        " min(lost.path), max(lost.script = '" BARE_SCRIPT "')"
        " FROM kernels k JOIN input_specs lost ON kernel_id = id AND NOT is_chosen"
        " GROUP BY id ORDER BY label";
    return sql_each(m->to, PLAIN_QUERY(conflicts), report_conflict, m, err);
}
