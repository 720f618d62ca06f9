#include "db/ranking.h"

#include "base/text.h"
#include "db/objective_parts.h"

/* "volume <> 0" lets SQLite use the partial index. */
#define IN_VOLUMES " FROM problems WHERE volume <> 0 AND kernel_id = ?"

static tune_status list_device(sqlite3_stmt *row, void *out, tune_error *err)
{
    const stored_device d = {sqlite3_column_int64(row, 0), column_device(row, 2),
                             sqlite3_column_int(row, 1)};
    buffer_add(out, &d, sizeof d);
    return buffer_status(out, err);
}

tune_status db_list_devices(db *d, int64_t kernel, int rank, buffer *out, tune_error *err)
{
    return sql_each(
        d,
        QUERY("SELECT id, EXISTS (SELECT 1" IN_VOLUMES
              "  AND device_id = d.id AND length(size) - length(replace(size, 'x', '')) = ?),"
              " " DEVICE_COLUMNS " FROM devices d"
              " ORDER BY l2_bytes DESC, sms DESC, arch DESC, name",
              sql_int(kernel), sql_int(rank - 1)),
        list_device, out, err);
}

#define IN_SET IN_VOLUMES " AND device_id = ? AND volume BETWEEN ? AND ?"
#define SET_VALUES(set)                                                                            \
    sql_int((set).kernel), sql_int((set).device), sql_real((set).volumes.least),                   \
        sql_real((set).volumes.most)

static tune_status take_real(sqlite3_stmt *row, void *out, tune_error *err)
{
    (void)err;
    *(double *)out = sqlite3_column_double(row, 0);
    return TUNE_OK;
}

tune_status db_narrow_volumes(db *d, problem_set set, volume_direction towards, int count,
                              volume_range *out, tune_error *err)
{
    static const char *const texts[] = {
        [DOWNWARDS] = "SELECT volume" IN_SET " ORDER BY volume DESC LIMIT 1 OFFSET ?",
        [UPWARDS] = "SELECT volume" IN_SET " ORDER BY volume LIMIT 1 OFFSET ?",
    };
    *out = set.volumes;
    double *end = towards == UPWARDS ? &out->most : &out->least;
    TRY(sql_each(d, QUERY(texts[towards], SET_VALUES(set), sql_int(count - 1)), take_real, end,
                 err));
    if (*end >= set.volumes.least && *end <= set.volumes.most)
        return TUNE_OK;
    return db_fail_damaged(d, err, "its sizes are out of order");
}

typedef struct {
    key_visitor *visit_key;
    ranked_visitor *visit_row;
    void *context;
    int64_t left; /* rows */
} ranking_walk;

static tune_status visit_key(sqlite3_stmt *row, void *context, tune_error *err)
{
    problem_key key = {.id = sqlite3_column_int64(row, 0), .size = column_text(row, 1)};
    TRY(column_modes(row, 2, &key.cache, &key.origin, err));
    const ranking_walk *w = context;
    return w->visit_key(&key, w->context, err);
}

tune_status db_each_problem_key(db *d, problem_set set, key_visitor *visit, void *context,
                                tune_error *err)
{
    return sql_each(
        d, QUERY("SELECT id, size, cache, origin" IN_SET " ORDER BY volume, size", SET_VALUES(set)),
        visit_key, &(ranking_walk){.visit_key = visit, .context = context}, err);
}

static tune_status visit_ranked(sqlite3_stmt *row, void *context, tune_error *err)
{
    int verdict;
    TRY(column_choice(row, 1, verdict_names, VERDICT_COUNT, &verdict, err));
    const bool is_winner = sqlite3_column_count(row) > 7;
    const ranked_row r = {column_text(row, 0),
                          verdict,
                          sqlite3_column_double(row, 2),
                          column_resources(row, 3),
                          column_text(row, 6),
                          is_winner && sqlite3_column_int(row, 7),
                          is_winner && sqlite3_column_int(row, 8),
                          is_winner && sqlite3_column_int(row, 9)};
    ranking_walk *w = context;
    w->left--;
    return w->visit_row(&r, w->context, err);
}

#define WINNER_FACTS ", " IS_CHECKED ", settled, p.id IN unchecked_problems"
#define SELECT_RANKED(more)                                                                        \
    "SELECT config, status, time_us, " RESOURCE_COLUMNS more " FROM problems p"                    \
    " JOIN kernels k ON k.id = kernel_id CROSS JOIN measurements m"                                \
    " WHERE p.id = ?1 AND files_hash = ?2 AND stale = 0 AND "

static tune_status each_by_objective(db *d, kernel_ref kernel, int64_t problem, ranking_walk *w,
                                     tune_error *err)
{
    ranking r;
    TRY(ranking_read(d, problem, &r, err));
    return sql_each(
        d,
        QUERY("SELECT config, status, time_us, " RESOURCE_COLUMNS ", metrics, " IS_CHECKED ", ?8,"
              " p.id IN unchecked_problems FROM problems p JOIN kernels k ON k.id = kernel_id"
              " CROSS JOIN measurements m WHERE p.id = ?1 AND files_hash = ?6"
              " AND stale = 0 AND problem_id = ?1" BY_RANKING " LIMIT ?7",
              RANKING_VALUES(&r), sql_int((int64_t)kernel.files_hash), sql_int(w->left),
              sql_int(r.is_settled)),
        visit_ranked, w, err);
}

