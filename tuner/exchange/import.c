#include "exchange/import.h"

#include "base/text.h"
#include "db/objectives.h"
#include "db/recording.h"
#include "db/rows.h"
#include "exchange/import_kernel.h"
#include "exchange/import_objective.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_metrics.h"
#include "lua/spec/stored_spec.h"

#include <stdlib.h>
#include <string.h>

/* One file's import. */
typedef struct {
    const char *path;
    import_options options; /* whose notes go to `held_notes` */
    buffer held_notes;      /* items, which are told only if the import succeeds */
    result_file file;
    import_target target;
    recording recording; /* the file's rows, as configurations of the target */
    objective wanted;    /* by the file, or by --objective */
    bool has_wanted;     /* a row has its metric */
    const char *left_out_metric;
    bool assumed_device, assumed_size;
    db *db; /* borrowed */
    kernel_ref kernel;
    import_result result;
    size_t disallowed;
    int first_disallowed_line;
    buffer json;
} importer;

static void importer_free(importer *m)
{
    spec_close(m->target.spec);
    recording_free(&m->recording);
    result_file_free(&m->file);
    buffer_free(&m->held_notes);
    buffer_free(&m->json);
}

static void hold_note(void *held_notes, notice_kind kind, const char *text)
{
    (void)kind;
    buffer_add_item(held_notes, text);
}

/* The options supply what the file has no column for. A kernel with no spec is never launched, so
 * it can do with a made-up device and size. */
static tune_status complete_problem(importer *m, stored_problem *p, tune_error *err)
{
    const char *name = *p->device.name ? p->device.name : m->options.device;
    const char *size = m->options.size;
    if (spec_is_bare(m->target.spec)) {
        m->assumed_device = !name;
        m->assumed_size = !size && p->size.rank == 0;
        name = name ? name : UNKNOWN_DEVICE;
        size = size ? size : "1";
    }
    if (!name || !*name || !text_is_one_line(name))
        return fail(err, TUNE_BAD_INPUT, "%s names no device, so name the card with --device",
                    m->path);
    if (p->size.rank == 0 && !size)
        return fail(err, TUNE_BAD_INPUT, "%s has no size, so give the size with --size", m->path);
    if ((*p->device.name && m->options.device) || (p->size.rank && m->options.size))
        return fail(err, TUNE_BAD_INPUT, "%s has a %s column, so leave out that option", m->path,
                    p->size.rank && m->options.size ? "size" : "device");
    const int arch = m->options.arch ? m->options.arch : p->device.arch;
    if (p->device.arch && arch != p->device.arch)
        return fail(err, TUNE_BAD_INPUT, "%s says that %s is %s, so leave out --arch", m->path,
                    name, arch_format(p->device.arch).text);
    device named = device_named(name, arch);
    named.sms = p->device.sms;
    p->device = named;
    p->origin = ORIGIN_IMPORTED;
    return p->size.rank ? TUNE_OK
                        : size_parse(size, spec_about(m->target.spec)->rank, &p->size, err);
}

static tune_status add_metrics(importer *m, setting at, size_t row, outcome *result,
                               tune_error *err)
{
    TRY(import_metrics(&m->file.table, row, &m->wanted, result, &m->left_out_metric, err));
    tune_error why;
    const tune_status status = spec_add_metrics(m->target.spec, at, result, &why);
    if (status != TUNE_OK && !spec_failed_only_here(m->target.spec, status))
        return fail(err, status, "%s", why.message);
    double value;
    m->has_wanted |= objective_value(&m->wanted, result, &value);
    import_result *r = &m->result;
    if (objective_value(&r->objective, result, &value) &&
        (r->best_us == 0 ||
         (r->objective.maximizes ? value > r->best_value : value < r->best_value))) {
        r->best_us = result->time_us;
        r->best_value = value;
    }
    return TUNE_OK;
}

static tune_status store_time(importer *m, const stored_problem *p, const problem *work,
                              const recorded_time *t, bool is_new_problem, tune_error *err)
{
    config c;
    point_to_config(&spec_about(m->target.spec)->layout, t->point, &c);
    const setting at = {&p->size, &p->device, &c};
    bool allowed;
    TRY(spec_allows(m->target.spec, at, &allowed, err));
    if (!allowed) {
        if (m->disallowed++ == 0 || t->line < m->first_disallowed_line)
            m->first_disallowed_line = t->line;
        return TUNE_OK;
    }
    buffer_truncate(&m->json, 0);
    config_write_json(&spec_about(m->target.spec)->layout, &c, &m->json);
    TRY(buffer_status(&m->json, err));
    stored_row row = {.config = m->json.data, .result = outcome_of_record(t->verdict, t->time_us)};
    TRY(spec_code_hash(m->target.spec, at, work, &row.code, err));
    m->result.rows++;
    m->result.failures += t->verdict != VERDICT_OK;
    if (t->verdict == VERDICT_OK)
        TRY(add_metrics(m, at, t->row, &row.result, err));
    bool is_there = false; /* an equal row is left alone, so that it keeps its date */
    if (!is_new_problem)
        TRY(db_has_row(m->db, p->id, &row, &is_there, err));
    return is_there ? db_put_metrics(m->db, p->id, &row, err)
                    : db_put_row(m->db, m->kernel, p->id, &row, err);
}

