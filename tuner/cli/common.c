/* common.c - what several commands begin with. */
#include "cli/commands.h"

#include "base/builtin.h"
#include "db/objectives.h"
#include "engine/supervisor.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#include <stdio.h>
#include <string.h>

tune_status database_path(const arguments *args, buffer *out, tune_error *err)
{
    TRY(db_choose_path(args->values[FLAG_DB], out, err));
    db_recover(out->data);
    return TUNE_OK;
}

tune_status open_database(const arguments *args, db_access access, db **out, tune_error *err)
{
    *out = NULL;
    SCOPED(buffer) path = {0};
    TRY(database_path(args, &path, err));
    return db_open(path.data, access, out, err);
}

tune_status list_gpus(gpu_list *out, tune_error *err)
{
    supervisor *s;
    tune_status status = supervisor_create(OWN_PROGRAM, &s, err);
    if (status == TUNE_OK)
        status = supervisor_list_gpus(s, NULL, out, err);
    supervisor_destroy(s);
    return status;
}

void note_if_changed(const char *kernel, uint64_t current_hash, uint64_t stored_hash)
{
    if (current_hash && current_hash != stored_hash)
        fprintf(stderr, "note: %s has changed since it was tuned; this is for the stored version\n",
                kernel);
}

static tune_status select_problems(const arguments *args, stored_kernel *k, tune_error *err)
{
    const char *device = args->values[FLAG_DEVICE], *size_text = args->values[FLAG_SIZE];
    size size = {0};
    cache_mode cache = CACHE_COLD;
    if (size_text)
        TRY(size_parse(size_text, spec_about(k->spec)->rank, &size, err));
    TRY(flag_cache(args, &cache, err));
    bool any = false;
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, &k->problems); i++) {
        stored_problem *p = &ITEMS(stored_problem, &k->problems)[i];
        if (args->values[FLAG_CACHE])
            p->shown = p->leads_mode && p->cache == cache;
        p->shown &= (!device || strcmp(p->device.name, device) == 0) &&
                    (!size_text || size_equal(&p->size, &size));
        any |= p->shown;
    }
    if (any)
        return TUNE_OK;
    return fail(err, TUNE_NOT_FOUND, "%s has no%s%s results%s%s%s%s", spec_about(k->spec)->label,
                args->values[FLAG_CACHE] ? " " : "",
                args->values[FLAG_CACHE] ? cache_mode_names[cache] : "",
                size_text ? " at size " : "", size_text ? size_text : "", device ? " on " : "",
                device ? device : "");
}

static tune_status read_kernel(const arguments *args, const char *label, stored_kernel *k,
                               tune_error *err)
{
    TRY(open_database(args, DB_READ, &k->db, err));
    TRY(db_begin(k->db, err));
    TRY(db_find_kernel(k->db, label, &k->id, err));
    TRY(spec_fetch(k->db, k->id, &k->spec, err));
    double within = 0;
    objective chosen;
    TRY(flag_within(args, &within, err));
    TRY(spec_choose_objective(k->db, k->id, k->spec, args->values[FLAG_OBJECTIVE], within, &chosen,
                              err));
    TRY(db_rank_by(k->db, &chosen, err));
    TRY(db_list_problems(k->db, k->id, &k->problems, err));
    return select_problems(args, k, err);
}

tune_status stored_label(const char *kernel, buffer *label, uint64_t *files_hash, tune_error *err)
{
    spec *current = NULL;
    const tune_status opened = spec_open(kernel, &current, err);
    if (opened != TUNE_OK && (script_is_path(kernel) || strstr(kernel, ".lua:")))
        return opened;
    buffer_add_text(label, current ? spec_about(current)->label : kernel);
    *files_hash = current ? bundle_hash(spec_files(current)) : 0;
    spec_close(current);
    return buffer_status(label, err);
}

tune_status stored_kernel_open(const arguments *args, const char *kernel, stored_kernel *out,
                               tune_error *err)
{
    *out = (stored_kernel){0};
    SCOPED(buffer) label = {0};
    uint64_t files_hash = 0;
    TRY(stored_label(kernel, &label, &files_hash, err));
    tune_status status = read_kernel(args, label.data, out, err);
    if (db_needs_recovery(status, err)) { /* a writer crashed since database_path checked */
        stored_kernel_free(out);
        *out = (stored_kernel){0};
        status = read_kernel(args, label.data, out, err);
    }
    if (status == TUNE_OK)
        note_if_changed(kernel, files_hash, spec_own_hash(spec_files(out->spec)));
    return status;
}

void stored_kernel_free(stored_kernel *k)
{
    spec_close(k->spec);
    db_close(k->db);
    buffer_free(&k->problems);
}

static void print_notice(void *context, notice_kind kind, const char *text)
{
    (void)context;
    fprintf(stderr, "%s: %s\n", kind == NOTICE_NOTE ? "note" : "warning", text);
}

const notifier to_stderr = {print_notice, NULL};
