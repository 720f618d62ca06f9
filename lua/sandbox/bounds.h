/* bounds.h - limits on Lua's library functions. The sandbox cannot check its deadline inside one,
 * so those that could run for hours in little memory estimate their cost and refuse. */
#ifndef LUA_SANDBOX_BOUNDS_H
#define LUA_SANDBOX_BOUNDS_H

#include <lua.h>

/* Replaces those functions in the open `string` and `table` libraries. */
void bounds_install(lua_State *L);

#endif
