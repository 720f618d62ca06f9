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

#include <string.h>

typedef struct {
    db *to;
    buffer kept;                     /* of int64_t: the rows' ids */
    uint64_t deciding[MAX_VARIANTS]; /* a bit for each tunable that decides where a row suits */
    map served;                      /* the points that were checked at awkward sizes */
    map failed;                      /* from a point to a hash of where and how it failed */
    map kept_needs; /* in one problem: a kept row's needs, by its deciding values and failures */
} db_writer;

static void db_writer_free(db_writer *w)
{
    db_close(w->to);
    buffer_free(&w->kept);
    map_free(&w->served);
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

/* If the spec cannot say what to compile for a row, it cannot launch it either, so the CUBIN is not
 * needed and that is no error. */
static tune_status copy_programs(exporter *e, const db_writer *w, const export_row *row,
                                 tune_error *err)
{
    config config;
    SCOPED(unit) u = {0};
    point_to_config(&e->info->layout, row->point, &config);
    const setting at = {&row->problem->size, &row->problem->device, &config};
    const tune_status status = spec_unit(e->kernel->spec, at, &u, err);
    if (status != TUNE_OK)
        return status == TUNE_NO_MEMORY ? status : TUNE_OK;
    return extract_programs(e->kernel->db, w->to, unit_hash(0, &u), err);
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
    if (row->stored->winner || row->stored->finalist) /* no other row has a CUBIN */
        TRY(copy_programs(e, w, row, err));
    if (map_find(&w->served, row->point, NULL) || map_find(&e->flaky_points, row->point, NULL))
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

static tune_status copy_all(exporter *e, db_writer *w, tune_error *err)
{
    const export_source *k = e->kernel;
    const stored_problem *first = ITEMS(stored_problem, k->problems),
                         *end = first + ITEM_COUNT(stored_problem, k->problems);
    TRY(extract_begin(k->db, w->to, k->id, err));
    SCOPED(buffer) served = {0};
    TRY(db_list_served_configs(k->db, k->id, &served, err));
    TRY(export_add_points(e, &served, &w->served, err));
    for (const stored_problem *p = first; p < end; p++)
        if (is_of_chosen_card(e, p)) {
            TRY(extract_problem(k->db, w->to, p->id, err));
            TRY(export_each_row(e, p, FAILED_ROWS, keep_failure, w, err));
        }
    for (const stored_problem *p = first; p < end; p++)
        if (is_of_chosen_card(e, p) && is_of_chosen_size(e, p)) {
            map_free(&w->kept_needs);
            TRY(export_each_row(e, p, WINNER_ROW | OTHER_TIMED_ROWS, keep_if_needed, w, err));
        }
    TRY(extract_served_sizes(k->db, w->to, k->id, err));
    TRY(extract_rows(k->db, w->to, &w->kept, err));
    /* The row that showed it to be flaky may be of a device that was left out. */
    FOR_EACH_ITEM (json, &e->flaky_configs)
        TRY(db_mark_flaky(w->to, json, err));
    return TUNE_OK;
}

tune_status export_db(exporter *e, tune_error *err)
{
    SCOPED(db_writer) w = {0};
    for (int v = 0; v < e->info->layout.count; v++)
        w.deciding[v] = spec_fit_tunables(e->kernel->spec, v);
    TRY(db_open(e->path, DB_WRITE, &w.to, err));
    return db_end(w.to, copy_all(e, &w, err), err);
}
