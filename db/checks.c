#include "db/checks.h"

#include "base/text.h"
#include "db/columns.h"

#include <sys/param.h>

static tune_status replace_winner(sqlite3_stmt *row, void *d, tune_error *err)
{
    return db_update_winner(d, sqlite3_column_int64(row, 0), err);
}

tune_status db_put_check(db *d, int64_t kernel, int64_t problem, const stored_row *row,
                         tune_error *err)
{
    const bool is_flaky = row->result.is_flaky;
    TRY(sql_run(d,
                QUERY("INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?) " JOIN_CHECKS, sql_int(problem),
                      sql_text(row->config), sql_int((int64_t)row->code),
                      sql_int(is_flaky ? 0 : DEEP_CHECK_VERSION), sql_int(is_flaky),
                      sql_real(row->result.max_error)),
                err));
    if (!is_flaky)
        return TUNE_OK;
    return sql_each(d,
                    QUERY("SELECT p.id FROM problems p JOIN measurements m ON m.id = winner_id"
                          " WHERE kernel_id = ?1 AND origin = 'measured' AND (config = ?2 OR"
                          "   ?2 IN (SELECT config FROM winners WHERE problem_id = p.id))"
                          " ORDER BY +p.id",
                          sql_int(kernel), sql_text(row->config)),
                    replace_winner, d, err);
}

static tune_status visit_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    int verdict;
    TRY(column_choice(row, 1, verdict_names, VERDICT_COUNT, &verdict, err));
    stored_row r = {
        .config = column_text(row, 0),
        .result = {.verdict = verdict, .max_error = (float)sqlite3_column_double(row, 3)}};
    text_copy(r.result.message, sizeof r.result.message, column_text(row, 2));
    const row_walk *w = context;
    return w->visit(&r, w->context, err);
}

tune_status db_each_checked(db *d, int64_t problem, row_visitor *visit, void *context,
                            tune_error *err)
{
    return sql_each(d,
                    QUERY("SELECT config, status, NULL, min(max_error, 1e30) FROM checks"
                          " CROSS JOIN measurements USING (problem_id, config, code)"
                          " WHERE problem_id = ? AND version >= ? AND NOT stale AND time_us > 0",
                          sql_int(problem), sql_int(DEEP_CHECK_VERSION)),
                    visit_row, &(row_walk){visit, context}, err);
}

tune_status db_each_disqualified(db *d, int64_t kernel, int64_t problem, bool in_either_mode,
                                 row_visitor *visit, void *context, tune_error *err)
{
    return sql_each(
        d,
        QUERY("SELECT config, status,"
              " CASE q.id WHEN p.id THEN message"
              " ELSE 'with --cache ' || q.cache || ': ' || message END, 0"
              " FROM problems p CROSS JOIN problems q USING (kernel_id, size, device_id, origin)"
              " CROSS JOIN measurements ON problem_id = q.id"
              " WHERE p.id = ?1 AND (?3 OR q.id = p.id) AND stale = 0 AND time_us IS NULL"
              " AND status IN " FAULTS
              " UNION ALL SELECT config, 'wrong_output', 'it was wrong now and then"
              " while ' || size || ' was tuned, so it is trusted at no size', 0"
              " FROM flaky_configs WHERE kernel_id = ?2",
              sql_int(problem), sql_int(kernel), sql_int(in_either_mode)),
        visit_row, &(row_walk){visit, context}, err);
}

#define SERVED_KEY(key) sql_text((key).config), sql_int((int64_t)(key).spec)

tune_status db_put_served(db *d, served_key key, int64_t problem, const served_sizes *served,
                          const outcome *failure, tune_error *err)
{
    const size_domain *domain = &served->domain;
    const size_text multiple = size_format(&domain->multiple), least = size_format(&domain->least),
                    most = size_format(&domain->most), failed = size_format(&served->failed_size);
    return sql_run(d,
                   QUERY("INSERT OR IGNORE INTO served_sizes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                         SERVED_KEY(key), sql_int(problem), sql_text(multiple.text),
                         sql_text(least.text), sql_text(most.text),
                         sql_int(served->all_sizes_checked), sql_text(failure ? failed.text : ""),
                         sql_text(verdict_names[failure ? failure->verdict : VERDICT_OK]),
                         sql_text(failure ? failure->message : "")),
                   err);
}

tune_status db_forget_served(db *d, served_key key, int64_t problem, tune_error *err)
{
    return sql_run(d,
                   QUERY("DELETE FROM served_sizes WHERE (config, spec, problem_id) = (?, ?, ?)",
                         SERVED_KEY(key), sql_int(problem)),
                   err);
}

static tune_status list_served(sqlite3_stmt *row, void *out, tune_error *err)
{
    served_sizes s = {.all_sizes_checked = sqlite3_column_int(row, 5),
                      .is_on_device = sqlite3_column_int(row, 6)};
    size *const sizes[] = {&s.domain.multiple, &s.domain.least, &s.domain.most, &s.tuned_size,
                           &s.failed_size};
    for (int i = 0; i < (int)COUNT(sizes); i++)
        if (sizes[i] != &s.failed_size || *column_text(row, i))
            TRY(column_size(row, i, sizes[i], err));
    buffer_add(out, &s, sizeof s);
    return buffer_status(out, err);
}

