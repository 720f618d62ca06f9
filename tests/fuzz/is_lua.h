/* is_lua.h - for the fuzz targets whose output must be Lua. */
#ifndef FUZZ_IS_LUA_H
#define FUZZ_IS_LUA_H

#include "fuzz.h"

#include <lauxlib.h>

static inline void require_lua(const char *text)
{
    lua_State *L = luaL_newstate();
    REQUIRE(L);
    const bool is_lua = luaL_loadstring(L, text) == LUA_OK;
    if (!is_lua)
        fprintf(stderr, "%s%s\n", text, lua_tostring(L, -1));
    REQUIRE(is_lua);
    lua_close(L);
}

#endif