static tune_status store_problem(importer *m, recorded_problem *recorded, tune_error *err)
{
    stored_problem *p = &recorded->problem;
    problem work;
    TRY(spec_problem(m->target.spec, (setting){&p->size, &p->device, NULL}, &work, err));
    p->flops = work.flops;
    p->bytes = work.bytes;
    stored_problem known = *p;
    TRY(db_find_problem(m->db, m->kernel.id, &known, err));
    TRY(db_put_problem(m->db, m->kernel.id, p, err));
    TRY(db_put_baselines(m->db, p, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_time, &recorded->times); i++)
        TRY(store_time(m, p, &work, &ITEMS(recorded_time, &recorded->times)[i], !known.id, err));
    return db_update_winner(m->db, p->id, err);
}

static tune_status find_wanted(importer *m, db *d, tune_error *err)
{
    objective own = spec_about(m->target.spec)->objective;
    if (objective_is_time(&own) && m->target.stored.id)
        TRY(db_get_objective(d, m->target.stored.id, &own, err));
    TRY(import_objective(&m->file, m->options.objective, &own, &m->wanted, err));
    objective checked = m->wanted; /* the spec may know that a rate ranks as the time does */
    if (spec_check_objective(m->target.spec, &checked, NULL) == TUNE_OK)
        m->wanted = checked;
    return TUNE_OK;
}

static tune_status has_only_imports(importer *m, bool *has_only, tune_error *err)
{
    SCOPED(buffer) all = {0};
    TRY(db_list_problems(m->db, m->kernel.id, &all, err));
    *has_only = true;
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, &all); i++)
        *has_only &= ITEMS(stored_problem, &all)[i].origin == ORIGIN_IMPORTED;
    return TUNE_OK;
}

/* The file's objective becomes the kernel's, unless that would overrule a spec or change what is
 * served from measured rows. A file of plain times leaves it as it was. */
static tune_status store_objective(importer *m, const objective *before, tune_error *err)
{
    const spec_info *info = spec_about(m->target.spec);
    const bool is_stated = m->options.objective || !objective_is_time(&m->wanted);
    bool is_free = spec_is_bare(m->target.spec);
    if (!is_free && objective_is_time(&info->objective))
        TRY(has_only_imports(m, &is_free, err));
    const objective *now = !is_free ? &info->objective : is_stated ? &m->wanted : before;
    m->result.objective = *now;
    if (is_stated && !objective_equal(now, &m->wanted))
        notify_note(&m->options.notes,
                    "%s keeps its spec's objective, the %s; to rank by that of %s, give `best` or "
                    "`show` --objective '%s%s'",
                    info->label, objective_format(now).text, m->path, objective_prefix(&m->wanted),
                    objective_name(&m->wanted));
    else if (is_free && !objective_is_time(before) && !objective_equal(now, before))
        notify_note(&m->options.notes, "%s was ranked by the %s, and is now by the %s", info->label,
                    objective_format(before).text, objective_format(now).text);
    return db_put_objective(m->db, m->kernel.id, now, err);
}

static tune_status store_kernel(importer *m, int64_t *newly_stale, tune_error *err)
{
    objective before = {0};
    if (m->target.stored.id)
        TRY(db_get_objective(m->db, m->target.stored.id, &before, err));
    TRY(spec_store(m->db, m->target.spec, &m->kernel, newly_stale, err));
    /* Our own export of a spec only repeats what the spec says, and that may change. */
    if (m->file.cache_heading.length && (!m->file.is_own_export || spec_is_bare(m->target.spec)))
        TRY(db_put_cache_heading(m->db, m->kernel.id, m->file.cache_heading.data, err));
    return store_objective(m, &before, err);
}

static tune_status prepare(importer *m, db *d, tune_error *err)
{
    spec_close(m->target.spec);
    recording_free(&m->recording);
    buffer_truncate(&m->held_notes, 0);
    TRY(import_target_find(&m->options, &m->file, d, &m->target, err));
    const spec_info *info = spec_about(m->target.spec);
    TRY(find_wanted(m, d, err));
    TRY(recording_of_table(&m->file.table, &info->layout, info->rank, &m->recording, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &m->recording.problems); i++)
        TRY(complete_problem(m, &ITEMS(recorded_problem, &m->recording.problems)[i].problem, err));
    if (m->assumed_device)
        notify_note(&m->options.notes,
                    "%s names no device; without --device it is '" UNKNOWN_DEVICE "'", m->path);
    if (m->assumed_size)
        notify_note(&m->options.notes, "%s has no size; without --size it is 1", m->path);
    return TUNE_OK;
}

