#include "engine/slices.h"

#include "base/hash.h"
#include "lua/spec/spec_set.h"

static bool is_in_slice(const void *context, point point)
{
    const run_options *o = context;
    return o->slice.count < 2 ||
           slice_of(spec_about(o->spec), point, o->slice.count) == o->slice.index;
}

bool slice_searches(const run_options *o, point point)
{
    return spec_searches(o->spec, point) && is_in_slice(o, point);
}

void slice_narrow(const run_options *o, space *space)
{
    if (o->slice.count > 1)
        space_filter(space, is_in_slice, o);
}

uint64_t slice_budget(const run_options *o)
{
    if (o->budget == 0 || o->slice.count < 2)
        return o->budget;
    const uint64_t count = (uint64_t)o->slice.count;
    const uint64_t part = o->budget / count + ((uint64_t)o->slice.index < o->budget % count);
    return part ? part : 1;
}

/* Every slice stores this mark beside its own, so one query shows that a search was not sliced. */
static const share any_slice = {-1, MAX_SHARES};

static uint64_t mark_of(uint64_t search, share slice)
{
    return slice.count < 2 ? search : hash_bytes(search, &slice, sizeof slice);
}

tune_status slice_mark_finished(const run_options *o, int64_t problem, uint64_t search,
                                tune_error *err)
{
    if (o->slice.count > 1)
        TRY(db_put_search(o->db, problem, mark_of(search, any_slice), err));
    return db_put_search(o->db, problem, mark_of(search, o->slice), err);
}

tune_status slices_count_finished(const run_options *o, int64_t problem, uint64_t search,
                                  int *count, tune_error *err)
{
    bool found;
    TRY(db_has_search(o->db, problem, mark_of(search, o->slice), &found, err));
    *count = found;
    if (found || o->slice.count > 1)
        return TUNE_OK;
    TRY(db_has_search(o->db, problem, mark_of(search, any_slice), &found, err));
    for (int slices = 2; found && slices <= MAX_SHARES && *count == 0; slices++) {
        bool all = true;
        for (int i = 0; all && i < slices; i++)
            TRY(db_has_search(o->db, problem, mark_of(search, (share){i, slices}), &all, err));
        *count = all ? slices : 0;
    }
    return TUNE_OK;
}
