#include "lookup/answer.h"

#include "base/hash.h"
#include "base/text.h"
#include "lua/spec/bare_spec.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    tune_answer *answer;
    buffer scratch;
    bool failed;
} answer_builder;

static const char *keep(answer_builder *m, const char *text)
{
    const char *copy = text ? arena_text(&m->answer->memory, text) : NULL;
    m->failed |= text && !copy;
    return copy;
}

static const char *keep_scratch(answer_builder *m)
{
    const char *copy = keep(m, buffer_text(&m->scratch));
    m->failed |= m->scratch.failed;
    buffer_truncate(&m->scratch, 0);
    return copy;
}

static void copy_config(answer_builder *m, const spec_info *info, const config *config)
{
    const layout *layout = &info->layout;
    tune_answer *a = m->answer;
    const variant *variant = &layout->variants[config->variant];
    a->point = point_of_config(layout, config);
    a->variant = keep(m, variant->name);
    config_write_json(layout, config, &m->scratch);
    a->json = keep_scratch(m);
    named_value *tunables = arena_array(&a->memory, (size_t)variant->count, sizeof *tunables);
    m->failed |= !tunables;
    for (int i = 0; tunables && i < variant->count; i++) {
        value_write(config->values[i], &m->scratch);
        tunables[i] =
            (named_value){keep(m, variant->tunables[i].name), keep_scratch(m), config->values[i]};
    }
    a->tunables = tunables;
    a->tunable_count = variant->count;
    for (int i = 0; i < variant->count; i++)
        if (info->runtime[config->variant] >> i & 1)
            value_write_define(variant->tunables[i].name, config->values[i], &m->scratch);
    a->runtime_macros = keep_scratch(m);
}

static void copy_launch(answer_builder *m, const unit *u, const launch_plan *plan)
{
    tune_answer *a = m->answer;
    a->plan = *plan;
    a->macros = keep(m, buffer_text(&u->macros));
    a->flags.data = arena_copy(&a->memory, u->flags.data, u->flags.length);
    a->flags.length = u->flags.length;
    m->failed |= !a->flags.data;
    a->launch_key = a->unit = unit_hash(0, u);
    for (int s = 0; s < plan->step_count; s++) {
        const plan_step *from = &plan->steps[s];
        tune_step *to = &a->steps[s];
        *to = (tune_step){.entry = keep(m, buffer_item(&u->entries, from->entry)),
                          .shared_bytes = (unsigned)from->shared,
                          .overlap = from->overlap};
        for (int i = 0; i < 3; i++) {
            to->grid[i] = (unsigned)from->grid[i];
            to->block[i] = (unsigned)from->block[i];
            to->cluster[i] = (unsigned)from->cluster[i];
        }
        a->launch_key = hash_int(a->launch_key, from->entry);
        a->launch_key = hash_bytes(a->launch_key, from->block, sizeof from->block);
        a->launch_key = hash_bytes(a->launch_key, from->cluster, sizeof from->cluster);
        a->launch_key = hash_int(a->launch_key, (uint64_t)from->shared);
        for (int i = 0; i < from->arg_count; i++) {
            const plan_arg *arg = &plan->args[from->args[i]];
            a->launch_key = hash_int(a->launch_key, (uint64_t)arg->role << 32 | arg->type);
        }
    }
    /* A scratch buffer needs a memory pool even if only a tensor map refers to it. */
    for (int i = 0; i < plan->map_count; i++)
        a->launch_key = hash_int(a->launch_key, plan->args[plan->maps[i].buffer].role);
}

static void copy_arg_names(answer_builder *m, const spec_info *info)
{
    tune_answer *a = m->answer;
    const char **names = arena_array(&a->memory, (size_t)info->arg_count, sizeof *names);
    m->failed |= !names;
    for (int i = 0; names && i < info->arg_count; i++) {
        names[i] = keep(m, info->arg_names[i]);
        const char *dot = strchr(info->arg_names[i], '.');
        const char *member = dot ? dot + 1 : info->arg_names[i];
        if (text_index(member, info->dimensions, (size_t)info->rank) >= 0)
            a->dimension_args |= UINT64_C(1) << i;
    }
    a->arg_names = names;
    a->arg_count = info->arg_count;
}

static tune_status fill(answer_builder *m, catalog *c, const chosen_config *choice, tune_error *err)
{
    tune_answer *a = m->answer;
    const spec_info *info = spec_about(c->spec);
    a->kernel = c->kernel;
    a->own_hash = c->own_hash;
    a->label = keep(m, info->label);
    a->match = choice->match;
    a->checked = choice->checked;
    a->is_settled = choice->is_settled;
    const bool is_predicted = choice->selector && choice->match != TUNE_MATCH_BORROWED;
    a->expected_loss = is_predicted ? choice->selector->expected_loss : 0;
    copy_config(m, info, &choice->config);
    copy_arg_names(m, info);
    if (choice->from) {
        a->time_us = choice->timed.time_us;
        a->tuned_size = choice->timed.size;
        a->tuned_device = keep(m, choice->card->device.name);
        a->origin = origin_names[choice->from->origin];
        a->cache = choice->from->cache;
    }
    const unit *u;
    TRY(unit_cache_get(&c->units, c->spec, (setting){&a->size, &a->device, &choice->config}, &u,
                       err));
    copy_launch(m, u, &choice->plan);
    if (spec_is_bare(c->spec))
        a->plan.step_count = 0;
    return m->failed ? fail_no_memory(err) : TUNE_OK;
}

