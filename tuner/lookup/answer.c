#include "lookup/answer.h"

#include "base/hash.h"
#include "base/text.h"
#include "lua/spec/bare_spec.h"

#include <stdlib.h>

enum { PLAN_WORDS = sizeof(launch_plan) / sizeof(uint32_t) };

/* Returns how many words differ. */
static int find_changes(const launch_plan *from, const launch_plan *to, plan_change out[PLAN_WORDS])
{
    int count = 0;
    for (uint32_t at = 0; at < sizeof *to; at += sizeof out->word)
        if (memcmp((const char *)from + at, (const char *)to + at, sizeof out->word) != 0) {
            out[count].offset = at;
            memcpy(&out[count++].word, (const char *)to + at, sizeof out->word);
        }
    return count;
}

static uint64_t launch_key_of(uint64_t unit, const launch_plan *plan)
{
    uint64_t key = unit;
    for (const plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        key = hash_int(key, step->entry);
        key = hash_bytes(key, step->block, sizeof step->block);
        key = hash_bytes(key, step->cluster, sizeof step->cluster);
        key = hash_int(key, (uint64_t)step->shared);
        for (int i = 0; i < step->arg_count; i++) {
            const plan_arg *arg = &plan->args[step->args[i]];
            key = hash_int(key, (uint64_t)arg->role << 32 | arg->type);
        }
    }
    /* The first launch with scratch bytes needs a memory pool, whatever was prepared before it. */
    return hash_int(key, launch_plan_has_scratch(plan));
}

static tune_step public_step(const served_config *served, const plan_step *from)
{
    tune_step to = {.entry = buffer_item(&served->entries, from->entry),
                    .shared_bytes = (unsigned)from->shared,
                    .overlap = from->overlap,
                    .cooperative = from->cooperative,
                    .macros = served->step_macros[from->entry]};
    for (int i = 0; i < 3; i++) {
        to.grid[i] = (unsigned)from->grid[i];
        to.block[i] = (unsigned)from->block[i];
        to.cluster[i] = (unsigned)from->cluster[i];
    }
    return to;
}

/* A selector's loss was measured on its own card, so it is unknown on any other. */
static double expected_loss_of(const chosen_config *choice)
{
    if (choice->selector)
        return choice->match == TUNE_MATCH_BORROWED ? 0 : choice->selector->expected_loss;
    return choice->match == TUNE_MATCH_EXACT && choice->is_settled && choice->is_winner ? 1 : 0;
}

static void copy_evidence(tune_answer *a, const chosen_config *choice)
{
    a->match = choice->match;
    a->checked = choice->checked;
    a->is_settled = choice->is_settled;
    a->is_selected = choice->selector != NULL;
    a->expected_loss = expected_loss_of(choice);
    if (!choice->from)
        return;
    a->time_us = choice->timed.time_us;
    a->tuned_size = choice->timed.size;
    a->origin = origin_names[choice->from->origin];
    a->cache = choice->from->cache;
}

static size_t bytes_for(int step_count, int change_count)
{
    return sizeof(tune_answer) + (size_t)step_count * sizeof(tune_step) +
           (size_t)change_count * sizeof(plan_change);
}

static size_t bytes_for_metrics(int count)
{
    return sizeof(answer_metrics) + (size_t)count * sizeof(metric);
}

size_t answer_bytes(const tune_answer *a)
{
    return bytes_for(a->step_count, a->change_count) +
           (a->metrics ? bytes_for_metrics(a->metrics->count) : 0);
}

/* A row that lacks the objective's metric was ranked by its time. */
static tune_status copy_metrics(tune_answer *a, const char *json, const objective *asked,
                                tune_error *err)
{
    outcome parsed = {0};
    double value;
    TRY(db_parse_metrics(json, &parsed, err));
    const int count = outcome_metric_count(&parsed);
    a->metrics = malloc(bytes_for_metrics(count));
    if (!a->metrics)
        return fail_no_memory(err);
    a->metrics->objective = objective_value(asked, &parsed, &value) ? *asked : (objective){0};
    a->metrics->count = count;
    memcpy(a->metrics->items, parsed.metrics, (size_t)count * sizeof(metric));
    return TUNE_OK;
}

