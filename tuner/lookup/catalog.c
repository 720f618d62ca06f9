#include "lookup/catalog.h"

#include "base/hash.h"
#include "db/objectives.h"
#include "lookup/served_config.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#include <stdlib.h>
#include <string.h>

bool devices_agree(const device *a, const device *b)
{
    return strcmp(a->name, b->name) == 0 && (!a->arch || !b->arch || a->arch == b->arch) &&
           (!a->sms || !b->sms || a->sms == b->sms);
}

bool selector_matches(const selector_entry *e, const device *device, cache_mode cache,
                      origin origin)
{
    return e->key.cache == cache && e->key.origin == origin &&
           devices_agree(&e->key.device, device);
}

static tune_status add_device(catalog *c, const stored_device *d, tune_error *err)
{
    buffer *cards = &c->cards;
    size_t i = 0;
    while (i < ITEM_COUNT(gpu_model, cards) &&
           !devices_agree(&ITEMS(gpu_model, cards)[i].device, &d->device))
        i++;
    if (i == ITEM_COUNT(gpu_model, cards))
        buffer_add(cards, &(gpu_model){.device = d->device, .id = d->id}, sizeof(gpu_model));
    TRY(buffer_status(cards, err));
    if (!d->has_sizes)
        return TUNE_OK;
    const size_source source = {c->db, c->kernel.id, spec_about(c->spec)->rank, c->preferred};
    return size_index_add_device(&ITEMS(gpu_model, cards)[i].sizes, source, d->id, err);
}

static tune_status list_selectors(catalog *c, tune_error *err)
{
    SCOPED(buffer) entries = {0};
    TRY(db_list_selectors(c->db, c->kernel.id, c->own_hash, spec_about(c->spec)->rank, &entries,
                          err));
    for (size_t i = 0; i < ITEM_COUNT(selector_entry, &entries); i++)
        buffer_add(&c->selectors, &(known_selector){.entry = ITEMS(selector_entry, &entries)[i]},
                   sizeof(known_selector));
    return buffer_status(&c->selectors, err);
}

static tune_status load(catalog *c, const asked_objective *asked, tune_error *err)
{
    SCOPED(buffer) devices = {0};
    TRY(spec_fetch_for_launches(c->db, c->kernel.id, &c->spec, err));
    c->kernel.files_hash = bundle_hash(spec_files(c->spec));
    c->own_hash = spec_own_hash(spec_files(c->spec));
    TRY(db_check_files(c->db, c->kernel, err));
    c->objective = *db_ranking(c->db);
    if (asked)
        TRY(spec_choose_objective(c->db, c->kernel.id, c->spec, asked->name, asked->within,
                                  &c->objective, err));
    TRY(db_rank_by(c->db, &c->objective, err));
    TRY(db_list_devices(c->db, c->kernel.id, spec_about(c->spec)->rank, &devices, err));
    for (size_t i = 0; i < ITEM_COUNT(stored_device, &devices); i++)
        TRY(add_device(c, &ITEMS(stored_device, &devices)[i], err));
    return list_selectors(c, err);
}

tune_status catalog_load(db *d, int64_t kernel, cache_mode preferred, const asked_objective *asked,
                         catalog **out, tune_error *err)
{
    *out = NULL;
    catalog *c = calloc(1, sizeof *c);
    if (!c)
        return fail_no_memory(err);
    c->db = d;
    c->kernel.id = kernel;
    c->preferred = preferred;
    const tune_status status = load(c, asked, err);
    if (status == TUNE_OK)
        *out = c;
    else
        catalog_destroy(c);
    return status;
}

void catalog_destroy(catalog *c)
{
    if (!c)
        return;
    for (size_t i = 0; i < ITEM_COUNT(gpu_model, &c->cards); i++)
        size_index_destroy(ITEMS(gpu_model, &c->cards)[i].sizes);
    buffer_free(&c->cards);
    for (size_t i = 0; i < ITEM_COUNT(known_selector, &c->selectors); i++)
        selector_free(&ITEMS(known_selector, &c->selectors)[i].selector);
    buffer_free(&c->selectors);
    buffer_free(&c->scalings);
    for (size_t i = 0; i < ITEM_COUNT(buffer, &c->served); i++)
        buffer_free(&ITEMS(buffer, &c->served)[i]);
    buffer_free(&c->served);
    map_free(&c->served_by_point);
    map_free(&c->faults);
    map_free(&c->by_point);
    map_free(&c->by_grid);
    served_configs_forget(c);
    arena_free(&c->memory);
    spec_close(c->spec);
    free(c);
}

typedef struct {
    catalog *catalog;
    buffer rows;
    ranked_row first; /* without its text */
} row_reading;

static tune_status add_row(const ranked_row *row, void *context, tune_error *err)
{
    row_reading *r = context;
    const point point = point_of_json(&spec_about(r->catalog->spec)->layout, row->config);
    if (point == NO_POINT ||
        (row->verdict == VERDICT_OK) != (row->time_us > 0 && row->time_us < 1e30))
        return db_fail_damaged(r->catalog->db, err, "a measurement makes no sense");
    const tuned_row added = {
        .point = point,
        .time_us = row->verdict == VERDICT_OK ? (float)row->time_us : 0,
        .verdict = row->verdict,
        .needs = row->needs,
        .metrics = *row->metrics ? arena_text(&r->catalog->memory, row->metrics) : NULL};
    if (*row->metrics && !added.metrics)
        return fail_no_memory(err);
    r->first = r->rows.length ? r->first : *row;
    buffer_add(&r->rows, &added, sizeof added);
    return buffer_status(&r->rows, err);
}

