#include "model/selector.h"

#include "base/wire.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

_Static_assert((int)MAX_RANK == (int)TUNE_RULE1_RANK, "the rule must take any size");

void selector_free(selector *s)
{
    buffer_free(&s->members);
    buffer_free(&s->shapes);
    buffer_free(&s->trees);
}

tune_rule1_query selector_query(const size *size, const device *device)
{
    tune_rule1_query q = {.rank = size->rank, .sms = device_sms(device)};
    for (int i = 0; i < size->rank; i++)
        q.extent[i] = size->extent[i];
    return q;
}

void selector_score(const buffer *trees, const buffer *shapes, const size *size,
                    const device *device, int *scores)
{
    const tune_rule1_query q = selector_query(size, device);
    tune_rule1_score(&q, ITEMS(selector_tree, trees), (int)ITEM_COUNT(selector_tree, trees),
                     ITEMS(member_shape, shapes), (int)ITEM_COUNT(member_shape, shapes), scores);
}

void selector_rank(const selector *s, const size *size, const device *device,
                   int order[MAX_MEMBERS])
{
    int scores[MAX_MEMBERS] = {0};
    selector_score(&s->trees, &s->shapes, size, device, scores);
    for (int i = 0; i < selector_member_count(s); i++) {
        int at = i;
        for (; at > 0 && scores[order[at - 1]] > scores[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

/* Grows with size_distance, and needs no logarithm. */
static double ratio_between(const size *a, const size *b)
{
    double larger = 1, smaller = 1;
    for (int i = 0; i < a->rank; i++) {
        larger *= (double)(a->extent[i] > b->extent[i] ? a->extent[i] : b->extent[i]);
        smaller *= (double)(a->extent[i] > b->extent[i] ? b->extent[i] : a->extent[i]);
    }
    return larger / smaller;
}

const timed_size *member_nearest_time(const selector_member *m, const size *size)
{
    const timed_size *nearest = m->times;
    for (const timed_size *t = m->times + 1; t < m->times + m->time_count; t++)
        if (ratio_between(&t->size, size) < ratio_between(&nearest->size, size))
            nearest = t;
    return nearest;
}

/* None of the structs that are stored whole has padding, and every host of CUDA is little-endian.
 */
static void pack_member(const selector_member *m, const member_shape *shape, buffer *out)
{
    buffer_add(out, shape, sizeof *shape);
    buffer_add(out, &m->needs, sizeof m->needs);
    buffer_add(out, &m->time_count, sizeof m->time_count);
    for (const timed_size *t = m->times; t < m->times + m->time_count; t++) {
        buffer_add(out, t->size.extent, (size_t)t->size.rank * sizeof *t->size.extent);
        buffer_add(out, &t->time_us, sizeof t->time_us);
    }
}

void selector_pack(const selector *s, const layout *layout, buffer *portfolio, buffer *model)
{
    for (int i = 0; i < selector_member_count(s); i++) {
        buffer_add_text(portfolio, i == 0 ? "[" : ",");
        point_write_json(layout, selector_member_at(s, i)->point, portfolio);
        pack_member(selector_member_at(s, i), &ITEMS(member_shape, &s->shapes)[i], model);
    }
    buffer_add_text(portfolio, "]");
    buffer_add(model, s->trees.data, s->trees.length);
}

static bool is_sound_shape(const member_shape *shape)
{
    bool is_sound = shape->blocks >= 1 && isfinite(shape->blocks) && shape->threads >= 1 &&
                    isfinite(shape->threads);
    for (int i = 0; i < MAX_RANK; i++)
        is_sound &= shape->tile[i] >= 0 && shape->tile[i] <= MAX_EXTENT;
    for (int i = 0; i < TUNE_RULE1_TRAITS; i++)
        is_sound &= isfinite(shape->traits[i]) != 0;
    return is_sound;
}

static bool unpack_member(wire_reader *r, int rank, selector_member *m, member_shape *shape)
{
    const size_domain any_size = domain_of_all(rank);
    wire_get(r, shape, sizeof *shape);
    wire_get(r, &m->needs, sizeof m->needs);
    wire_get(r, &m->time_count, sizeof m->time_count);
    bool is_sound = is_sound_shape(shape) && m->time_count >= 1 &&
                    m->time_count <= MAX_MEMBER_TIMES && m->needs.registers >= 0 &&
                    m->needs.static_shared >= 0;
    for (timed_size *t = m->times; is_sound && t < m->times + m->time_count; t++) {
        t->size.rank = rank;
        wire_get(r, t->size.extent, (size_t)rank * sizeof *t->size.extent);
        wire_get(r, &t->time_us, sizeof t->time_us);
        is_sound = domain_contains(&any_size, &t->size) && t->time_us > 0 && t->time_us < 1e30;
    }
    return is_sound;
}

static bool are_sound_trees(const buffer *trees)
{
    bool is_sound =
        trees->length % sizeof(selector_tree) == 0 && ITEM_COUNT(selector_tree, trees) <= MAX_TREES;
    for (size_t i = 0; is_sound && i < ITEM_COUNT(selector_tree, trees); i++)
        for (int level = 0; level < TUNE_RULE1_DEPTH; level++) {
            const selector_tree *tree = &ITEMS(selector_tree, trees)[i];
            is_sound &= tree->feature[level] >= 0 && tree->feature[level] < TUNE_RULE1_FEATURES &&
                        isfinite(tree->threshold[level]);
        }
    return is_sound;
}

static tune_status unpack_members(selector *s, const layout *layout, const json_t *list,
                                  wire_reader *r, tune_error *err)
{
    if (json_array_size(list) < 1 || json_array_size(list) > MAX_MEMBERS)
        return fail(err, TUNE_BAD_INPUT, "a selector's portfolio is not a list of configurations");
    for (size_t i = 0; i < json_array_size(list); i++) {
        selector_member *m = buffer_extend(&s->members, sizeof *m);
        member_shape *shape = buffer_extend(&s->shapes, sizeof *shape);
        char *config = json_dumps(json_array_get(list, i), JSON_COMPACT | JSON_ENCODE_ANY);
        if (m && config)
            m->point = point_of_json(layout, config);
        free(config);
        if (!m || !shape || !config)
            return fail_no_memory(err);
        if (!unpack_member(r, s->range.least.rank, m, shape))
            return fail(err, TUNE_BAD_INPUT, "a selector's member makes no sense");
    }
    return TUNE_OK;
}

tune_status selector_unpack(selector *s, const layout *layout, const char *portfolio,
                            const void *model, size_t length, tune_error *err)
{
    wire_reader r = {.at = model, .left = length};
    json_t *list = json_loads(portfolio, 0, NULL);
    const tune_status status = unpack_members(s, layout, list, &r, err);
    json_decref(list);
    TRY(status);
    buffer_add(&s->trees, r.at, r.left);
    TRY(buffer_status(&s->trees, err));
    return are_sound_trees(&s->trees)
               ? TUNE_OK
               : fail(err, TUNE_BAD_INPUT, "a selector's trees make no sense");
}
