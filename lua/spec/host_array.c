#include "lua/spec/host_array.h"

#include "base/random.h"
#include "base/text.h"
#include "model/npy.h"

#include <inttypes.h>
#include <string.h>

#define ARRAY_TYPE "buffer"
#define OPEN_ARRAYS "tune.open_arrays"

static uint64_t load_bits(const char *bytes, data_type type, uint64_t i)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes + i * type_size(type), type_size(type));
    return bits;
}

static void store_bits(const host_array *a, uint64_t i, uint64_t bits)
{
    memcpy(a->bytes + i * type_size(a->type), &bits, type_size(a->type));
}

bool encode_lua_number(lua_State *L, int index, data_type type, uint64_t *bits)
{
    if (lua_isinteger(L, index))
        return type_encode_int(type, lua_tointeger(L, index), bits);
    return lua_type(L, index) == LUA_TNUMBER &&
           type_encode_real(type, lua_tonumber(L, index), bits);
}

void push_decoded_number(lua_State *L, data_type type, uint64_t bits)
{
    if (type_is_real(type))
        lua_pushnumber(L, type_decode_real(type, bits));
    else
        lua_pushinteger(L, type_decode_int(type, bits));
}

bool host_array_store(lua_State *L, const host_array *a, uint64_t i, int index)
{
    /* Lua's integers are signed, so the upper half of u64 arrives as negative numbers. */
    const data_type type = a->type == TYPE_U64 && lua_isinteger(L, index) ? TYPE_I64 : a->type;
    uint64_t bits = 0;
    const bool fits = encode_lua_number(L, index, type, &bits);
    store_bits(a, i, bits);
    return fits;
}

/* The caller has checked that the type can hold min and max. */
void host_array_fill_random(const host_array *a, double min, double max, uint64_t seed,
                            bool in_runs)
{
    for (uint64_t i = 0; i < a->length; i++) {
        const uint64_t random = draw_bits(mix_bits(seed + 1), i, in_runs);
        uint64_t bits;
        if (type_is_real(a->type))
            type_encode_real(a->type, min + (max - min) * bits_to_unit(random), &bits);
        else
            bits = (uint64_t)(int64_t)min +
                   bits_below(random, (uint64_t)(int64_t)max - (uint64_t)(int64_t)min + 1);
        store_bits(a, i, bits);
    }
}

static bool convert(data_type from, uint64_t bits, data_type to, uint64_t *out)
{
    *out = bits;
    if (from == to)
        return true;
    if (type_is_real(from) || (from == TYPE_U64 && bits > INT64_MAX))
        return type_encode_real(to, type_decode_real(from, bits), out);
    return type_encode_int(to, type_decode_int(from, bits), out);
}

tune_status host_array_load(const host_array *a, const buffer *file, const char *path,
                            tune_error *err)
{
    npy_array from = {a->type, file->length / type_size(a->type), buffer_text(file)};
    if (npy_has_magic(from.elements, file->length) || text_ends_with(path, ".npy"))
        TRY(npy_parse(buffer_text(file), file->length, path, &from, err));
    else if (file->length != a->length * type_size(a->type))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has %zu bytes, and '%s' is %" PRIu64 " raw %s elements", path, file->length,
                    a->name, a->length, type_names[a->type]);
    if (from.count != a->length)
        return fail(err, TUNE_BAD_INPUT, "%s has %" PRIu64 " elements, and '%s' has %" PRIu64, path,
                    from.count, a->name, a->length);
    for (uint64_t i = 0; i < a->length; i++) {
        const uint64_t given = load_bits(from.elements, from.type, i);
        uint64_t bits;
        if (!convert(from.type, given, a->type, &bits))
            return fail(err, TUNE_BAD_INPUT,
                        "%s: element %" PRIu64 " is %g, and '%s' is of type %s", path, i,
                        type_decode_real(from.type, given), a->name, type_names[a->type]);
        store_bits(a, i, bits);
    }
    return TUNE_OK;
}

static uint64_t check_index(lua_State *L, const host_array *a)
{
    int is_whole = 0;
    const lua_Integer i = lua_type(L, 2) == LUA_TNUMBER ? lua_tointegerx(L, 2, &is_whole) : 0;
    if (!is_whole || i < 0 || (uint64_t)i >= a->length)
        luaL_error(L, "%s[%s] does not exist: its indices are 0 to %I", a->name,
                   luaL_tolstring(L, 2, NULL), (lua_Integer)a->length - 1);
    return (uint64_t)i;
}

/* The metatable is hidden, so its functions are called with nothing but arrays. */
static int get_element(lua_State *L)
{
    const host_array *a = lua_touserdata(L, 1);
    push_decoded_number(L, a->type, load_bits(a->bytes, a->type, check_index(L, a)));
    return 1;
}

static int set_element(lua_State *L)
{
    const host_array *a = lua_touserdata(L, 1);
    if (!a->writable)
        return luaL_error(L, "'%s' is an input; if it should change, give it the role inout",
                          a->name);
    if (!host_array_store(L, a, check_index(L, a), 3))
        return luaL_error(L, "'%s' is of type %s and cannot hold %s", a->name, type_names[a->type],
                          luaL_tolstring(L, 3, NULL));
    return 0;
}

static int get_length(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)((const host_array *)lua_touserdata(L, 1))->length);
    return 1;
}

void host_array_push(lua_State *L, host_array a)
{
    static const luaL_Reg methods[] = {
        {"__index", get_element},
        {"__newindex", set_element},
        {"__len", get_length},
        {"__metatable", NULL},
        {NULL, NULL},
    };
    *(host_array *)lua_newuserdatauv(L, sizeof a, 0) = a;
    if (luaL_newmetatable(L, ARRAY_TYPE))
        luaL_setfuncs(L, methods, 0);
    lua_setmetatable(L, -2);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, OPEN_ARRAYS);
    lua_pushvalue(L, -2);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_pop(L, 1);
}

/* A script may have kept a reference to an array, so each is emptied before its bytes are freed. */
void host_arrays_close(lua_State *L, void *unused)
{
    (void)unused;
    luaL_getsubtable(L, LUA_REGISTRYINDEX, OPEN_ARRAYS);
    for (lua_Integer i = (lua_Integer)lua_rawlen(L, -1); i > 0; i--) {
        lua_rawgeti(L, -1, i);
        ((host_array *)lua_touserdata(L, -1))->length = 0;
        lua_pushnil(L);
        lua_rawseti(L, -3, i);
        lua_pop(L, 1);
    }
}
