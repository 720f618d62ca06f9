#include "lookup/catalog.h"

#include "base/hash.h"
#include "lookup/stored_text.h"
#include "lua/spec_set.h"
#include "lua/stored_spec.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    catalog *catalog;
    map card_of_device;
} loading;

bool devices_agree(const device *a, const device *b)
{
    return strcmp(a->name, b->name) == 0 && (!a->arch || !b->arch || a->arch == b->arch) &&
           (!a->sms || !b->sms || a->sms == b->sms);
}

static tune_status add_device(loading *l, const stored_device *d, tune_error *err)
{
    buffer *cards = &l->catalog->cards;
    size_t i = 0;
    while (i < ITEM_COUNT(card, cards) && !devices_agree(&ITEMS(card, cards)[i].device, &d->device))
        i++;
    if (i == ITEM_COUNT(card, cards))
        buffer_add(cards, &(card){.device = d->device, .id = d->id}, sizeof(card));
    TRY(buffer_status(cards, err));
    return map_put(&l->card_of_device, (uint64_t)d->id, i, err);
}

static tune_status add_size(card *card, const size *size, tune_error *err)
{
    const size_t position = ITEM_COUNT(tuned_size, &card->sizes), rank = (size_t)size->rank;
    if (position % LANES == 0 && !buffer_extend(&card->logs, rank * sizeof(log_lanes)))
        return fail_no_memory(err);
    log_lanes *lanes = &ITEMS(log_lanes, &card->logs)[position / LANES * rank];
    for (size_t i = 0; i < rank; i++)
        lanes[i].logs[position % LANES] = log2f((float)size->extent[i]);
    buffer_add(&card->sizes, &(tuned_size){.size = *size}, sizeof(tuned_size));
    return buffer_status(&card->sizes, err);
}

static tune_status add_problem(const problem_key *key, void *context, tune_error *err)
{
    const loading *l = context;
    size size;
    size_t position;
    if (!read_stored_size(key->size, &size) ||
        !map_find(&l->card_of_device, (uint64_t)key->device_id, &position))
        return fail(err, TUNE_DATABASE, "%s is damaged: a problem has no size or no device",
                    db_path(l->catalog->db));
    if (size.rank != spec_about(l->catalog->spec)->rank) /* from before the spec changed */
        return TUNE_OK;
    card *own = &ITEMS(card, &l->catalog->cards)[position];
    const size_t count = ITEM_COUNT(tuned_size, &own->sizes);
    const bool is_new =
        count == 0 || !size_equal(&ITEMS(tuned_size, &own->sizes)[count - 1].size, &size);
    if (is_new)
        TRY(add_size(own, &size, err));
    tuned_size *t = &ITEMS(tuned_size, &own->sizes)[count + is_new - 1];
    int64_t *slot =
        &t->problems[(int)key->origin * CACHE_MODE_COUNT + (key->cache != l->catalog->preferred)];
    if (!*slot || key->device_id == own->id) /* as the views choose */
        *slot = key->id;
    return TUNE_OK;
}

static tune_status load(loading *l, buffer *devices, tune_error *err)
{
    catalog *c = l->catalog;
    TRY(spec_fetch(c->db, c->kernel.id, &c->spec, err));
    c->kernel.files_hash = bundle_hash(spec_files(c->spec));
    c->own_hash = spec_own_hash(spec_files(c->spec));
    TRY(db_check_files(c->db, c->kernel, err));
    TRY(db_list_devices(c->db, devices, err));
    for (size_t i = 0; i < ITEM_COUNT(stored_device, devices); i++)
        TRY(add_device(l, &ITEMS(stored_device, devices)[i], err));
    return db_each_problem_key(c->db, c->kernel.id, add_problem, l, err);
}

