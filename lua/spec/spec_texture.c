/* spec_texture.c - planning a buffer that is passed as a texture object or a table of pointers. */
#include "lua/spec/spec_parts.h"

#include <sys/param.h>

/* The texture's table is on top of the stack, in all of these. */
static bool flag_of(lua_State *L, const question *q, const field *f, const char *key)
{
    if (lua_getfield(L, -1, key) != LUA_TNIL && !lua_isboolean(L, -1))
        field_fail(L, q, f, "%s must be true or false", key);
    const bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

/* Pushes the key's value for one dimension: a list's item, or else the value itself. */
static int push_for_dimension(lua_State *L, const question *q, const char *key, int dimension)
{
    if (lua_getfield(L, -1, key) == LUA_TTABLE) {
        list_length(L, q->spec, -1, key, 3);
        lua_rawgeti(L, -1, dimension + 1);
        lua_remove(L, -2);
    } else if (dimension > 0 && lua_type(L, -1) == LUA_TNUMBER) {
        lua_pop(L, 1);
        lua_pushnil(L);
    }
    return lua_type(L, -1);
}

/* Pops a name, or nil. */
static int take_choice(lua_State *L, const question *q, const char *key, const char *const *names,
                       size_t count, int otherwise)
{
    const int base = lua_gettop(L) - 1;
    const int choice = lua_isnil(L, -1) ? otherwise
                                        : choose_name(L, q->spec, key, key,
                                                      luaL_tolstring(L, -1, NULL), names, count);
    lua_settop(L, base);
    return choice;
}

static void read_keys(lua_State *L, const question *q, const field *f, plan_texture *out)
{
    static const char *const keys[] = {"shape",   "channels",   "filter",
                                       "address", "normalized", "as_float"};
    static const char *const filters[] = {"point", "linear"};
    static const char *const modes[] = {[ADDRESS_WRAP] = "wrap",
                                        [ADDRESS_CLAMP] = "clamp",
                                        [ADDRESS_MIRROR] = "mirror",
                                        [ADDRESS_BORDER] = "border"};
    table_check_keys(L, q->spec, -1, "texture", 0, keys, COUNT(keys));
    for (int i = 0; i < 3; i++) {
        const bool has_side = push_for_dimension(L, q, "shape", i) != LUA_TNIL;
        out->shape[i] = has_side ? count_at(L, q, f, -1, INT32_MAX) : 0;
        if (has_side && out->shape[i] == 0)
            field_fail(L, q, f, "a side of its shape is 0");
        lua_pop(L, 1);
        push_for_dimension(L, q, "address", i);
        out->address[i] = (uint8_t)take_choice(L, q, "address", modes, COUNT(modes), ADDRESS_CLAMP);
    }
    const lua_Integer channels =
        lua_getfield(L, -1, "channels") == LUA_TNIL ? 1 : lua_tointeger(L, -1);
    if (channels != 1 && channels != 2 && channels != 4)
        field_fail(L, q, f, "channels must be 1, 2 or 4");
    out->channels = (uint8_t)channels;
    lua_pop(L, 1);
    lua_getfield(L, -1, "filter");
    out->interpolates = take_choice(L, q, "filter", filters, COUNT(filters), 0) != 0;
    out->normalized = flag_of(L, q, f, "normalized");
    out->as_float = flag_of(L, q, f, "as_float");
}

/* What CUDA would refuse, or ignore in silence; or NULL. */
static const char *fault_of(const plan_buffer *b)
{
    const plan_texture *t = &b->texture;
    const bool is_real = type_is_real(b->type);
    bool repeats = false, has_modes = t->interpolates || t->normalized;
    double elements = t->channels;
    for (int i = 0; i < 3; i++) {
        repeats |= t->address[i] == ADDRESS_WRAP || t->address[i] == ADDRESS_MIRROR;
        has_modes |= t->address[i] != ADDRESS_CLAMP;
        elements *= (double)MAX(t->shape[i], 1);
    }
    if (is_real ? b->type != TYPE_F16 && b->type != TYPE_F32 : type_size(b->type) > 4)
        return "its elements must be f16, f32, or integers of at most 32 bits";
    if (t->as_float && (is_real || type_size(b->type) > 2))
        return "as_float is for integers of 8 or 16 bits";
    if (has_modes && !t->shape[0])
        return "filter, address and normalized need a shape";
    if (t->interpolates && !is_real && !t->as_float)
        return "a linear filter needs floats, or as_float = true";
    if (repeats && !t->normalized)
        return "wrap and mirror need normalized = true";
    if (t->shape[0] ? elements != (double)b->length : b->length % t->channels != 0)
        return "its len must be the number of texels times the channels";
    return NULL;
}

static void plan_texture_of(lua_State *L, const question *q, const field *f, plan_buffer *out)
{
    if (field_push(L, q, f) == LUA_TBOOLEAN && lua_toboolean(L, -1))
        lua_newtable(L);
    if (!lua_istable(L, -1))
        field_fail(L, q, f, "expected true or a table, not %s", luaL_tolstring(L, -1, NULL));
    read_keys(L, q, f, &out->texture);
    if (fault_of(out))
        field_fail(L, q, f, "'%s': %s", out->name, fault_of(out));
}

static void plan_table_of(lua_State *L, const question *q, const field *f, plan_buffer *out)
{
    field_push(L, q, f);
    out->parts = (uint64_t)count_at(L, q, f, -1, INT32_MAX);
    if (out->parts == 0 || out->length % out->parts)
        field_fail(L, q, f, "the %llu elements of '%s' cannot be cut into %llu equal parts",
                   (unsigned long long)out->length, out->name, (unsigned long long)out->parts);
}

void handle_plan(lua_State *L, const question *q, const spec_arg *arg, plan_buffer *out)
{
    if (arg->texture.ref)
        plan_texture_of(L, q, &arg->texture, out);
    if (arg->pointers.ref)
        plan_table_of(L, q, &arg->pointers, out);
}
