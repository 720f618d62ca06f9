#include "lua/sandbox/module.h"

#include "lua/sandbox/sandbox.h"
#include "model/config.h"

#include <math.h>

/* The table is read once the script has returned it, so a script may still change it. */
static int kernel(lua_State *L)
{
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    return 1;
}

/* first + i * step, without the error that makes three steps of 0.1 differ from 0.3. */
static double range_item(double first, double step, int i)
{
    for (int64_t power = 1; power <= INT64_C(1000000000000); power *= 10) {
        const double scale = (double)power;
        const double start = round(first * scale), stride = round(step * scale);
        if (start / scale == first && stride / scale == step)
            return (start + i * stride) / scale;
    }
    return first + i * step;
}

static int range(lua_State *L)
{
    const double first = luaL_checknumber(L, 1), last = luaL_checknumber(L, 2);
    const double step = luaL_optnumber(L, 3, 1);
    luaL_argcheck(L, step != 0, 3, "the step is 0");
    /* The margin keeps the last value of a range such as 0.1 to 0.3 by 0.1. */
    const double margin = first == floor(first) && step == floor(step) ? 0 : 1e-9;
    const double steps = floor((last - first) / step + margin);
    if (!(steps < MAX_VALUES))
        return luaL_error(L, "tune.range: over the limit of %d values", MAX_VALUES);
    lua_newtable(L);
    for (int i = 0; i <= steps; i++) {
        sandbox_push_value(L, value_of_number(range_item(first, step, i)));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int pow2(lua_State *L)
{
    const lua_Integer first = luaL_checkinteger(L, 1), last = luaL_checkinteger(L, 2);
    lua_newtable(L);
    for (int bit = 0, count = 0; bit < 63 && (lua_Integer)1 << bit <= last; bit++) {
        if ((lua_Integer)1 << bit < first)
            continue;
        lua_pushinteger(L, (lua_Integer)1 << bit);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int cdiv(lua_State *L)
{
    const lua_Integer a = luaL_checkinteger(L, 1), b = luaL_checkinteger(L, 2);
    luaL_argcheck(L, b > 0, 2, "the divisor must be at least 1");
    lua_pushinteger(L, a / b + (a % b > 0));
    return 1;
}

int module_open(lua_State *L)
{
    static const luaL_Reg functions[] = {
        {"kernel", kernel},          {"range", range}, {"pow2", pow2}, {"cdiv", cdiv},
        {"builtin", module_builtin}, {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
