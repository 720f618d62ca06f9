/* bounds.h - the sandbox's clock is not read inside a library call, so the calls that could run for
 * hours in little memory work out their cost first, and refuse. */
#ifndef LUA_SANDBOX_BOUNDS_H
#define LUA_SANDBOX_BOUNDS_H

#include <lua.h>

/* Replaces those functions in the open `string` and `table` libraries. */
void bounds_install(lua_State *L);

#endif