tune_status catalog_read_rows(catalog *c, tuned_size *t, size_t count, tune_error *err)
{
    if (t->complete || row_count(t) >= count)
        return TUNE_OK;
    row_reading r = {.catalog = c};
    tune_status status = TUNE_OK;
    int source = -1;
    while (status == TUNE_OK && r.rows.length == 0 && ++source < PROBLEMS_PER_SIZE)
        if (t->problems[source])
            status = db_each_ranked(c->db, c->kernel, t->problems[source], (int64_t)count, add_row,
                                    &r, err);
    if (status != TUNE_OK || r.rows.length == 0) {
        /* If the kernel has been edited since it was loaded, the rows read before still hold. */
        t->complete = status == TUNE_OK;
        buffer_free(&r.rows);
        return status;
    }
    tuned_size_free(t);
    t->rows = r.rows;
    t->origin = (origin)(source / CACHE_MODE_COUNT);
    t->cache = (cache_mode)((source + c->preferred) % CACHE_MODE_COUNT);
    t->complete = row_count(t) < count;
    t->is_checked = r.first.is_checked;
    t->is_settled = r.first.is_settled;
    t->cannot_be_checked =
        t->origin != ORIGIN_MEASURED || (r.first.predates_checks && !r.first.is_checked);
    return TUNE_OK;
}

tune_status catalog_has_winner(catalog *c, tuned_size *t, bool *has, tune_error *err)
{
    TRY(catalog_read_rows(c, t, 1, err));
    *has = row_count(t) > 0 && row_at(t, 0)->verdict == VERDICT_OK;
    return TUNE_OK;
}

tune_status catalog_card_has_winner(catalog *c, const gpu_model *card, bool *has, tune_error *err)
{
    *has = false;
    double volume = 0;
    for (bool more = card->sizes != NULL; more && !*has;) {
        size_chunk chunk;
        TRY(size_index_chunk_at(card->sizes, volume, UPWARDS, &chunk, err));
        for (size_t i = 0; i < chunk.count && !*has; i++)
            TRY(catalog_has_winner(c, &chunk.sizes[i], has, err));
        more = size_chunk_beyond(&chunk, UPWARDS, &volume);
    }
    return TUNE_OK;
}

known_selector *catalog_find_selector(catalog *c, const gpu_model *card, const tuned_size *nearest,
                                      const size *size)
{
    for (size_t i = 0; i < ITEM_COUNT(known_selector, &c->selectors); i++) {
        known_selector *known = &ITEMS(known_selector, &c->selectors)[i];
        if (domain_contains(&known->entry.range, size) &&
            selector_matches(&known->entry, &card->device, nearest->cache, nearest->origin))
            return known;
    }
    return NULL;
}

tune_status catalog_read_selector(catalog *c, known_selector *known, const selector **out,
                                  tune_error *err)
{
    *out = &known->selector;
    if (known->is_read)
        return TUNE_OK;
    const tune_status status =
        db_get_selector(c->db, &known->entry, &spec_about(c->spec)->layout, &known->selector, err);
    known->is_read = status == TUNE_OK;
    if (!known->is_read)
        selector_free(&known->selector);
    return status;
}

static tune_status write_json(const catalog *c, point point, buffer *out, tune_error *err)
{
    point_write_json(&spec_about(c->spec)->layout, point, out);
    return buffer_status(out, err);
}

tune_status catalog_has_fault(catalog *c, point point, const gpu_model *card, const size *size,
                              fault_kind kind, bool *has, tune_error *err)
{
    const uint64_t facts[] = {point, card ? (uint64_t)card->id : 0, kind,
                              size ? size_hash(0, size) : 0};
    const uint64_t key = hash_bytes(0, facts, sizeof facts);
    size_t known;
    if (map_find(&c->faults, key, &known)) {
        *has = known;
        return TUNE_OK;
    }
    SCOPED(buffer) json = {0};
    TRY(write_json(c, point, &json, err));
    const fault_filter filter = {kind, card ? card->device.name : NULL, size};
    TRY(db_has_fault(c->db, c->kernel, json.data, filter, has, err));
    return map_put(&c->faults, key, *has, err);
}

static tune_status read_served(catalog *c, point point, const gpu_model *card, tune_error *err)
{
    SCOPED(buffer) json = {0}, found = {0};
    TRY(write_json(c, point, &json, err));
    TRY(db_list_served(c->db, (served_key){c->kernel.id, c->own_hash, json.data},
                       card ? card->device.name : NULL, &found, err));
    buffer_add(&c->served, &found, sizeof found);
    TRY(buffer_recover(&c->served, err));
    found = (buffer){0}; /* the catalog owns it now */
    return TUNE_OK;
}

tune_status catalog_servability(catalog *c, point point, const gpu_model *card, const size *size,
                                servability *out, tune_error *err)
{
    const uint64_t key = hash_int(point, card ? (uint64_t)card->id : 0);
    size_t position = ITEM_COUNT(buffer, &c->served);
    if (!map_find(&c->served_by_point, key, &position)) {
        TRY(read_served(c, point, card, err));
        TRY(map_put(&c->served_by_point, key, position, err));
    }
    const buffer *known = &ITEMS(buffer, &c->served)[position];
    *out = served_at(ITEMS(served_sizes, known), ITEM_COUNT(served_sizes, known), size);
    return TUNE_OK;
}
