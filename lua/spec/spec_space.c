/* spec_space.c - which configurations a spec allows, and the ones that it names. */
#include "lua/spec/spec_parts.h"

#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_set.h"

#include <string.h>

typedef struct {
    const field *constraint;
    bool *holds;
} constraint_test;

static void ask_constraint(lua_State *L, const question *q)
{
    const constraint_test *test = q->out;
    *test->holds = truth_of(L, q, test->constraint);
}

tune_status constraint_holds(spec *s, setting at, const rule *r, bool *holds, tune_error *err)
{
    const condition *condition = r->data;
    return spec_ask(s, ask_constraint, at, &(constraint_test){&condition->constraint, holds}, err);
}

static bool is_searched(const spec *s, const narrowing *n, const config *c)
{
    if (!n || n->tunable == WHOLE_VARIANT)
        return false;
    const tunable *t = &s->info.layout.variants[n->variant].tunables[n->tunable];
    return narrowing_has(n, (size_t)tunable_find_value(t, c->values[n->tunable]));
}

static tune_status rule_holds(void *context, const rule *rule, const config *config, bool *holds,
                              tune_error *err)
{
    const question *q = context;
    const condition *condition = rule->data;
    *holds = is_searched(q->spec, condition->narrowing, config);
    if (!condition->place)
        return TUNE_OK;
    return constraint_holds(q->spec, (setting){q->at.size, q->at.device, config}, rule, holds, err);
}

tune_status spec_broken_constraint(spec *spec, setting at, const char **place, tune_error *err)
{
    const rule *rules = ITEMS(rule, &spec->rules);
    *place = NULL;
    for (size_t i = 0; !*place && i < ITEM_COUNT(rule, &spec->rules); i++) {
        bool holds = true;
        if (rules[i].variant == at.config->variant)
            TRY(constraint_holds(spec, at, &rules[i], &holds, err));
        *place = holds ? NULL : ((const condition *)rules[i].data)->place;
    }
    return TUNE_OK;
}

tune_status spec_allows(spec *spec, setting at, bool *allowed, tune_error *err)
{
    const char *broken;
    const tune_status status = spec_broken_constraint(spec, at, &broken, err);
    *allowed = status == TUNE_OK && !broken;
    return status;
}

tune_status space_of_rules(spec *s, setting at, const rule *rules, size_t count, space **out,
                           tune_error *err)
{
    const question context = {s, at, NULL};
    const rule_set set = {rules, count, rule_holds, &context, sizeof context};
    return space_create(&s->info.layout, &set, out, err);
}

tune_status spec_space(spec *spec, setting at, space **out, tune_error *err)
{
    return space_of_rules(spec, at, ITEMS(rule, &spec->rules), ITEM_COUNT(rule, &spec->rules), out,
                          err);
}

tune_status gather_search_rules(spec *s, tune_error *err)
{
    if (s->search_rules.length)
        return buffer_status(&s->search_rules, err);
    const size_t count = ITEM_COUNT(narrowing, &s->narrowings);
    condition *conditions = arena_array(&s->memory, count + 1, sizeof *conditions);
    if (!conditions)
        return fail_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const narrowing *n = conditions[i].narrowing = &ITEMS(narrowing, &s->narrowings)[i];
        const uint64_t tunables = n->tunable == WHOLE_VARIANT ? 0 : UINT64_C(1) << n->tunable;
        buffer_add(&s->search_rules, &(rule){n->variant, tunables, &conditions[i]}, sizeof(rule));
    }
    buffer_add(&s->search_rules, buffer_text(&s->rules), s->rules.length);
    return buffer_status(&s->search_rules, err);
}

tune_status spec_search_space(spec *spec, setting at, space **out, tune_error *err)
{
    *out = NULL;
    TRY(gather_search_rules(spec, err));
    return space_of_rules(spec, at, ITEMS(rule, &spec->search_rules),
                          ITEM_COUNT(rule, &spec->search_rules), out, err);
}