tune_status catalog_load(db *d, int64_t kernel, cache_mode preferred, catalog **out,
                         tune_error *err)
{
    *out = NULL;
    catalog *c = calloc(1, sizeof *c);
    if (!c)
        return fail_no_memory(err);
    c->db = d;
    c->kernel.id = kernel;
    c->preferred = preferred;
    loading l = {.catalog = c};
    buffer devices = {0};
    tune_status status = db_begin(d, err);
    if (status == TUNE_OK)
        status = db_end(d, load(&l, &devices, err), err);
    buffer_free(&devices);
    map_free(&l.card_of_device);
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
    for (size_t i = 0; i < ITEM_COUNT(card, &c->cards); i++) {
        card *own = &ITEMS(card, &c->cards)[i];
        for (size_t k = 0; k < ITEM_COUNT(tuned_size, &own->sizes); k++)
            buffer_free(&ITEMS(tuned_size, &own->sizes)[k].rows);
        buffer_free(&own->sizes);
        buffer_free(&own->logs);
    }
    buffer_free(&c->cards);
    buffer_free(&c->scalings);
    map_free(&c->faults);
    map_free(&c->by_point);
    map_free(&c->by_grid);
    spec_close(c->spec);
    free(c);
}

typedef struct {
    const catalog *catalog;
    buffer rows;
} row_reading;

static tune_status add_row(const ranked_row *row, void *context, tune_error *err)
{
    row_reading *r = context;
    const point point = read_stored_config(&spec_about(r->catalog->spec)->layout, row->config);
    if (point == NO_POINT ||
        (row->verdict == VERDICT_OK) != (row->time_us > 0 && row->time_us < 1e30))
        return fail(err, TUNE_DATABASE, "%s is damaged: a measurement makes no sense",
                    db_path(r->catalog->db));
    const candidate added = {.point = point,
                             .time_us = row->verdict == VERDICT_OK ? (float)row->time_us : 0,
                             .verdict = row->verdict,
                             .needs = row->needs};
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
    while (status == TUNE_OK && r.rows.length == 0 && ++source < SOURCES_A_SIZE)
        if (t->problems[source])
            status = db_each_ranked(c->db, c->kernel, t->problems[source], (int64_t)count, add_row,
                                    &r, err);
    if (status != TUNE_OK || r.rows.length == 0) {
        /* If the kernel has been edited since it was loaded, the rows read before still hold. */
        t->complete = status == TUNE_OK;
        buffer_free(&r.rows);
        return status;
    }
    buffer_free(&t->rows);
    t->rows = r.rows;
    t->origin = (origin)(source / CACHE_MODE_COUNT);
    t->cache = (cache_mode)((source + c->preferred) % CACHE_MODE_COUNT);
    t->complete = row_count(t) < count;
    return TUNE_OK;
}

tune_status catalog_has_winner(catalog *c, tuned_size *t, bool *has, tune_error *err)
{
    TRY(catalog_read_rows(c, t, 1, err));
    *has = row_count(t) > 0 && row_at(t, 0)->verdict == VERDICT_OK;
    return TUNE_OK;
}

tune_status catalog_has_fault(catalog *c, point point, const card *card, fault kind, bool *has,
                              tune_error *err)
{
    const uint64_t facts[] = {point, card ? (uint64_t)card->id : 0, kind};
    const uint64_t key = hash_bytes(0, facts, sizeof facts);
    size_t known;
    if (map_find(&c->faults, key, &known)) {
        *has = known;
        return TUNE_OK;
    }
    const layout *layout = &spec_about(c->spec)->layout;
    config config;
    buffer json = {0};
    point_to_config(layout, point, &config);
    config_write_json(layout, &config, &json);
    const tune_status status = json.failed
                                   ? fail_no_memory(err)
                                   : db_has_fault(c->db, c->kernel, json.data,
                                                  card ? card->device.name : NULL, kind, has, err);
    buffer_free(&json);
    return status == TUNE_OK ? map_put(&c->faults, key, *has, err) : status;
}

candidate *find_row(const tuned_size *t, point point, size_t count)
{
    for (size_t i = 0; i < count && i < row_count(t); i++)
        if (row_at(t, i)->point == point)
            return row_at(t, i);
    return NULL;
}
