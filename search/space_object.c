/* space_object.c - a strategy's `space`. To Lua, a configuration is a plain table of values. */
#include "search/search_parts.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

void push_config(lua_State *L, const search *s, point point)
{
    if (point == NO_POINT) {
        lua_pushnil(L);
        return;
    }
    config c;
    point_to_config(space_layout(s->space), point, &c);
    const variant *variant = &space_layout(s->space)->variants[c.variant];
    lua_createtable(L, 0, variant->count + 1);
    lua_pushstring(L, variant->name);
    lua_setfield(L, -2, "variant");
    for (int i = 0; i < variant->count; i++) {
        sandbox_push_value(L, c.values[i]);
        lua_setfield(L, -2, variant->tunables[i].name);
    }
}

/* Pushes the variants' names as one text, and returns it. */
static const char *push_variant_names(lua_State *L, const layout *layout)
{
    luaL_Buffer names;
    luaL_buffinit(L, &names);
    for (int v = 0; v < layout->count; v++) {
        luaL_addstring(&names, v ? ", " : "");
        luaL_addstring(&names, layout->variants[v].name ? layout->variants[v].name : "none");
    }
    luaL_pushresult(&names);
    return lua_tostring(L, -1);
}

/* The variant named at `index`; nil names the only one. */
static int check_variant(lua_State *L, const search *s, int index)
{
    const layout *layout = space_layout(s->space);
    if (lua_isnoneornil(L, index) && layout->count == 1)
        return 0;
    if (lua_isnoneornil(L, index))
        luaL_error(L, "name a variant: the kernel has %s", push_variant_names(L, layout));
    const int v = lua_type(L, index) == LUA_TSTRING
                      ? layout_find_variant(layout, lua_tostring(L, index))
                      : -1;
    if (v < 0) {
        const char *given = luaL_tolstring(L, index, NULL);
        luaL_error(L, "%s is not the name of a variant: the kernel has %s", given,
                   push_variant_names(L, layout));
    }
    return v;
}

int optional_variant(lua_State *L, const search *s, int index)
{
    return lua_isnoneornil(L, index) ? ANY_VARIANT : check_variant(L, s, index);
}

/* Another variant's keys are allowed, so that a strategy can change `variant` in a copy. */
static bool is_known_key(const layout *layout, const variant *own, const char *key)
{
    bool known = variant_find_tunable(own, key) >= 0 || strcmp(key, "variant") == 0;
    for (int v = 0; !known && v < layout->count; v++)
        known = variant_find_tunable(&layout->variants[v], key) >= 0;
    return known;
}

static void fail_for_key(lua_State *L, const variant *own, const char *key)
{
    const char *names[MAX_TUNABLES];
    for (int i = 0; i < own->count; i++)
        names[i] = own->tunables[i].name;
    const char *meant = text_nearest(key, names, (size_t)own->count);
    luaL_error(L, "the configuration has the key '%s', which is not a tunable%s", key,
               meant ? lua_pushfstring(L, "; did you mean '%s'?", meant) : "");
}

/* A misspelt key would change nothing, and the strategy would try one configuration for ever. */
static void check_keys(lua_State *L, const layout *layout, const variant *own, int index)
{
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        if (lua_type(L, -2) != LUA_TSTRING || !is_known_key(layout, own, lua_tostring(L, -2)))
            fail_for_key(L, own, luaL_tolstring(L, -2, NULL));
}

point check_config(lua_State *L, const search *s, int index)
{
    index = lua_absindex(L, index);
    if (!lua_istable(L, index))
        luaL_error(L, "expected a configuration, not %s", luaL_typename(L, index));
    lua_getfield(L, index, "variant");
    choice c = {.variant = check_variant(L, s, -1)};
    lua_pop(L, 1);
    const variant *variant = &space_layout(s->space)->variants[c.variant];
    check_keys(L, space_layout(s->space), variant, index);
    for (int i = 0; i < variant->count; i++, lua_pop(L, 1)) {
        const tunable *t = &variant->tunables[i];
        value v;
        lua_getfield(L, index, t->name);
        const int at = sandbox_to_value(L, -1, &v) ? tunable_find_value(t, v) : -1;
        if (at < 0)
            luaL_error(L, "%s is not one of the values of %s", luaL_tolstring(L, -1, NULL),
                       t->name);
        c.at[i] = (uint16_t)at;
    }
    return point_of_choice(space_layout(s->space), &c);
}