static int read_variant(lua_State *L, const spec *s, int table, const char *what, int otherwise)
{
    const layout *layout = &s->info.layout;
    const char *names[MAX_VARIANTS];
    for (int v = 0; v < layout->count; v++)
        names[v] = layout->variants[v].name;
    if (lua_getfield(L, table, "variant") == LUA_TNIL)
        return otherwise;
    return choose_name(L, s, what, "variant", luaL_tolstring(L, -1, NULL), names,
                       layout->variants[0].name ? (size_t)layout->count : 0);
}

/* Reads the table on top of the stack. What it leaves out comes from `base`, if that is of the
 * same variant, or else is the first value. */
static void read_config(lua_State *L, const spec *s, const char *what, const config *base,
                        config *out)
{
    const int table = lua_gettop(L), keys = table + 1;
    const int key_count = table_push_names(L, s, table, what);
    out->variant = read_variant(L, s, table, what, base ? base->variant : 0);
    const variant *variant = &s->info.layout.variants[out->variant];
    const char *names[MAX_TUNABLES];
    for (int i = 0; i < variant->count; i++) {
        names[i] = variant->tunables[i].name;
        out->values[i] = base && base->variant == out->variant ? base->values[i]
                                                               : variant->tunables[i].values[0];
    }
    for (int k = 1; k <= key_count; k++, lua_settop(L, keys)) {
        const char *key = list_text(L, s, keys, k, what);
        if (strcmp(key, "variant") == 0)
            continue;
        const int i = choose_name(L, s, what, "tunable", key, names, (size_t)variant->count);
        lua_getfield(L, table, key);
        const int at = tunable_find_value(&variant->tunables[i], value_at(L, s, -1, what));
        if (at < 0)
            spec_fail(L, s, what, "%s is not one of the values of %s", luaL_tolstring(L, -1, NULL),
                      key);
        out->values[i] = variant->tunables[i].values[at];
    }
    lua_settop(L, table);
}

bool default_at(lua_State *L, const question *q, config *out)
{
    const bool found = field_push(L, q, &q->spec->default_config) != LUA_TNIL;
    if (found)
        read_config(L, q->spec, "default", NULL, out);
    lua_pop(L, 1);
    return found;
}

bool needs_problem(const field *f)
{
    return field_needs(f, FROM_DIMENSION) || field_needs(f, FROM_DEVICE);
}

void default_check(lua_State *L, spec *s)
{
    config c;
    const question q = {.spec = s, .at.config = &c};
    if (needs_problem(&s->default_config) || !default_at(L, &q, &c))
        return;
    /* A stored spec may predate this check, and must still load. */
    for (size_t i = 0; !bundle_is_stored(s->files) && i < ITEM_COUNT(rule, &s->rules); i++) {
        const rule *r = &ITEMS(rule, &s->rules)[i];
        const condition *condition = r->data;
        if (r->variant == c.variant && !needs_problem(&condition->constraint) &&
            !truth_of(L, &q, &condition->constraint))
            spec_fail(L, s, "default", "it breaks the constraint at %s, at every size",
                      condition->place);
    }
}

typedef struct {
    config *configs;
    int count;
} named_configs;

static void ask_default(lua_State *L, const question *q)
{
    named_configs *named = q->out;
    named->count = default_at(L, q, named->configs);
}

tune_status spec_default(spec *spec, setting at, config *out, bool *found, tune_error *err)
{
    named_configs named = {out, 0};
    const tune_status status = spec_ask(spec, ask_default, at, &named, err);
    *found = named.count > 0;
    return status;
}

static void ask_compared(lua_State *L, const question *q)
{
    named_configs *named = q->out;
    config base;
    const bool has_base = default_at(L, q, &base);
    if (field_push(L, q, &q->spec->compare) == LUA_TNIL)
        return;
    const int count = list_length(L, q->spec, -1, "compare", MAX_COMPARED);
    for (; named->count < count; named->count++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, named->count + 1);
        read_config(L, q->spec, "compare", has_base ? &base : NULL, &named->configs[named->count]);
    }
}

tune_status spec_compared(spec *spec, setting at, config out[MAX_COMPARED], int *count,
                          tune_error *err)
{
    named_configs named = {out, 0};
    const tune_status status = spec_ask(spec, ask_compared, at, &named, err);
    *count = named.count;
    return status;
}
