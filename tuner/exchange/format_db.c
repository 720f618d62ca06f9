/* format_db.c - a database with only what can change a lookup's answer.
 *
 * A lookup reads a size's leading rows for its forecasts, and otherwise takes the first row that
 * suits the size and the device asked. So a later row can go if an earlier one suits wherever it
 * does: one that agrees in the tunables that decide that, needs no more registers or shared memory,
 * and has failed nowhere, or just as it has. Failures stay, as they rule configurations out, and
 * so do the selectors and what was checked for serving. */
#include "exchange/formats.h"

#include "base/hash.h"
#include "db/checks.h"
#include "db/extract.h"
#include "db/objectives.h"
#include "exchange/servable.h"
#include "lookup/leaders.h"
#include "lua/spec/spec_set.h"

#include <string.h>

typedef struct {
    db *to;
    uint64_t own_hash;               /* of the spec */
    buffer kept;                     /* of int64_t: the rows' ids */
    uint64_t deciding[MAX_VARIANTS]; /* a bit for each tunable that decides where a row suits */
    map served;                      /* the points that were checked at awkward sizes */
    unit_search servable;            /* the units whose CUBINs are copied */
    map failed;                      /* from a point to a hash of where and how it failed */
    map kept_needs; /* in one problem: a kept row's needs, by its deciding values and failures */
} db_writer;

static void db_writer_free(db_writer *w)
{
    db_close(w->to);
    buffer_free(&w->kept);
    map_free(&w->served);
    unit_search_free(&w->servable);
    map_free(&w->failed);
    map_free(&w->kept_needs);
}

static tune_status keep(db_writer *w, const export_row *row, tune_error *err)
{
    buffer_add(&w->kept, &row->stored->id, sizeof row->stored->id);
    return buffer_status(&w->kept, err);
}

static tune_status keep_failure(exporter *e, const export_row *row, void *context, tune_error *err)
{
    (void)e;
    db_writer *w = context;
    size_t failures = 0;
    map_find(&w->failed, row->point, &failures);
    failures = hash_int(hash_int(failures, (uint64_t)row->problem->id), row->stored->verdict);
    TRY(map_put(&w->failed, row->point, failures, err));
    return keep(w, row, err);
}

/* A row from the cache mode that is left out cannot stay, as a lookup would prefer that mode. So a
 * fault there is recorded as a failed check instead. */
static tune_status withhold_if_faulty(exporter *e, const export_row *row, void *context,
                                      tune_error *err)
{
    const db_writer *w = context;
    if (!verdict_is_fault(row->stored->verdict))
        return TUNE_OK;
    const served_key key = {e->kernel->id, w->own_hash, row->stored->config};
    return extract_withhold(w->to, key, row->problem, row->stored->verdict, err);
}

static uint64_t deciding_values(const db_writer *w, const export_row *row)
{
    uint16_t at[MAX_TUNABLES];
    for (int i = 0; i < row->variant->count; i++)
        at[i] = w->deciding[row->choice.variant] >> i & 1 ? row->choice.at[i] : 0;
    return hash_bytes((uint64_t)row->choice.variant, at, (size_t)row->variant->count * sizeof *at);
}

static size_t pack_needs(resources needs)
{
    return (size_t)(uint32_t)needs.registers << 32 | (uint32_t)needs.static_shared;
}

/* Whether a kept row of this key needs no more registers and no more shared memory. */
static bool has_cheaper_kept_row(const db_writer *w, uint64_t key, size_t needs)
{
    size_t other;
    return map_find(&w->kept_needs, key, &other) && other >> 32 <= needs >> 32 &&
           (uint32_t)other <= (uint32_t)needs;
}

static tune_status keep_if_needed(exporter *e, const export_row *row, void *context,
                                  tune_error *err)
{
    db_writer *w = context;
    const bool is_served = map_find(&w->served, row->point, NULL);
    if (is_served || row->stored->winner || row->stored->finalist)
        TRY(servable_add_point(&w->servable, row->point, &row->problem->size, &row->problem->device,
                               err));
    if (is_served || map_find(&e->flaky_points, row->point, NULL))
        return keep(w, row, err);
    const uint64_t key = deciding_values(w, row);
    const size_t own = pack_needs(row->stored->needs);
    size_t failures = 0;
    map_find(&w->failed, row->point, &failures);
    const bool is_redundant =
        has_cheaper_kept_row(w, key, own) || has_cheaper_kept_row(w, key ^ failures, own);
    if (!is_redundant)
        TRY(map_put(&w->kept_needs, key ^ failures, own, err));
    return is_redundant && row->number >= ROWS_CONSULTED ? TUNE_OK : keep(w, row, err);
}

