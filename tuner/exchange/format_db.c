/* format_db.c - a database with only what can change a lookup's answer.
 *
 * A lookup reads a size's leading rows for its forecasts, and otherwise takes the first row that
 * suits the size and the device asked. So a later row can go if an earlier one suits wherever it
 * does: one that agrees in the tunables that decide that, needs no more registers or shared memory,
 * and has failed nowhere, or just as it has. Failures stay, as they rule configurations out, and
 * so does what was checked for serving. */
#include "exchange/formats.h"

#include "base/hash.h"
#include "db/checks.h"
#include "db/extract.h"
#include "lookup/standings.h"
#include "lua/spec/spec_fit.h"

#include <string.h>

typedef struct {
    db *to;
    buffer kept; /* of int64_t: the rows' ids */
    uint64_t deciding[MAX_VARIANTS];
    map vetted;    /* points: those that met awkward sizes */
    map failed;    /* from a point to a hash of where and how */
    map stand_ins; /* of one problem: from deciding values and failures to a kept row's needs */
} cutting;

static tune_status keep(cutting *c, const export_row *row, tune_error *err)
{
    buffer_add(&c->kept, &row->stored->id, sizeof row->stored->id);
    return buffer_status(&c->kept, err);
}

static tune_status keep_failure(exporter *e, const export_row *row, void *context, tune_error *err)
{
    (void)e;
    cutting *c = context;
    size_t history = 0;
    map_find(&c->failed, row->point, &history);
    history = hash_int(hash_int(history, (uint64_t)row->problem->id), row->stored->verdict);
    TRY(map_put(&c->failed, row->point, history, err));
    return keep(c, row, err);
}

/* Only what has won has a CUBIN. A spec that cannot name the unit cannot launch it either. */
static tune_status copy_programs(exporter *e, const cutting *c, const export_row *row,
                                 tune_error *err)
{
    config config;
    unit u;
    point_to_config(&e->info->layout, row->point, &config);
    const setting at = {&row->problem->size, &row->problem->device, &config};
    tune_status status = spec_unit(e->kernel->spec, at, &u, err);
    if (status == TUNE_OK)
        status = extract_programs(e->kernel->db, c->to, unit_hash(0, &u), err);
    else if (status != TUNE_NO_MEMORY)
        status = TUNE_OK;
    unit_free(&u);
    return status;
}

static uint64_t deciding_values(const cutting *c, const export_row *row)
{
    uint16_t at[MAX_TUNABLES];
    for (int i = 0; i < row->variant->count; i++)
        at[i] = c->deciding[row->choice.variant] >> i & 1 ? row->choice.at[i] : 0;
    return hash_bytes((uint64_t)row->choice.variant, at, (size_t)row->variant->count * sizeof *at);
}

static size_t pack_needs(resources needs)
{
    return (size_t)(uint32_t)needs.registers << 32 | (uint32_t)needs.static_shared;
}

static bool has_stand_in(const cutting *c, uint64_t key, size_t needs)
{
    size_t other;
    return map_find(&c->stand_ins, key, &other) && other >> 32 <= needs >> 32 &&
           (uint32_t)other <= (uint32_t)needs;
}

static tune_status keep_if_needed(exporter *e, const export_row *row, void *context,
                                  tune_error *err)
{
    cutting *c = context;
    if (row->stored->winner || row->stored->finalist)
        TRY(copy_programs(e, c, row, err));
    if (map_find(&c->vetted, row->point, NULL) || map_find(&e->flaky_points, row->point, NULL))
        return keep(c, row, err);
    const uint64_t key = deciding_values(c, row);
    const size_t own = pack_needs(row->stored->needs);
    size_t history = 0;
    map_find(&c->failed, row->point, &history);
    const bool is_covered = has_stand_in(c, key, own) || has_stand_in(c, key ^ history, own);
    if (!is_covered)
        TRY(map_put(&c->stand_ins, key ^ history, own, err));
    return is_covered && row->number >= ROWS_CONSULTED ? TUNE_OK : keep(c, row, err);
}

/* Unlike the other formats, this has every origin and cache mode, for lookups to choose from. */
static bool is_of_chosen_card(const exporter *e, const stored_problem *p)
{
    const stored_problem *shown = ITEMS(stored_problem, &e->problems);
    return (!e->options->one_device || strcmp(shown->device.name, p->device.name) == 0) &&
           (!e->options->one_cache || shown->cache == p->cache);
}

static bool is_of_chosen_size(const exporter *e, const stored_problem *p)
{
    return !e->options->one_size ||
           size_equal(&p->size, &ITEMS(stored_problem, &e->problems)->size);
}

static tune_status find_vetted(const exporter *e, cutting *c, tune_error *err)
{
    buffer configs = {0};
    tune_status status = db_list_served_configs(e->kernel->db, e->kernel->id, &configs, err);
    if (status == TUNE_OK)
        status = export_add_points(e, &configs, &c->vetted, err);
    buffer_free(&configs);
    return status;
}

static tune_status copy_all(exporter *e, cutting *c, tune_error *err)
{
    const export_source *k = e->kernel;
    const stored_problem *first = ITEMS(stored_problem, k->problems),
                         *end = first + ITEM_COUNT(stored_problem, k->problems);
    TRY(extract_begin(k->db, c->to, k->id, err));
    TRY(find_vetted(e, c, err));
    for (const stored_problem *p = first; p < end; p++)
        if (is_of_chosen_card(e, p)) {
            TRY(extract_problem(k->db, c->to, p->id, err));
            TRY(export_each_row(e, p, THE_FAILURES, keep_failure, c, err));
        }
    for (const stored_problem *p = first; p < end; p++)
        if (is_of_chosen_card(e, p) && is_of_chosen_size(e, p)) {
            map_free(&c->stand_ins);
            TRY(export_each_row(e, p, THE_WINNER | THE_RUNNERS_UP, keep_if_needed, c, err));
        }
    TRY(extract_served_sizes(k->db, c->to, k->id, err));
    TRY(extract_rows(k->db, c->to, &c->kept, err));
    /* The row that showed it to be flaky may be of a device that was left out. */
    FOR_EACH_ITEM (json, &e->flaky_configs)
        TRY(db_mark_flaky(c->to, json, err));
    return TUNE_OK;
}

tune_status export_db(exporter *e, tune_error *err)
{
    cutting c = {0};
    for (int v = 0; v < e->info->layout.count; v++)
        c.deciding[v] = spec_fit_tunables(e->kernel->spec, v);
    TRY(db_open(e->path, DB_WRITE, &c.to, err));
    const tune_status status = db_end(c.to, copy_all(e, &c, err), err);
    db_close(c.to);
    buffer_free(&c.kept);
    map_free(&c.vetted);
    map_free(&c.failed);
    map_free(&c.stand_ins);
    return status;
}
