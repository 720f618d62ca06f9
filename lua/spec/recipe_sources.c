/* recipe_sources.c - a recipe's source files. Where `source` or `include` depends on tunables,
 * every choice is gathered at load, so that the bundle, and with it a database, is complete.
 * A spec that is loaded only for its launches has its bundle already, and gathers what it needs. */
#include "lua/spec/spec_parts.h"

#include "compile/sources.h"

#include <string.h>

enum { MAX_SOURCE_CHOICES = 8192 };

/* Blank lines go first, so that the compiler's line numbers are the script's. */
static tune_status gather_inline(lua_State *L, spec *s, const char *text, sources *out,
                                 tune_error *err)
{
    bundle_file script;
    TRY(bundle_get(s->files, "", bundle_script(s->files), &script, err));
    const char *start = strstr(script.text, text);
    luaL_Buffer padded;
    luaL_buffinit(L, &padded);
    for (const char *c = script.text; start && c < start; c++)
        if (*c == '\n')
            luaL_addchar(&padded, '\n');
    luaL_addstring(&padded, text);
    luaL_pushresult(&padded);
    return sources_gather_text(s->files, start ? script.path : "inline source", lua_tostring(L, -1),
                               &s->scratch, out, err);
}

static void gather(lua_State *L, const question *q, const field *source, sources *out)
{
    spec *s = q->spec;
    const recipe *r = recipe_of(s, q->at.config->variant);
    const int base = lua_gettop(L);
    if (field_push(L, q, source) != LUA_TSTRING)
        spec_fail(L, s, "source", "expected the name of a .cu file, or its text, not %s",
                  luaL_typename(L, -1));
    const char *given = lua_tostring(L, -1);
    buffer_truncate(&s->scratch, 0);
    for (size_t i = 0; i < COUNT(r->includes); i++)
        field_add_texts(L, q, &r->includes[i], &s->scratch);
    sandbox_check(L, buffer_status(&s->scratch, sandbox_error(L)));
    const bool is_text = source_is_text(given);
    if ((is_text
             ? gather_inline(L, s, given, out, sandbox_error(L))
             : sources_gather(s->files, given, &s->scratch, out, sandbox_error(L))) != TUNE_OK) {
        sources_free(out);
        spec_fail(L, s, "source", "%s", sandbox_error(L)->message);
    }
    lua_settop(L, base);
}

source_set *recipe_add_sources(lua_State *L, spec *s, int table, scope scope, recipe *r)
{
    source_set *set = &r->sets[r->set_count++];
    set->field = field_read(L, s, table, "source", scope);
    set->tunables = set->field.tunables | r->includes[0].tunables | r->includes[1].tunables;
    r->source_tunables |= set->tunables;
    const uint64_t count = subset_count(scope.variant, set->tunables);
    if (count > MAX_SOURCE_CHOICES)
        spec_fail(L, s, "include", "the sources can depend on at most %d combinations of values",
                  MAX_SOURCE_CHOICES);
    set->choices = spec_allocate(L, s, count, sizeof *set->choices);
    set->count = count;
    config c = {.variant = r->variant};
    for (uint64_t i = 0; i < count && !s->launches_only; i++) {
        subset_set(scope.variant, set->tunables, i, &c);
        gather(L, &(question){.spec = s, .at.config = &c}, &set->field, &set->choices[i]);
    }
    return set;
}

const sources *recipe_sources(lua_State *L, const question *q, const source_set *set)
{
    const config *c = q->at.config;
    sources *out = set->choices;
    if (set->tunables)
        out += subset_number(&q->spec->info.layout.variants[c->variant], set->tunables, c);
    if (!out->items.length)
        gather(L, q, &set->field, out);
    return out;
}