tune_status db_each_ranked(db *d, kernel_ref kernel, int64_t problem, int64_t limit,
                           ranked_visitor *visit, void *context, tune_error *err)
{
#define IN_THREE_PARTS(metrics)                                                                    \
    {                                                                                              \
        SELECT_RANKED(metrics WINNER_FACTS)                                                        \
        "m.id = winner_id LIMIT ?3",                                                               \
            SELECT_RANKED(metrics) "problem_id = ?1 AND time_us > 0 AND m.id IS NOT winner_id"     \
                                   " ORDER BY time_us LIMIT ?3",                                   \
            SELECT_RANKED(metrics) "problem_id = ?1 AND time_us IS NULL LIMIT ?3",                 \
    }
    static const char *const texts[2][3] = {IN_THREE_PARTS(", metrics"), IN_THREE_PARTS(", NULL")};
    ranking_walk w = {.visit_row = visit, .context = context, .left = limit};
    if (!db_ranks_by_time(d))
        return each_by_objective(d, kernel, problem, &w, err);
    for (size_t i = 0; i < COUNT(*texts) && w.left > 0; i++)
        TRY(sql_each(d,
                     QUERY(texts[d->is_format_1][i], sql_int(problem),
                           sql_int((int64_t)kernel.files_hash), sql_int(w.left)),
                     visit_ranked, &w, err));
    return TUNE_OK;
}

tune_status db_has_fault(db *d, kernel_ref kernel, const char *config, fault_filter filter,
                         bool *has, tune_error *err)
{
    const bool broken_too = filter.kind == FAULT_WRONG_OR_BROKEN;
    /* A leader has rarely failed anywhere, so ask that first: preparing the full query below takes
     * 5% of a first lookup. */
    TRY(sql_is_true(d,
                    QUERY("SELECT 1 FROM measurements WHERE config = ?1 AND time_us IS NULL"
                          " UNION ALL SELECT 1 FROM checks WHERE flaky AND config = ?1 LIMIT 1",
                          sql_text(config)),
                    has, err));
    if (!*has)
        return TUNE_OK;
    TRY(sql_is_true(d,
                    QUERY("SELECT 1 FROM flaky_configs WHERE kernel_id = ? AND config = ? LIMIT 1",
                          sql_int(kernel.id), sql_text(config)),
                    has, err));
    if (*has)
        return TUNE_OK;
    const size_text size = filter.size ? size_format(filter.size) : (size_text){0};
    /* If the kernel has been edited since it was loaded, the faults of the loaded code are among
     * the stale rows. */
    return sql_is_true(d,
                       QUERY("SELECT 1 FROM measurements CROSS JOIN problems p ON p.id = problem_id"
                             " CROSS JOIN kernels k ON k.id = kernel_id"
                             " CROSS JOIN devices d ON d.id = device_id"
                             " WHERE config = ?1 AND time_us IS NULL AND k.id = ?2"
                             " AND (stale = 0 OR files_hash <> ?3) AND (?4 IS NULL OR d.name = ?4)"
                             " AND (?7 = '' OR (size, origin, stale) = (?7, 'measured', 0))"
                             " AND (status IN ('wrong_output', 'out_of_bounds', ?5, ?6)"
                             "   OR (status, origin) = ('crash', 'measured')) LIMIT 1",
                             sql_text(config), sql_int(kernel.id),
                             sql_int((int64_t)kernel.files_hash), sql_text(filter.device_name),
                             sql_text(broken_too ? "crash" : NULL),
                             sql_text(broken_too ? "compile_error" : NULL), sql_text(size.text)),
                       has, err);
}

tune_status db_check_files(db *d, kernel_ref kernel, tune_error *err)
{
    int64_t stored;
    TRY(sql_integer(d, QUERY("SELECT files_hash FROM kernels WHERE id = ?", sql_int(kernel.id)),
                    &stored, err));
    if ((uint64_t)stored == kernel.files_hash)
        return TUNE_OK;
    return db_fail_damaged(d, err, "a kernel's files are not as they were stored");
}

/* NVIDIA promises that a CUBIN runs on later GPUs of its major version, but not if it was built for
 * an `a` target, and neither on nor from a Tegra. */
static bool runs_on(int built_for, int arch)
{
    static const int tegras[] = {53, 62, 72, 87, 88};
    bool is_portable = !text_ends_with(arch_target(built_for).text, "a");
    for (size_t i = 0; i < COUNT(tegras); i++)
        is_portable &= built_for != tegras[i] && arch != tegras[i];
    return built_for == arch || is_portable;
}

tune_status db_get_program(db *d, uint64_t unit, int arch, program *out, tune_error *err)
{
    for (int built_for = arch; built_for >= arch / 10 * 10 && !out->image.length; built_for--)
        if (runs_on(built_for, arch))
            TRY(sql_each(d,
                         QUERY("SELECT " PROGRAM_COLUMNS
                               " FROM programs WHERE unit = ? AND arch = ?",
                               sql_int((int64_t)unit), sql_int(built_for)),
                         column_program, out, err));
    return TUNE_OK;
}
