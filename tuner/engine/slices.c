/* slices.c - a search that several shards divide among them, and knowing it again after a merge. */
#include "engine/run_parts.h"

#include "base/hash.h"

static bool is_in_slice(const void *context, point point)
{
    const run_options *o = context;
    return o->slice.count < 2 ||
           slice_of(spec_about(o->spec), point, o->slice.count) == o->slice.index;
}

bool slices_search(const task *t, point point)
{
    return spec_searches(t->run->options.spec, point) && is_in_slice(&t->run->options, point);
}

void slices_narrow(task *t)
{
    if (t->run->options.slice.count > 1)
        space_filter(t->space, is_in_slice, &t->run->options);
}

uint64_t slices_budget(const task *t)
{
    const run_options *o = &t->run->options;
    if (o->budget == 0 || o->slice.count < 2)
        return o->budget;
    const uint64_t count = (uint64_t)o->slice.count;
    const uint64_t part = o->budget / count + ((uint64_t)o->slice.index < o->budget % count);
    return part ? part : 1;
}

/* Stored with every slice's own mark, so that most problems need no looking for those. */
static const share any_slice = {-1, MAX_SHARES};

static uint64_t mark_of(const task *t, share slice)
{
    const uint64_t whole =
        t->run->search_hash ^ t->work.problem.hash ^ t->work.problem.local_libraries;
    return slice.count < 2 ? whole : hash_bytes(whole, &slice, sizeof slice);
}

tune_status slices_mark_finished(const task *t, tune_error *err)
{
    const run_options *o = &t->run->options;
    if (o->slice.count > 1)
        TRY(db_put_search(o->db, t->report->stored.id, mark_of(t, any_slice), err));
    return db_put_search(o->db, t->report->stored.id, mark_of(t, o->slice), err);
}

static tune_status has_mark(const task *t, share slice, bool *found, tune_error *err)
{
    return db_has_search(t->run->options.db, t->report->stored.id, mark_of(t, slice), found, err);
}

tune_status slices_finished(const task *t, int *count, tune_error *err)
{
    bool found;
    TRY(has_mark(t, t->run->options.slice, &found, err));
    *count = found;
    if (found || t->run->options.slice.count > 1)
        return TUNE_OK;
    TRY(has_mark(t, any_slice, &found, err));
    for (int slices = 2; found && slices <= MAX_SHARES && *count == 0; slices++) {
        bool all = true;
        for (int i = 0; all && i < slices; i++)
            TRY(has_mark(t, (share){i, slices}, &all, err));
        *count = all ? slices : 0;
    }
    return TUNE_OK;
}
