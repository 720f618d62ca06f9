/* spec_unit.c - what to compile for one configuration. */
#include "lua/spec/spec_parts.h"

#include <string.h>

/* Pops the macro's value. nil leaves it undefined. */
static void take_define(lua_State *L, const spec *s, const char *name, buffer *out)
{
    if (!lua_isnil(L, -1)) {
        buffer_add_text(out, "#undef "); /* a variant's value replaces the spec's */
        buffer_add_text(out, name);
        buffer_add_text(out, "\n");
        value_write_define(name, value_at(L, s, -1, name), out);
    }
    lua_pop(L, 1);
}

static void write_defines(lua_State *L, const question *q, buffer *out)
{
    const spec *s = q->spec;
    const int v = q->at.config->variant;
    const recipe *r = recipe_of(s, v);
    const int base = lua_gettop(L), table = base + 1, names = base + 2;
    for (size_t d = 0; d < ITEM_COUNT(spec_define, &r->defines); d++, lua_settop(L, base)) {
        const spec_define *define = &ITEMS(spec_define, &r->defines)[d];
        const int type = field_push(L, q, &define->field);
        if (define->macro)
            take_define(L, s, define->macro, out);
        else if (type != LUA_TNIL)
            for (int i = 1, count = table_push_names(L, s, table, "defines"); i <= count; i++) {
                const char *name = list_text(L, s, names, i, "defines");
                /* Loading cannot check this: a function's macros are known only once it runs. */
                if (v >= 0 && variant_find_tunable(&s->info.layout.variants[v], name) >= 0)
                    field_fail(L, q, &define->field, "'%s' is a tunable too", name);
                lua_getfield(L, table, name);
                take_define(L, s, name, out);
            }
    }
}

static void write_macros(lua_State *L, const question *q, buffer *out)
{
    const spec_info *info = &q->spec->info;
    const config *c = q->at.config;
    for (int i = 0; c->variant >= 0 && i < info->layout.variants[c->variant].count; i++)
        if (!(info->runtime[c->variant] >> i & 1))
            value_write_define(info->layout.variants[c->variant].tunables[i].name, c->values[i],
                               out);
    write_defines(L, q, out);
}

/* A reference in the same file as a tuned kernel compiles only if that kernel's macros are set. */
static void write_macros_of_same_file(lua_State *L, const question *q, buffer *out)
{
    spec *s = q->spec;
    for (int v = 0; v < s->info.layout.count; v++) {
        if (s->recipes[v].sources->hash != recipe_sources(s, q->at.config)->hash)
            continue;
        config c;
        if (!default_at(L, q, &c) || c.variant != v)
            c = first_config(s, v);
        write_macros(L, &(question){s, {q->at.size, q->at.device, &c}, NULL}, out);
        return;
    }
}

/* A header that NVRTC finds by itself is not stored. That suits a library installed at a fixed
 * place, but not the user's own folders. */
static void write_flags(lua_State *L, const question *q, const field *flags, buffer *out)
{
    field_add_texts(L, q, flags, out);
    FOR_EACH_ITEM (flag, out) {
        const size_t prefix = strncmp(flag, "-I", 2) == 0                ? 2
                              : strncmp(flag, "--include-path", 14) == 0 ? 14
                                                                         : 0;
        if (prefix && flag[prefix + strspn(flag + prefix, "= ")] != '/')
            field_fail(L, q, flags, "'%s': name the folder in the field include instead", flag);
    }
}

static void ask_unit(lua_State *L, const question *q)
{
    const recipe *r = recipe_of(q->spec, q->at.config->variant);
    unit *u = q->out;
    u->sources = recipe_sources(q->spec, q->at.config);
    for (uint64_t left = r->symbols; left; left &= left - 1)
        buffer_add_item(&u->symbols, r->args[__builtin_ctzll(left)].symbol);
    for (const spec_arg *arg = r->args; arg < r->args + r->arg_count; arg++)
        u->wants_types |= arg->group || arg->pointers.ref || arg->texture.ref;
    if (q->at.config->variant < 0)
        write_macros_of_same_file(L, q, &u->macros);
    write_macros(L, q, &u->macros);
    for (size_t i = 0; i < COUNT(r->flags); i++)
        write_flags(L, q, &r->flags[i], &u->flags);
    for (int s = 0; s < r->step_count; s++, lua_pop(L, 1)) {
        if (field_push(L, q, &r->steps[s].entry) != LUA_TSTRING)
            field_fail(L, q, &r->steps[s].entry, "expected a kernel's name, not %s",
                       luaL_typename(L, -1));
        buffer_add_item(&u->entries, lua_tostring(L, -1));
    }
}

tune_status spec_unit(spec *spec, setting at, unit *out, tune_error *err)
{
    *out = (unit){0};
    if (!recipe_sources(spec, at.config)->items.length)
        TRY(spec_ask(spec, recipe_gather_sources, at, NULL, err));
    TRY(spec_ask(spec, ask_unit, at, out, err));
    TRY(buffer_status(&out->macros, err));
    TRY(buffer_status(&out->flags, err));
    TRY(buffer_status(&out->symbols, err));
    TRY(buffer_status(&out->entries, err));
    return libraries_find(spec, out, err);
}

bool spec_unit_needs_size(const spec *spec, int variant)
{
    const recipe *r = recipe_of(spec, variant);
    bool needs =
        field_needs(&r->flags[0], FROM_DIMENSION) || field_needs(&r->flags[1], FROM_DIMENSION);
    for (size_t d = 0; d < ITEM_COUNT(spec_define, &r->defines); d++)
        needs |= field_needs(&ITEMS(spec_define, &r->defines)[d].field, FROM_DIMENSION);
    for (int s = 0; s < r->step_count; s++)
        needs |= field_needs(&r->steps[s].entry, FROM_DIMENSION);
    return needs;
}

tune_status spec_code_hash(spec *spec, setting at, const problem *problem, uint64_t *out,
                           tune_error *err)
{
    launch_plan plan;
    TRY(spec_launch(spec, at, &plan, err));
    SCOPED(unit) u = {0};
    TRY(spec_unit(spec, at, &u, err));
    *out = launch_plan_hash(unit_full_hash(problem->hash, &u), &plan);
    return TUNE_OK;
}