static tune_status add_last_notes(importer *m, int64_t newly_stale, tune_error *err)
{
    const notifier *notes = &m->options.notes;
    if (newly_stale)
        notify_note(notes, "%s has changed: %lld stored results are stale",
                    spec_about(m->target.spec)->label, (long long)newly_stale);
    const recording_note caveat = recording_caveat(&m->recording, m->path, "spec");
    if (*caveat.text)
        notify_note(notes, "%s", caveat.text);
    if (m->left_out_metric)
        notify_note(notes,
                    "%s: left out metrics such as %.80s: a row has at most %d, with names of up to "
                    "%d bytes",
                    m->path, m->left_out_metric, MAX_METRICS, METRIC_NAME_BYTES - 1);
    if (m->disallowed)
        notify_note(notes, "%s:%d: skipped a row that breaks a constraint (%zu in all)", m->path,
                    m->first_disallowed_line, m->disallowed);
    return buffer_status(&m->held_notes, err);
}

/* An earlier file of this import may have stored the kernel, as another process may have. */
static tune_status store_file(importer *m, tune_error *err)
{
    bool is_current;
    TRY(import_target_is_current(&m->target, m->db, &is_current, err));
    if (!is_current)
        TRY(prepare(m, m->db, err));
    if (!import_has_metrics(&m->file.table))
        result_table_free(&m->file.table); /* SQLite's cache is about to need the memory */
    int64_t newly_stale;
    TRY(store_kernel(m, &newly_stale, err));
    const size_t count = ITEM_COUNT(recorded_problem, &m->recording.problems);
    for (size_t i = 0; i < count; i++) {
        recorded_problem *p = &ITEMS(recorded_problem, &m->recording.problems)[i];
        const tune_status status = store_problem(m, p, err);
        if (status == TUNE_BAD_INPUT || status == TUNE_TOO_LARGE)
            error_prefix(err, "%s: size %s", m->path, size_format(&p->problem.size).text);
        TRY(status);
    }
    if (m->result.rows == 0)
        return fail(err, TUNE_BAD_INPUT, "%s has no row that satisfies the constraints", m->path);
    if (!m->has_wanted && m->result.failures < m->result.rows)
        return fail(err, TUNE_BAD_INPUT,
                    "no row of %s has the objective %s; --objective names another, or time",
                    m->path, objective_name(&m->wanted));
    if (count > 1)
        m->result.best_us = 0;
    return add_last_notes(m, newly_stale, err);
}

/* The note that a file is cut short is told at once, as it may explain a refusal. */
static tune_status read_file(importer *m, const import_options *options, size_t index,
                             tune_error *err)
{
    m->path = options->paths[index];
    m->options = *options;
    m->options.notes = (notifier){hold_note, &m->held_notes};
    const result_source source = {m->path, options->device, options->size, .notes = options->notes};
    TRY(result_file_read(&source, &m->file, err));
    return import_mark_metric(&m->file.table, options->objective, err);
}

/* The slow part, and most refusals, come before the database is created or locked. */
static tune_status prepare_unlocked(importer *all, const import_options *options, tune_error *err)
{
    for (size_t i = 0; i < options->count; i++)
        TRY(read_file(&all[i], options, i, err));
    db *d; /* whatever is wrong with it is told when it is opened for writing */
    db_recover(options->database);
    db_open(options->database, DB_READ, &d, err);
    tune_status status = TUNE_OK;
    for (size_t i = 0; status == TUNE_OK && i < options->count; i++)
        status = prepare(&all[i], d, err);
    db_close(d);
    return status;
}

static tune_status store_files(importer *all, size_t count, db *d, tune_error *err)
{
    TRY(db_widen_cache(d, err));
    TRY(db_begin(d, err));
    tune_status status = TUNE_OK;
    for (size_t i = 0; status == TUNE_OK && i < count; i++) {
        all[i].db = d;
        status = store_file(&all[i], err);
    }
    return db_end(d, status, err);
}

static tune_status import_all(importer *all, const import_options *options, tune_error *err)
{
    TRY(prepare_unlocked(all, options, err));
    db *d;
    db_recover(options->database);
    TRY(db_open(options->database, DB_WRITE, &d, err));
    const tune_status status = store_files(all, options->count, d, err);
    db_close(d);
    return status;
}

tune_status import_files(const import_options *options, import_result *out, tune_error *err)
{
    importer *all = calloc(options->count, sizeof *all);
    if (!all)
        return fail_no_memory(err);
    const tune_status status = import_all(all, options, err);
    for (size_t i = 0; i < options->count; i++) {
        if (status == TUNE_OK) {
            FOR_EACH_ITEM (note, &all[i].held_notes)
                notify_note(&options->notes, "%s", note);
            out[i] = all[i].result;
            out[i].spec = all[i].target.spec;
            all[i].target.spec = NULL;
        }
        importer_free(&all[i]);
    }
    free(all);
    return status;
}
