/* import.c - `tune import`: all of a file goes in, or none of it. */
#include "base/text.h"
#include "db/rows.h"
#include "exchange/import_kernel.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/stored_spec.h"

#include <stdio.h>

#define UNKNOWN_DEVICE "unknown GPU"

typedef struct {
    const arguments *args;
    const char *path;
    result_file file;
    import_target target;
    bool assumed_device, assumed_size;
    db *db;
    kernel_ref kernel;
    int64_t newly_stale;
    size_t stored, failed, disallowed;
    double best_us;
    int first_disallowed_line;
    buffer json;
} importing;

/* The flags stand in for columns that the file does not have. A kernel with no spec is only
 * there to be looked at, and can do without them. */
static tune_status complete(importing *m, stored_problem *p, tune_error *err)
{
    const char *const *flags = m->args->values;
    const char *name = *p->device.name ? p->device.name : flags[FLAG_DEVICE];
    const char *size = flags[FLAG_SIZE];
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
    if ((*p->device.name && flags[FLAG_DEVICE]) || (p->size.rank && flags[FLAG_SIZE]))
        return fail(err, TUNE_BAD_INPUT, "%s has a %s column, so leave out that option", m->path,
                    p->size.rank && flags[FLAG_SIZE] ? "size" : "device");
    int arch = p->device.arch;
    TRY(flag_arch(m->args, &arch, err));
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

static tune_status store_time(importing *m, const stored_problem *p, const problem *work,
                              const recorded_time *t, tune_error *err)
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
    m->stored++;
    m->failed += t->verdict != VERDICT_OK;
    if (t->verdict == VERDICT_OK && (m->best_us == 0 || t->time_us < m->best_us))
        m->best_us = t->time_us;
    bool is_there; /* then it keeps its date */
    TRY(db_has_row(m->db, p->id, &row, &is_there, err));
    return is_there ? TUNE_OK : db_put_row(m->db, m->kernel, p->id, &row, err);
}

static tune_status store_problem(importing *m, recorded_problem *recorded, tune_error *err)
{
    stored_problem *p = &recorded->problem;
    problem work;
    TRY(spec_problem(m->target.spec, (setting){&p->size, &p->device, NULL}, &work, err));
    p->flops = work.flops;
    p->bytes = work.bytes;
    TRY(db_put_problem(m->db, m->kernel.id, p, err));
    TRY(db_put_baselines(m->db, p, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_time, &recorded->times); i++)
        TRY(store_time(m, p, &work, &ITEMS(recorded_time, &recorded->times)[i], err));
    return db_reconsider_winner(m->db, p->id, err);
}

static tune_status prepare(importing *m, db *d, tune_error *err)
{
    import_target_free(&m->target);
    TRY(import_target_find(m->args, &m->file, d, &m->target, err));
    const buffer *problems = &m->target.recording.problems;
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, problems); i++)
        TRY(complete(m, &ITEMS(recorded_problem, problems)[i].problem, err));
    return TUNE_OK;
}

/* The slow part, and most refusals, come before the database is created or locked. */
static tune_status prepare_unlocked(importing *m, tune_error *err)
{
    db *d; /* whatever is wrong with it is told when it is opened for writing */
    open_database(m->args, DB_READ, &d, err);
    const tune_status status = prepare(m, d, err);
    db_close(d);
    return status;
}

static tune_status store_all(importing *m, tune_error *err)
{
    bool holds;
    TRY(import_target_holds(&m->target, m->db, &holds, err));
    if (!holds)
        TRY(prepare(m, m->db, err));
    TRY(spec_store(m->db, m->target.spec, &m->kernel, &m->newly_stale, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &m->target.recording.problems); i++) {
        recorded_problem *p = &ITEMS(recorded_problem, &m->target.recording.problems)[i];
        const tune_status status = store_problem(m, p, err);
        if (status == TUNE_BAD_INPUT || status == TUNE_TOO_LARGE)
            error_prefix(err, "%s: size %s", m->path, size_format(&p->problem.size).text);
        TRY(status);
    }
    if (m->stored == 0)
        return fail(err, TUNE_BAD_INPUT, "%s has no row that satisfies the constraints", m->path);
    return TUNE_OK;
}

static void print_tunables(const layout *layout)
{
    if (layout->variants[0].name || layout->variants[0].count == 0)
        return;
    fputs("With no spec, it has the tunables", stdout);
    for (int i = 0; i < layout->variants[0].count; i++)
        printf("%s %s", i ? "," : "", layout->variants[0].tunables[i].name);
    puts(".");
}

static void report(const importing *m)
{
    const char *label = spec_about(m->target.spec)->label;
    if (*m->file.note)
        fprintf(stderr, "note: %s\n", m->file.note);
    fputs(buffer_text(&m->target.notes), stderr);
    if (m->assumed_device)
        fprintf(stderr, "note: %s names no device; without --device it is '" UNKNOWN_DEVICE "'\n",
                m->path);
    if (m->assumed_size)
        fprintf(stderr, "note: %s has no size; without --size it is 1\n", m->path);
    if (m->newly_stale)
        fprintf(stderr, "note: %s has changed: %lld stored results are stale\n", label,
                (long long)m->newly_stale);
    const recording_note caveat = recording_caveat(&m->target.recording, m->path, "spec");
    if (*caveat.text)
        fprintf(stderr, "note: %s\n", caveat.text);
    if (m->disallowed)
        fprintf(stderr, "note: %s:%d: skipped a row that breaks a constraint (%zu in all)\n",
                m->path, m->first_disallowed_line, m->disallowed);
    printf("Imported %zu row%s of %s into %s: %zu failed", m->stored, m->stored == 1 ? "" : "s",
           label, db_path(m->db), m->failed);
    if (m->best_us > 0 && ITEM_COUNT(recorded_problem, &m->target.recording.problems) == 1)
        printf(", best %.4g ms", m->best_us / 1e3);
    puts(".");
    if (spec_is_bare(m->target.spec))
        print_tunables(&spec_about(m->target.spec)->layout);
}

static tune_status import(importing *m, tune_error *err)
{
    const overrides given = {m->args->values[FLAG_DEVICE], m->args->values[FLAG_SIZE]};
    TRY(result_file_read(m->path, given, &m->file, err));
    const tune_status status = prepare_unlocked(m, err);
    if (status != TUNE_OK && *m->file.note) /* what was left out may be the cause */
        fprintf(stderr, "note: %s\n", m->file.note);
    TRY(status);
    TRY(open_database(m->args, DB_WRITE, &m->db, err));
    TRY(db_widen_cache(m->db, err));
    TRY(db_begin(m->db, err));
    TRY(db_end(m->db, store_all(m, err), err));
    report(m);
    return TUNE_OK;
}

tune_status command_import(const arguments *args, const char *subject, tune_error *err)
{
    importing m = {.args = args, .path = subject};
    const tune_status status = import(&m, err);
    db_close(m.db);
    import_target_free(&m.target);
    result_file_free(&m.file);
    buffer_free(&m.json);
    return status;
}
