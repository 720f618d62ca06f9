/* globals.c - a tunable or a dimension that is read as a global variable. Lua would give nil, which
 * fails far from the cause, or just picks the wrong branch. */
#include "lua/spec/spec_parts.h"

#include "base/text.h"
#include "lua/sandbox/advice.h"

#include <string.h>

/* The registry key of the unset globals that were read before the spec's names were known: a list
 * of names, and for each name its "file:line". */
#define EARLY_READS "tune.early_reads"

/* "a tunable", "a dimension" and so on; NULL if no function could ask for it. */
static const char *kind_of(const spec *s, const char *name)
{
    if (is_any_tunable(s, name))
        return "a tunable";
    if (text_index(name, s->info.dimensions, (size_t)s->info.rank) >= 0)
        return "a dimension";
    if (text_index(name, s->option_names, (size_t)s->option_count) >= 0)
        return "an option";
    if (spec_find_argument(s, name) >= 0)
        return "an argument";
    return strcmp(name, "device") == 0 ? "the GPU" : NULL;
}

static int read_unset(lua_State *L)
{
    spec *s = lua_touserdata(L, lua_upvalueindex(1));
    if (lua_type(L, 2) != LUA_TSTRING)
        return 0;
    const char *name = lua_tostring(L, 2), *advice = advice_for_unset_global(name);
    if (advice && !*s->foreign_name) {
        luaL_where(L, 1);
        text_copy(s->foreign_name, sizeof s->foreign_name,
                  lua_pushfstring(L, "%sLua has no %s and reads it as nil: %s", lua_tostring(L, -1),
                                  name, advice));
    }
    if (lua_getfield(L, LUA_REGISTRYINDEX, EARLY_READS) == LUA_TNIL) {
        const char *kind = kind_of(s, name);
        if (!kind && strcmp(name, "i") == 0)
            kind = "the index in a fill";
        return kind ? luaL_error(L, "'%s' is %s, not a global: add %s to the function's parameters",
                                 name, kind, name)
                    : 0;
    }
    const int reads = lua_gettop(L);
    if (lua_getfield(L, reads, name) == LUA_TNIL) {
        luaL_where(L, 1);
        lua_setfield(L, reads, name);
        lua_pushvalue(L, 2);
        lua_rawseti(L, reads, (lua_Integer)lua_rawlen(L, reads) + 1);
    }
    return 0;
}

void globals_watch(lua_State *L, spec *s)
{
    if (bundle_is_stored(s->files)) /* it may predate this check, and must still load */
        return;
    lua_newtable(L);
    lua_setfield(L, LUA_REGISTRYINDEX, EARLY_READS);
    lua_pushglobaltable(L);
    lua_newtable(L);
    lua_pushlightuserdata(L, s);
    lua_pushcclosure(L, read_unset, 1);
    lua_setfield(L, -2, "__index");
    lua_setmetatable(L, -2);
    lua_pop(L, 1);
}

void globals_check(lua_State *L, const spec *s)
{
    const int base = lua_gettop(L), globals = base + 1, reads = base + 2;
    lua_pushglobaltable(L);
    const bool is_watched = lua_getfield(L, LUA_REGISTRYINDEX, EARLY_READS) != LUA_TNIL;
    for (int i = 1; is_watched && lua_rawgeti(L, reads, i) != LUA_TNIL; i++, lua_settop(L, reads)) {
        const char *name = lua_tostring(L, -1), *kind = kind_of(s, name);
        /* After `N = N or 4`, it is the script's own. */
        if (!kind || lua_rawget(L, globals) != LUA_TNIL)
            continue;
        lua_getfield(L, reads, name);
        sandbox_fail(L, TUNE_BAD_INPUT,
                     "%s'%s' is %s, which has a value only in a function that names it: write "
                     "function(%s) return ... end",
                     lua_tostring(L, -1), name, kind, name);
    }
    lua_pushnil(L);
    lua_setfield(L, LUA_REGISTRYINDEX, EARLY_READS);
    lua_settop(L, base);
}

tune_status globals_explain(tune_status status, tune_error *err)
{
    static const char words[] = "arithmetic on a nil value (global '";
    const char *found = status == TUNE_BAD_INPUT && err ? strstr(err->message, words) : NULL;
    if (!found)
        return status;
    const char *name = found + strlen(words);
    return fail(err, status,
                "%s; a tunable or a dimension has a value only in a function that names it: write "
                "function(%.*s) return ... end",
                err->message, (int)strcspn(name, "'"), name);
}