tune_status db_list_served(db *d, served_key key, const char *device_name, buffer *out,
                           tune_error *err)
{
    return sql_each(d,
                    QUERY("SELECT multiple, least, most, size, failed_size, proven, name = ?4"
                          " FROM served_sizes CROSS JOIN problems p ON p.id = problem_id"
                          " CROSS JOIN devices d ON d.id = device_id"
                          " WHERE config = ?1 AND spec = ?2 AND kernel_id = ?3",
                          SERVED_KEY(key), sql_int(key.kernel), sql_text(device_name)),
                    list_served, out, err);
}

static tune_status list_size(sqlite3_stmt *row, void *out, tune_error *err)
{
    size s;
    TRY(column_size(row, 0, &s, err));
    buffer_add(out, &s, sizeof s);
    return buffer_status(out, err);
}

tune_status db_list_failed_sizes(db *d, served_key key, int limit, buffer *out, tune_error *err)
{
    return sql_each(d,
                    QUERY("SELECT failed_size FROM served_sizes"
                          " CROSS JOIN problems p ON p.id = problem_id"
                          " WHERE config = ?1 AND kernel_id = ?3 AND failed_size <> ''"
                          " GROUP BY 1 ORDER BY max(spec = ?2) DESC, 1 LIMIT ?4",
                          SERVED_KEY(key), sql_int(key.kernel), sql_int(limit)),
                    list_size, out, err);
}

tune_status db_list_served_configs(db *d, int64_t kernel, buffer *out, tune_error *err)
{
    return sql_each(d,
                    QUERY("SELECT DISTINCT config FROM served_sizes"
                          " CROSS JOIN problems p ON p.id = problem_id WHERE kernel_id = ?",
                          sql_int(kernel)),
                    sql_append_item, out, err);
}

tune_status db_list_flaky_configs(db *d, int64_t kernel, buffer *out, tune_error *err)
{
    return sql_each(
        d, QUERY("SELECT DISTINCT config FROM flaky_configs WHERE kernel_id = ?", sql_int(kernel)),
        sql_append_item, out, err);
}

tune_status db_mark_flaky(db *d, const char *config, tune_error *err)
{
    return sql_run(d,
                   QUERY("INSERT INTO checks SELECT problem_id, config, code, 0, 1, 0"
                         " FROM measurements WHERE config = ? " JOIN_CHECKS,
                         sql_text(config)),
                   err);
}

bool domain_has_failure(const size_domain *domain, const served_sizes *all, size_t count)
{
    for (const served_sizes *s = all; s < all + count; s++)
        if (s->failed_size.rank && domain_contains(domain, &s->failed_size))
            return true;
    return false;
}

static servability servability_at(const served_sizes *s, const size *size)
{
    if (!s->all_sizes_checked)
        return SERVED_UNPROVEN;
    return size_within_ratio(&s->tuned_size, size, NEAR_RATIO) ? SERVED_PROVEN : SERVED_PROVEN_AFAR;
}

bool served_has_failed(const served_sizes *all, size_t count)
{
    for (const served_sizes *s = all; s < all + count; s++)
        if (s->failed_size.rank > 0)
            return true;
    return false;
}

/* One configuration's records, and what they show together. */
typedef struct {
    const served_sizes *all;
    size_t count;
    bool has_failed, is_on_device;
} check_history;

static check_history history_of(const served_sizes *all, size_t count)
{
    check_history h = {all, count, .has_failed = served_has_failed(all, count)};
    for (size_t i = 0; i < count; i++)
        h.is_on_device |= all[i].is_on_device;
    return h;
}

/* Another device's record counts only if this device has none. */
static bool domain_counts(const check_history *h, const served_sizes *s)
{
    return s->is_on_device == h->is_on_device &&
           !(h->has_failed && domain_has_failure(&s->domain, h->all, h->count));
}

servability served_at(const served_sizes *all, size_t count, const size *size)
{
    const check_history h = history_of(all, count);
    servability best = SERVED_NOT;
    for (const served_sizes *s = all; s < all + count; s++)
        if (domain_contains(&s->domain, size) && domain_counts(&h, s))
            best = MAX(best, servability_at(s, size));
    return h.is_on_device || (h.has_failed && best == SERVED_NOT) ? best : SERVED_UNKNOWN;
}

void served_list_domains(const served_sizes *all, size_t count, int rank, buffer *out)
{
    const check_history h = history_of(all, count);
    const size_domain everywhere = domain_of_all(rank);
    if (!h.is_on_device && !h.has_failed)
        buffer_add(out, &everywhere, sizeof everywhere);
    for (const served_sizes *s = all; s < all + count; s++) {
        bool is_listed = false;
        for (size_t i = 0; i < ITEM_COUNT(size_domain, out); i++)
            is_listed |= domain_equal(&ITEMS(size_domain, out)[i], &s->domain);
        if (!is_listed && domain_counts(&h, s))
            buffer_add(out, &s->domain, sizeof s->domain);
    }
}
