/* prune.c - `tune prune`. Without --yes it prunes a copy, so what it shows is exactly what goes. */
#include "db/prune.h"
#include "cli/commands.h"
#include "exchange/servable.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#include <stdio.h>

typedef struct {
    db *db;
    bool keeps_stale;
    int64_t dropped; /* the kernel's id, or 0 */
    buffer kernels;  /* of pruned_kernel */
    map used_units;
    int64_t programs, bytes_before;
} pruning;

static void pruning_free(pruning *p)
{
    db_close(p->db);
    buffer_free(&p->kernels);
    map_free(&p->used_units);
}

/* Reading comes first even with --yes, since opening for writing would create a missing file. */
static tune_status open_target(const arguments *args, db **out, tune_error *err)
{
    db *file;
    TRY(open_database(args, DB_READ, &file, err));
    const tune_status status = args->values[FLAG_YES] ? open_database(args, DB_WRITE, out, err)
                                                      : db_open_scratch_copy(file, out, err);
    db_close(file);
    return status;
}

static tune_status prune_kept_kernel(pruning *p, pruned_kernel *k, tune_error *err)
{
    SCOPED(stored_kernel) stored = {0};
    TRY(spec_fetch(p->db, k->id, &stored.spec, err));
    if (!p->keeps_stale)
        TRY(prune_stale(p->db, k, spec_own_hash(spec_files(stored.spec)), err));
    TRY(db_list_problems(p->db, k->id, &stored.problems, err));
    const export_source source = {p->db, k->id, stored.spec, &stored.problems};
    SCOPED(unit_search) search = {.kernel = &source};
    TRY(servable_add_all(&search, err));
    for (size_t i = 0; i < ITEM_COUNT(uint64_t, &search.units); i++)
        TRY(map_put(&p->used_units, ITEMS(uint64_t, &search.units)[i], 0, err));
    return TUNE_OK;
}

static tune_status prune_all(pruning *p, const char *dropped_label, tune_error *err)
{
    TRY(prune_begin(p->db, &p->kernels, err));
    TRY(db_file_bytes(p->db, &p->bytes_before, err));
    if (dropped_label)
        TRY(db_find_kernel(p->db, dropped_label, &p->dropped, err));
    for (size_t i = 0; i < ITEM_COUNT(pruned_kernel, &p->kernels); i++) {
        pruned_kernel *k = &ITEMS(pruned_kernel, &p->kernels)[i];
        const tune_status status =
            k->id == p->dropped ? prune_kernel(p->db, k, err) : prune_kept_kernel(p, k, err);
        if (status != TUNE_OK) {
            error_prefix(err, "%s", k->label);
            return status;
        }
    }
    return prune_programs(p->db, &p->used_units, &p->programs, err);
}

static void describe_kernel(const pruned_kernel *k, bool is_dropped, buffer *out)
{
    const char *const names[PRUNED_OTHER] = {is_dropped ? "row" : "stale row", "check", "probe",
                                             "selector", "merge record"};
    SCOPED(buffer) parts = {0};
    buffer_add_text(&parts, is_dropped ? "the kernel itself" : "");
    for (int i = 0; i < PRUNED_OTHER; i++)
        if (k->removed[i])
            buffer_printf(&parts, "%s%lld %s%s", parts.length ? ", " : "", (long long)k->removed[i],
                          names[i], k->removed[i] == 1 ? "" : "s");
    if (parts.length)
        buffer_printf(out, "  %s: %s\n", k->label, parts.data);
    out->failed |= parts.failed;
}

static void describe(const pruning *p, buffer *out)
{
    for (size_t i = 0; i < ITEM_COUNT(pruned_kernel, &p->kernels); i++) {
        const pruned_kernel *k = &ITEMS(pruned_kernel, &p->kernels)[i];
        describe_kernel(k, k->id == p->dropped, out);
    }
    if (p->programs)
        buffer_printf(out, "  %lld unused program%s\n", (long long)p->programs,
                      p->programs == 1 ? "" : "s");
}

/* This runs even if nothing was removed, in case an earlier prune could not finish it. */
static tune_status shrink(const pruning *p, bool is_real, tune_error *err)
{
    int64_t bytes;
    const tune_status status = db_shrink(p->db, err);
    if (status != TUNE_OK) {
        error_prefix(err, "cannot give the space back");
        return status;
    }
    TRY(db_file_bytes(p->db, &bytes, err));
    if (bytes < p->bytes_before)
        printf("The file %s from %.2f MiB to %.2f MiB.\n", is_real ? "shrank" : "would shrink",
               (double)p->bytes_before / 0x1p20, (double)bytes / 0x1p20);
    return TUNE_OK;
}

tune_status command_prune(const arguments *args, const char *subject, tune_error *err)
{
    (void)subject;
    const char *dropped = args->values[FLAG_DROP];
    const bool is_real = args->values[FLAG_YES];
    if (dropped && args->values[FLAG_PROGRAMS])
        return fail(err, TUNE_BAD_INPUT, "choose one of --drop and --programs");
    SCOPED(buffer) label = {0}, removed = {0};
    if (dropped)
        TRY(stored_label(dropped, &label, &(uint64_t){0}, err));
    SCOPED(pruning) p = {.keeps_stale = dropped || args->values[FLAG_PROGRAMS]};
    TRY(open_target(args, &p.db, err));
    TRY(db_end(p.db, prune_all(&p, label.data, err), err));
    describe(&p, &removed);
    TRY(buffer_status(&removed, err));
    printf("%s\n%s",
           !removed.length ? "Nothing to remove."
           : is_real       ? "Removed:"
                           : "Would remove:",
           buffer_text(&removed));
    TRY(shrink(&p, is_real, err));
    if (removed.length && !is_real)
        fputs("note: nothing was changed; add --yes to remove these\n", stderr);
    return TUNE_OK;
}