/* Unlike the other formats, this has every origin and cache mode, for lookups to choose from. */
static bool is_chosen_card(const exporter *e, const device *device)
{
    return !e->options->one_device ||
           strcmp(ITEMS(stored_problem, &e->problems)->device.name, device->name) == 0;
}

static bool is_chosen_cache(const exporter *e, cache_mode cache)
{
    return !e->options->one_cache || ITEMS(stored_problem, &e->problems)->cache == cache;
}

static bool is_of_chosen_size(const exporter *e, const stored_problem *p)
{
    return !e->options->one_size ||
           size_equal(&p->size, &ITEMS(stored_problem, &e->problems)->size);
}

static tune_status copy_selectors(exporter *e, db_writer *w, tune_error *err)
{
    const export_source *k = e->kernel;
    SCOPED(buffer) entries = {0};
    TRY(db_list_selectors(k->db, k->id, w->own_hash, e->info->rank, &entries, err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &entries); i++) {
        const selector_entry *entry = &ITEMS(selector_entry, &entries)[i];
        if (is_chosen_card(e, &entry->key.device) && is_chosen_cache(e, entry->key.cache)) {
            TRY(extract_selector(k->db, w->to, entry->id, err));
            TRY(servable_add_members(&w->servable, entry, err));
        }
    }
    return TUNE_OK;
}

static tune_status copy_all(exporter *e, db_writer *w, tune_error *err)
{
    const export_source *k = e->kernel;
    const stored_problem *first = ITEMS(stored_problem, k->problems),
                         *end = first + ITEM_COUNT(stored_problem, k->problems);
    TRY(extract_begin(k->db, w->to, k->id, err));
    SCOPED(buffer) served = {0};
    TRY(db_list_served_configs(k->db, k->id, &served, err));
    TRY(export_add_points(e, &served, &w->served, err));
    /* Problems that are filtered out stay too, without rows, since the checks refer to them. */
    for (const stored_problem *p = first; p < end; p++)
        TRY(extract_problem(k->db, w->to, p->id, err));
    TRY(extract_served_sizes(k->db, w->to, k->id, err));
    for (const stored_problem *p = first; p < end; p++)
        if (is_chosen_card(e, &p->device))
            TRY(export_each_row(e, p, FAILED_ROWS,
                                is_chosen_cache(e, p->cache) ? keep_failure : withhold_if_faulty, w,
                                err));
    for (const stored_problem *p = first; p < end; p++)
        if (is_chosen_card(e, &p->device) && is_chosen_cache(e, p->cache) &&
            is_of_chosen_size(e, p)) {
            map_free(&w->kept_needs);
            TRY(servable_add_default(&w->servable, p, err));
            TRY(extract_list_winners(k->db, p->id, &w->kept, err));
            TRY(export_each_row(e, p, WINNER_ROW | OTHER_TIMED_ROWS, keep_if_needed, w, err));
        }
    if (!e->options->one_size)
        TRY(copy_selectors(e, w, err));
    for (size_t i = 0; i < ITEM_COUNT(uint64_t, &w->servable.units); i++)
        TRY(extract_programs(k->db, w->to, ITEMS(uint64_t, &w->servable.units)[i], err));
    TRY(extract_rows(k->db, w->to, &w->kept, err));
    TRY(db_put_objective(w->to, k->id, db_ranking(k->db), err));
    /* The row that showed it to be flaky may be of a device that was left out. */
    FOR_EACH_ITEM (json, &e->flaky_configs)
        TRY(db_mark_flaky(w->to, json, err));
    return TUNE_OK;
}

tune_status export_db(exporter *e, tune_error *err)
{
    SCOPED(db_writer)
    w = {.own_hash = spec_own_hash(spec_files(e->kernel->spec)), .servable = {.kernel = e->kernel}};
    for (int v = 0; v < e->info->layout.count; v++)
        w.deciding[v] = spec_fit_tunables(e->kernel->spec, v);
    TRY(db_open(e->path, DB_WRITE, &w.to, err));
    return db_end(w.to, copy_all(e, &w, err), err);
}