tune_status answer_create(catalog *c, const device *device, const size *size,
                          const chosen_config *choice, tune_answer **out, tune_error *err)
{
    *out = NULL;
    arena memory = {0};
    answer_builder m = {.answer = arena_array(&memory, 1, sizeof *m.answer)};
    if (!m.answer)
        return fail_no_memory(err);
    atomic_init(&m.answer->users, 1);
    m.answer->memory = memory;
    m.answer->device = *device;
    m.answer->size = *size;
    const tune_status status = fill(&m, c, choice, err);
    buffer_free(&m.scratch);
    if (status == TUNE_OK)
        *out = m.answer;
    else
        tune_answer_release(m.answer);
    return status;
}

void tune_answer_release(const tune_answer *answer)
{
    tune_answer *a = (tune_answer *)answer;
    if (!a || atomic_fetch_sub_explicit(&a->users, 1, memory_order_acq_rel) > 1)
        return;
    arena memory = a->memory; /* the answer itself lies in it */
    arena_free(&memory);
}

tune_match tune_answer_match(const tune_answer *answer)
{
    return answer->match;
}

const char *tune_match_name(tune_match match)
{
    static const char *const names[] = {"exact", "near", "far", "borrowed", "default"};
    return (unsigned)match < COUNT(names) ? names[match] : "unknown";
}

tune_checked tune_answer_checked(const tune_answer *answer)
{
    return answer->checked;
}

const char *tune_checked_name(tune_checked checked)
{
    static const char *const names[] = {"no", "around", "here"};
    return (unsigned)checked < COUNT(names) ? names[checked] : "unknown";
}

int tune_answer_settled(const tune_answer *answer)
{
    return answer->is_settled;
}

const char *tune_answer_variant(const tune_answer *answer)
{
    return answer->variant;
}

const char *tune_answer_tunable(const tune_answer *answer, int index)
{
    return index >= 0 && index < answer->tunable_count ? answer->tunables[index].name : NULL;
}

static tune_status find_tunable(const tune_answer *a, const char *name, const void *out,
                                const named_value **found, tune_error *err)
{
    if (!name || !out)
        return fail(err, TUNE_BAD_INPUT, "the name and the place for the value must not be NULL");
    for (int i = 0; i < a->tunable_count; i++)
        if (strcmp(a->tunables[i].name, name) == 0) {
            *found = &a->tunables[i];
            return TUNE_OK;
        }
    return fail(err, TUNE_NOT_FOUND, "%s has no tunable '%.80s' in %s", a->label, name, a->json);
}

tune_status tune_answer_int(const tune_answer *answer, const char *name, int64_t *value,
                            tune_error *err)
{
    const named_value *found;
    TRY(find_tunable(answer, name, value, &found, err));
    if (found->value.kind != VALUE_INT && found->value.kind != VALUE_BOOL)
        return fail(err, TUNE_BAD_INPUT, "%s is %s, which is not an integer", name, found->text);
    *value = found->value.integer;
    return TUNE_OK;
}

tune_status tune_answer_real(const tune_answer *answer, const char *name, double *value,
                             tune_error *err)
{
    const named_value *found;
    TRY(find_tunable(answer, name, value, &found, err));
    if (found->value.kind == VALUE_TEXT)
        return fail(err, TUNE_BAD_INPUT, "%s is '%s', which is not a number", name, found->text);
    *value = found->value.kind == VALUE_REAL ? found->value.real : (double)found->value.integer;
    return TUNE_OK;
}

tune_status tune_answer_text(const tune_answer *answer, const char *name, const char **value,
                             tune_error *err)
{
    const named_value *found;
    TRY(find_tunable(answer, name, (const void *)value, &found, err));
    *value = found->text;
    return TUNE_OK;
}

const char *tune_answer_json(const tune_answer *answer)
{
    return answer->json;
}

const char *tune_answer_macros(const tune_answer *answer)
{
    return answer->macros;
}

const char *tune_answer_flag(const tune_answer *answer, int index)
{
    return index >= 0 ? buffer_item(&answer->flags, index) : NULL;
}

int tune_answer_step_count(const tune_answer *answer)
{
    return answer->plan.step_count;
}

const tune_step *tune_answer_step(const tune_answer *answer, int index)
{
    return index >= 0 && index < answer->plan.step_count ? &answer->steps[index] : NULL;
}

double tune_answer_time_us(const tune_answer *answer)
{
    return answer->time_us;
}

const int64_t *tune_answer_tuned_size(const tune_answer *answer)
{
    return answer->tuned_size.rank ? answer->tuned_size.extent : NULL;
}

const char *tune_answer_tuned_device(const tune_answer *answer)
{
    return answer->tuned_device;
}

const char *tune_answer_origin(const tune_answer *answer)
{
    return answer->origin;
}
