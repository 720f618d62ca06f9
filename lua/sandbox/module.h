/* module.h - the `tune` table that every script sees: kernel, range, pow2, cdiv and builtin. */
#ifndef LUA_SANDBOX_MODULE_H
#define LUA_SANDBOX_MODULE_H

#include "base/bundle.h"

#include <lua.h>

int module_open(lua_State *L);

/* tune.builtin(name) */
int module_builtin(lua_State *L);

/* Lets a built-in that the script used amend what it returned, which is on top of the stack. */
void module_builtin_finish(lua_State *L, bundle *files);

#endif
