/* device_table.c - the `device` that a spec's functions can ask for. Making the table costs more
 * than most functions that take it, and one lookup calls dozens. So the last one is kept, and is
 * read-only so that no call can change what the next one sees. */
#include "lua/spec/spec_parts.h"

/* Its address is the registry key of a copy of the last device. The table is its user value. */
static const char last_key;

static void set_integer(lua_State *L, const char *key, int64_t number)
{
    lua_pushinteger(L, number);
    lua_setfield(L, -2, key);
}

static void push_facts(lua_State *L, const device *d)
{
    lua_createtable(L, 0, 9);
    lua_pushstring(L, d->name);
    lua_setfield(L, -2, "name");
    lua_pushstring(L, arch_format(d->arch).text);
    lua_setfield(L, -2, "arch");
    set_integer(L, "cc", d->arch);
    set_integer(L, "sms", device_sms(d));
    set_integer(L, "max_threads", DEVICE_MAX_THREADS);
    set_integer(L, "max_registers", DEVICE_REGISTERS);
    set_integer(L, "max_shared", d->max_shared);
    set_integer(L, "l2_bytes", d->l2_bytes);
    set_integer(L, "memory_bytes", d->memory_bytes);
}

static int refuse_change(lua_State *L)
{
    return luaL_error(L, "device cannot be changed");
}

static int next_fact(lua_State *L)
{
    lua_settop(L, 2);
    return lua_next(L, lua_upvalueindex(1)) ? 2 : 0;
}

static int start_pairs(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushcclosure(L, next_fact, 1);
    return 1;
}

static void push_read_only(lua_State *L, const device *d)
{
    lua_newtable(L);
    lua_createtable(L, 0, 4);
    push_facts(L, d);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "__index");
    lua_pushcclosure(L, start_pairs, 1);
    lua_setfield(L, -2, "__pairs");
    lua_pushcfunction(L, refuse_change);
    lua_setfield(L, -2, "__newindex");
    lua_pushboolean(L, false);
    lua_setfield(L, -2, "__metatable");
    lua_setmetatable(L, -2);
}

void device_table_push(lua_State *L, const device *d)
{
    luaL_checkstack(L, 5, NULL);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &last_key);
    const device *last = lua_touserdata(L, -1);
    if (!last || !device_has_same_facts(last, d)) {
        lua_pop(L, 1);
        *(device *)lua_newuserdatauv(L, sizeof *d, 1) = *d;
        push_read_only(L, d);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, LUA_REGISTRYINDEX, &last_key);
    }
    lua_getiuservalue(L, -1, 1);
    lua_remove(L, -2);
}
