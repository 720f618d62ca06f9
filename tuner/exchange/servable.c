#include "exchange/servable.h"

#include "base/hash.h"
#include "db/probes.h"
#include "db/rows.h"
#include "lua/spec/spec_set.h"

void unit_search_free(unit_search *s)
{
    buffer_free(&s->units);
    map_free(&s->asked);
}

static const layout *layout_of(const unit_search *s)
{
    return &spec_about(s->kernel->spec)->layout;
}

/* If the spec cannot say what to compile, it cannot launch it either, so the CUBIN is not needed
 * and that is no error. */
tune_status servable_add_point(unit_search *s, point point, const size *size, const device *device,
                               tune_error *err)
{
    spec *spec = s->kernel->spec;
    if (point == NO_POINT || size->rank != spec_about(spec)->rank)
        return TUNE_OK;
    config config;
    point_to_config(layout_of(s), point, &config);
    uint64_t key = hash_int(hash_int(hash_text(point, device->name), (uint64_t)device->arch),
                            (uint64_t)device->sms);
    if (spec_unit_needs_size(spec, config.variant))
        key = size_hash(key, size);
    if (map_find(&s->asked, key, NULL))
        return TUNE_OK;
    TRY(map_put(&s->asked, key, 0, err));
    SCOPED(unit) u = {0};
    const tune_status status = spec_unit(spec, (setting){size, device, &config}, &u, err);
    if (status != TUNE_OK)
        return status == TUNE_NO_MEMORY ? status : TUNE_OK;
    buffer_add(&s->units, &(uint64_t){unit_hash(0, &u)}, sizeof(uint64_t));
    return buffer_status(&s->units, err);
}

tune_status servable_add_default(unit_search *s, const stored_problem *p, tune_error *err)
{
    spec *spec = s->kernel->spec;
    if (p->size.rank != spec_about(spec)->rank)
        return TUNE_OK;
    config config;
    bool found;
    const tune_status status =
        spec_default(spec, (setting){&p->size, &p->device, NULL}, &config, &found, err);
    if (status != TUNE_OK || !found)
        return status == TUNE_NO_MEMORY ? status : TUNE_OK;
    return servable_add_point(s, point_of_config(layout_of(s), &config), &p->size, &p->device, err);
}

static tune_status list_probe_size(const size *at, const stored_row *row, void *context,
                                   tune_error *err)
{
    (void)row;
    buffer *sizes = context;
    const size_t count = ITEM_COUNT(size, sizes);
    if (count == 0 || !size_equal(&ITEMS(size, sizes)[count - 1], at))
        buffer_add(sizes, at, sizeof *at);
    return buffer_status(sizes, err);
}

/* A member may have no row. Its code may depend on the size, so this looks for a CUBIN at each size
 * where it can have been compiled. */
tune_status servable_add_members(unit_search *s, const selector_entry *entry, tune_error *err)
{
    const export_source *k = s->kernel;
    SCOPED(selector) chooser = {0};
    SCOPED(buffer) sizes = {0};
    TRY(db_get_selector(k->db, entry, layout_of(s), &chooser, err));
    TRY(db_each_probe(k->db, &entry->key, list_probe_size, &sizes, err));
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, k->problems); i++)
        buffer_add(&sizes, &ITEMS(stored_problem, k->problems)[i].size, sizeof(size));
    TRY(buffer_status(&sizes, err));
    for (size_t n = 0; n < ITEM_COUNT(size, &sizes); n++) {
        const size *at = &ITEMS(size, &sizes)[n];
        for (int i = 0; domain_contains(&entry->range, at) && i < selector_member_count(&chooser);
             i++)
            TRY(servable_add_point(s, selector_member_at(&chooser, i)->point, at,
                                   &entry->key.device, err));
    }
    return TUNE_OK;
}

typedef struct {
    unit_search *search;
    const stored_problem *problem;
} row_search;

static tune_status add_row(const full_row *row, void *context, tune_error *err)
{
    const row_search *r = context;
    return servable_add_point(r->search, point_of_json(layout_of(r->search), row->config),
                              &r->problem->size, &r->problem->device, err);
}

/* Any time counts, and not only a finalist's: a run in another process stores each CUBIN once, and
 * may do so before it holds the final. */
tune_status servable_add_all(unit_search *s, tune_error *err)
{
    const export_source *k = s->kernel;
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, k->problems); i++) {
        const stored_problem *p = &ITEMS(stored_problem, k->problems)[i];
        TRY(servable_add_default(s, p, err));
        TRY(db_each_full_row(k->db, p->id, WINNER_ROW | OTHER_TIMED_ROWS | IN_ANY_ORDER, add_row,
                             &(row_search){s, p}, err));
    }
    SCOPED(buffer) entries = {0};
    TRY(db_list_selectors(k->db, k->id, spec_own_hash(spec_files(k->spec)),
                          spec_about(k->spec)->rank, &entries, err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &entries); i++)
        TRY(servable_add_members(s, &ITEMS(selector_entry, &entries)[i], err));
    return TUNE_OK;
}