bool is_in_space(lua_State *L, const search *s, point point)
{
    bool contains = false;
    sandbox_check(L, space_contains(s->space, point, &contains, sandbox_error(L)));
    return contains;
}

static int count(lua_State *L)
{
    const search *s = search_of(L);
    const int variant = optional_variant(L, s, 2);
    if (variant != ANY_VARIANT)
        lua_pushinteger(L, (lua_Integer)space_variant_size(s->space, variant));
    else if (s->space_count == SPACE_UNLISTED)
        lua_pushnumber(L, HUGE_VAL);
    else
        lua_pushinteger(L, (lua_Integer)s->space_count);
    return 1;
}

static int next_config(lua_State *L)
{
    point at = (point)lua_tointeger(L, lua_upvalueindex(2));
    sandbox_check(L, space_next(search_of(L)->space, &at, sandbox_error(L)));
    lua_pushinteger(L, (lua_Integer)at);
    lua_replace(L, lua_upvalueindex(2));
    push_config(L, search_of(L), at);
    return 1;
}

static int each(lua_State *L)
{
    lua_pushlightuserdata(L, search_of(L));
    lua_pushinteger(L, (lua_Integer)NO_POINT);
    lua_pushcclosure(L, next_config, 2);
    return 1;
}

static int draw(lua_State *L)
{
    search *s = search_of(L);
    point drawn = NO_POINT;
    sandbox_check(L, search_draw(s, optional_variant(L, s, 2), &drawn, sandbox_error(L)));
    push_config(L, s, drawn);
    return 1;
}

static int neighbours(lua_State *L)
{
    search *s = search_of(L);
    const point centre = check_config(L, s, 2);
    buffer_truncate(&s->scratch, 0);
    sandbox_check(L, space_neighbours(s->space, centre, &s->scratch, sandbox_error(L)));
    lua_newtable(L);
    for (size_t i = 0; i < ITEM_COUNT(point, &s->scratch); i++) {
        push_config(L, s, ITEMS(point, &s->scratch)[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int contains(lua_State *L)
{
    lua_pushboolean(L, is_in_space(L, search_of(L), check_config(L, search_of(L), 2)));
    return 1;
}

static int id(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)check_config(L, search_of(L), 2));
    return 1;
}

static int variants(lua_State *L)
{
    const layout *layout = space_layout(search_of(L)->space);
    lua_newtable(L);
    for (int v = 0; v < layout->count; v++) {
        lua_pushstring(L, layout->variants[v].name);
        lua_rawseti(L, -2, v + 1);
    }
    return 1;
}

static int tunables(lua_State *L)
{
    const search *s = search_of(L);
    const variant *variant = &space_layout(s->space)->variants[check_variant(L, s, 2)];
    lua_newtable(L);
    for (int i = 0; i < variant->count; i++) {
        lua_newtable(L);
        lua_pushstring(L, variant->tunables[i].name);
        lua_setfield(L, -2, "name");
        lua_newtable(L);
        for (size_t k = 0; k < variant->tunables[i].count; k++) {
            sandbox_push_value(L, variant->tunables[i].values[k]);
            lua_rawseti(L, -2, (lua_Integer)k + 1);
        }
        lua_setfield(L, -2, "values");
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

void push_space_object(lua_State *L, search *s)
{
    static const luaL_Reg methods[] = {
        {"count", count},           {"each", each},         {"random", draw},
        {"neighbours", neighbours}, {"contains", contains}, {"id", id},
        {"variants", variants},     {"tunables", tunables}, {NULL, NULL},
    };
    push_methods(L, s, methods);
}