tune_status answer_create(catalog *c, const device *device, const size *size,
                          const chosen_config *choice, tune_answer **out, tune_error *err)
{
    *out = NULL;
    served_config *served;
    TRY(served_config_get(c, device, size, choice, &served, err));
    plan_change changes[PLAN_WORDS];
    const int change_count = find_changes(&served->first_plan, &choice->plan, changes);
    const int step_count = spec_is_bare(c->spec) ? 0 : choice->plan.step_count;
    tune_answer *a = calloc(1, bytes_for(step_count, change_count));
    if (!a) {
        served_config_release(served);
        return fail_no_memory(err);
    }
    atomic_init(&a->users, 1);
    a->size = *size;
    a->served = served;
    copy_evidence(a, choice);
    a->launch_key = launch_key_of(served->unit, &choice->plan);
    a->step_count = step_count;
    for (int s = 0; s < step_count; s++)
        a->steps[s] = public_step(served, &choice->plan.steps[s]);
    a->change_count = change_count;
    memcpy(&a->steps[step_count], changes, (size_t)change_count * sizeof *changes);
    const tune_status status =
        choice->metrics ? copy_metrics(a, choice->metrics, &c->objective, err) : TUNE_OK;
    a->lacks_objective = strcmp(tune_answer_objective(a), objective_name(&c->objective)) != 0;
    if (status == TUNE_OK)
        *out = a;
    else
        tune_answer_release(a);
    return status;
}

void tune_answer_release(const tune_answer *answer)
{
    tune_answer *a = (tune_answer *)answer;
    if (!a || atomic_fetch_sub_explicit(&a->users, 1, memory_order_acq_rel) > 1)
        return;
    served_config_release(a->served);
    free(a->metrics);
    free(a);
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

double tune_answer_expected_loss(const tune_answer *answer)
{
    return answer->expected_loss;
}

const char *tune_answer_variant(const tune_answer *answer)
{
    return answer->served->variant;
}

const char *tune_answer_tunable(const tune_answer *answer, int index)
{
    return index >= 0 && index < answer->served->tunable_count
               ? answer->served->tunables[index].name
               : NULL;
}

static tune_status find_tunable(const tune_answer *a, const char *name, const void *out,
                                const named_value **found, tune_error *err)
{
    if (!name || !out)
        return fail(err, TUNE_BAD_INPUT, "the name and the place for the value must not be NULL");
    for (int i = 0; i < a->served->tunable_count; i++)
        if (strcmp(a->served->tunables[i].name, name) == 0) {
            *found = &a->served->tunables[i];
            return TUNE_OK;
        }
    return fail(err, TUNE_NOT_FOUND, "%s has no tunable '%.80s' in %s", a->served->label, name,
                a->served->json);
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
    return answer->served->json;
}

const char *tune_answer_macros(const tune_answer *answer)
{
    return answer->served->macros;
}

const char *tune_answer_flag(const tune_answer *answer, int index)
{
    return index >= 0 ? buffer_item(&answer->served->flags, index) : NULL;
}

int tune_answer_step_count(const tune_answer *answer)
{
    return answer->step_count;
}

const tune_step *tune_answer_step(const tune_answer *answer, int index)
{
    return index >= 0 && index < answer->step_count ? &answer->steps[index] : NULL;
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
    return answer->served->tuned_device;
}

const char *tune_answer_origin(const tune_answer *answer)
{
    return answer->origin;
}

const char *tune_answer_objective(const tune_answer *answer)
{
    return answer->metrics ? objective_name(&answer->metrics->objective) : "time";
}

const char *tune_answer_metric(const tune_answer *answer, int index, double *value)
{
    if (!answer->metrics || index < 0 || index >= answer->metrics->count)
        return NULL;
    if (value)
        *value = answer->metrics->items[index].value;
    return answer->metrics->items[index].name;
}
