/* device_table.h - the `device` that a spec's functions can ask for. */
#ifndef LUA_SPEC_DEVICE_TABLE_H
#define LUA_SPEC_DEVICE_TABLE_H

#include "model/device.h"

#include <lua.h>

/* Pushes a read-only table that describes `d`. */
void device_table_push(lua_State *L, const device *d);

#endif
