#include "lookup/served_config.h"

#include "base/hash.h"
#include "lua/spec/spec_interface.h"

#include <string.h>

enum { MAX_KEPT = 1024 }; /* by one catalog */

typedef struct {
    served_config *served;
    buffer scratch;
    bool failed;
} builder;

static const char *keep(builder *b, const char *text)
{
    const char *copy = text ? arena_text(&b->served->memory, text) : NULL;
    b->failed |= text && !copy;
    return copy;
}

static const char *keep_scratch(builder *b)
{
    const char *copy = keep(b, buffer_text(&b->scratch));
    b->failed |= b->scratch.failed;
    buffer_truncate(&b->scratch, 0);
    return copy;
}

static void copy_config(builder *b, const spec_info *info, const config *config)
{
    const layout *layout = &info->layout;
    served_config *s = b->served;
    const variant *variant = &layout->variants[config->variant];
    s->point = point_of_config(layout, config);
    s->variant = keep(b, variant->name);
    config_write_json(layout, config, &b->scratch);
    s->json = keep_scratch(b);
    named_value *tunables = arena_array(&s->memory, (size_t)variant->count, sizeof *tunables);
    b->failed |= !tunables;
    for (int i = 0; tunables && i < variant->count; i++) {
        value_write(config->values[i], &b->scratch);
        tunables[i] =
            (named_value){keep(b, variant->tunables[i].name), keep_scratch(b), config->values[i]};
    }
    s->tunables = tunables;
    s->tunable_count = variant->count;
    for (int i = 0; i < variant->count; i++)
        if (info->runtime[config->variant] >> i & 1)
            value_write_define(variant->tunables[i].name, config->values[i], &b->scratch);
    s->runtime_macros = keep_scratch(b);
}

static void copy_args(builder *b, const spec *spec)
{
    const spec_info *info = spec_about(spec);
    served_config *s = b->served;
    const char **names = arena_array(&s->memory, (size_t)info->arg_count, sizeof *names);
    b->failed |= !names;
    for (int i = 0; names && i < info->arg_count; i++) {
        names[i] = keep(b, info->arg_names[i]);
        const parameter p = spec_parameter(spec, i);
        s->dimension_args |= (uint64_t)(p.dimension >= 0) << i;
        s->required_args |= (uint64_t)(p.kind == PARAMETER_SCALAR && p.is_required) << i;
    }
    s->arg_names = names;
    s->arg_count = info->arg_count;
}

static buffer keep_items(builder *b, const buffer *items)
{
    const buffer copy = {.data = arena_copy(&b->served->memory, items->data, items->length),
                         .length = items->length};
    b->failed |= !copy.data;
    return copy;
}

static void fill(builder *b, const catalog *c, const chosen_config *choice, const unit *u)
{
    served_config *s = b->served;
    const spec_info *info = spec_about(c->spec);
    s->kernel = c->kernel;
    s->own_hash = c->own_hash;
    s->label = keep(b, info->label);
    s->tuned_device = choice->from ? keep(b, choice->card->device.name) : NULL;
    copy_config(b, info, &choice->config);
    copy_args(b, c->spec);
    s->macros = keep(b, buffer_text(&u->macros));
    for (int i = 0; i < MAX_STEPS; i++) {
        const buffer *own = &unit_of_entry(u, i)->macros; /* the unit's, then the step's */
        s->step_macros[i] = own->length > u->macros.length ? keep(b, own->data) : s->macros;
    }
    s->flags = keep_items(b, &u->flags);
    s->entries = keep_items(b, &u->entries);
    s->unit = unit_hash(0, u);
    s->first_plan = choice->plan;
}

/* Appends a new one to the catalog's. */
static tune_status add(catalog *c, const device *device, const chosen_config *choice, const unit *u,
                       tune_error *err)
{
    arena memory = {0};
    builder b = {.served = arena_array(&memory, 1, sizeof *b.served)};
    if (!b.served)
        return fail_no_memory(err);
    atomic_init(&b.served->users, 1);
    b.served->memory = memory;
    b.served->device = *device;
    fill(&b, c, choice, u);
    buffer_free(&b.scratch);
    if (!b.failed)
        buffer_add(&c->configs, (const void *)&b.served, sizeof(served_config *));
    const tune_status status = b.failed ? fail_no_memory(err) : buffer_recover(&c->configs, err);
    if (status != TUNE_OK)
        served_config_release(b.served);
    return status;
}

/* `unit` is the hash of a unit that depends on the size, or else 0. */
static uint64_t key_of(const catalog *c, const device *d, const chosen_config *choice,
                       uint64_t unit)
{
    const uint64_t facts[] = {point_of_config(&spec_about(c->spec)->layout, &choice->config),
                              choice->from ? (uint64_t)choice->card->id : 0,
                              (uint64_t)d->arch,
                              (uint64_t)d->sms,
                              (uint64_t)d->max_shared,
                              (uint64_t)d->l2_bytes,
                              (uint64_t)d->memory_bytes};
    return hash_text(hash_bytes(unit, facts, sizeof facts), d->name);
}

tune_status served_config_get(catalog *c, const device *device, const size *size,
                              const chosen_config *choice, served_config **out, tune_error *err)
{
    *out = NULL;
    const setting at = {size, device, &choice->config};
    const bool needs_size = spec_unit_needs_size(c->spec, choice->config.variant);
    SCOPED(unit) u = {0};
    if (needs_size)
        TRY(spec_unit(c->spec, at, &u, err));
    const uint64_t key = key_of(c, device, choice, needs_size ? unit_hash(0, &u) : 0);
    size_t position;
    if (!map_find(&c->configs_by_key, key, &position)) {
        if (!needs_size)
            TRY(spec_unit(c->spec, at, &u, err));
        if (ITEM_COUNT(served_config *, &c->configs) == MAX_KEPT)
            served_configs_forget(c);
        position = ITEM_COUNT(served_config *, &c->configs);
        TRY(add(c, device, choice, &u, err));
        TRY(map_put(&c->configs_by_key, key, position, err));
    }
    *out = ITEMS(served_config *, &c->configs)[position];
    atomic_fetch_add_explicit(&(*out)->users, 1, memory_order_relaxed);
    return TUNE_OK;
}

void served_config_release(served_config *s)
{
    if (!s || atomic_fetch_sub_explicit(&s->users, 1, memory_order_acq_rel) > 1)
        return;
    arena memory = s->memory; /* `s` itself lies in it */
    arena_free(&memory);
}

void served_configs_forget(catalog *c)
{
    for (size_t i = 0; i < ITEM_COUNT(served_config *, &c->configs); i++)
        served_config_release(ITEMS(served_config *, &c->configs)[i]);
    buffer_free(&c->configs);
    map_free(&c->configs_by_key);
}
