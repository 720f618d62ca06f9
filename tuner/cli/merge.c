/* merge.c - `tune merge`: all of the sources go in, or none of them. */
#include "db/merge.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/missing_shards.h"
#include "engine/cover/fit.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#include <stdio.h>

static cancel_flag interrupted;

/* The context of these is a spec *, which is NULL until the first load. */

static tune_status load(void *context, db *d, int64_t kernel, tune_error *err)
{
    spec **loaded = (spec **)context;
    spec_close(*loaded);
    return spec_fetch(d, kernel, loaded, err);
}

static tune_status revive(void *context, db *d, int64_t kernel, tune_error *err)
{
    return spec_revive(d, *(spec **)context, kernel, err);
}

static tune_status refit(void *context, db *d, int64_t kernel, tune_error *err)
{
    return selectors_refit(d, *(spec **)context, kernel, &interrupted, err);
}

static uint64_t place(void *context, const char *config)
{
    return point_of_json(&spec_about(*(spec **)context)->layout, config);
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void tell_of_conflict(const spec_conflict *c, const char *target)
{
    fprintf(stderr, "note: the files differ in their spec of %s; %s has that of %s", c->label,
            target, c->kept_from);
    if (c->went_stale)
        fprintf(stderr,
                ". %lld row%s with other values or code went stale. Stale rows are kept: tune a "
                "spec that has their values and code with --db %s, and they are current again",
                (long long)c->went_stale, plural(c->went_stale), target);
    if (c->went_stale && c->displaced_bare_spec)
        fputs(". What was imported without a spec must be imported again", stderr);
    fputc('\n', stderr);
}

static void tell(const merge_report *r, int files, const char *target)
{
    for (size_t i = 0; i < ITEM_COUNT(spec_conflict, &r->conflicts); i++)
        tell_of_conflict(&ITEMS(spec_conflict, &r->conflicts)[i], target);
    if (r->set_aside)
        fprintf(stderr, "note: the view set_aside has %lld repeated measurement%s\n",
                (long long)r->set_aside, plural(r->set_aside));
    if (r->unsettled)
        fprintf(stderr,
                "note: the leaders of %lld size%s have not met in a final; to hold it, run the "
                "tuning command again with --db %s, and without --shard\n",
                (long long)r->unsettled, plural(r->unsettled), target);
    printf("Merged %d file%s into %s: %lld measurement%s, %lld of them new.\n", files,
           plural(files), target, (long long)r->rows, plural(r->rows), (long long)r->added);
}

static void set_flag(void *flag)
{
    *(cancel_flag *)flag = true;
}

tune_status command_merge(const arguments *args, const char *subject, tune_error *err)
{
    (void)subject;
    SCOPED(buffer) target = {0};
    TRY(database_path(args, &target, err));
    TRY(interrupt_catch(set_flag, &interrupted, err));
    spec *loaded = NULL;
    const merge_hooks hooks = {ADDED_FILE,      load,      revive,      refit, place,
                               (void *)&loaded, to_stderr, &interrupted};
    const int count = args->word_count - 1;
    merge_report report;
    const tune_status status =
        db_merge(target.data, args->words + 1, (size_t)count, &hooks, &report, err);
    if (status == TUNE_OK) {
        note_missing_shards(args->words + 1, (size_t)count, &to_stderr);
        tell(&report, count, target.data);
    }
    buffer_free(&report.conflicts);
    spec_close(loaded);
    return status == TUNE_INTERRUPTED ? fail(err, status, "interrupted; nothing was merged")
                                      : status;
}
