/* spec_map.c - arguments that are tensor maps: reading one, and planning it. */
#include "lua/spec/spec_parts.h"

#include "base/text.h"

#include <sys/param.h>

struct spec_map {
    field of, shape, strides, box, swizzle, as, l2_promotion;
};

const spec_map *map_read(lua_State *L, spec *s, int table, const char *name, scope scope)
{
    static const char *const keys[] = {"of",      "shape", "strides",     "box",
                                       "swizzle", "as",    "l2_promotion"};
    table_check_keys(L, s, table, "args", 2, keys, COUNT(keys));
    spec_map *map = spec_allocate(L, s, 1, sizeof *map);
    field *const fields[] = {&map->of,      &map->shape, &map->strides,     &map->box,
                             &map->swizzle, &map->as,    &map->l2_promotion};
    for (size_t i = 0; i < COUNT(keys); i++)
        *fields[i] = field_read(L, s, table, keys[i], scope);
    if (map->of.ref && (!map->shape.ref || !map->box.ref))
        spec_fail(L, s, "args", "the tensor map '%s' needs a shape and a box", name);
    return map;
}

/* Pushes the field's value as text. NULL for nil and false, as in `tf32 and "tf32"`. */
static const char *push_name(lua_State *L, const question *q, const field *f)
{
    field_push(L, q, f);
    return lua_toboolean(L, -1) ? luaL_tolstring(L, -1, NULL) : NULL;
}

static int find_buffer(lua_State *L, const question *q, const recipe *r, const char *name)
{
    const char *names[MAX_ARGS];
    int indices[MAX_ARGS];
    size_t count = 0;
    for (int i = 0; i < r->arg_count; i++)
        if (role_is_buffer(r->args[i].role)) {
            names[count] = r->args[i].name;
            indices[count++] = i;
        }
    return indices[choose_name(L, q->spec, "of", "buffer", name, names, count)];
}

static void plan_strides(lua_State *L, const question *q, const field *f, tensor_map *out)
{
    int64_t strides[MAX_MAP_RANK];
    const int count = numbers_of(L, q, f, MAX_MAP_RANK, strides);
    if (count != 0 && count != out->rank - 1)
        field_fail(L, q, f, "'%s' needs %d, one for each dimension but the first, and has %d",
                   out->name, out->rank - 1, count);
    int64_t dense = 1;
    for (int i = 0; i < out->rank - 1; i++) {
        if (__builtin_mul_overflow(dense, out->shape[i], &dense))
            dense = INT64_MAX;
        out->strides[i] = count ? strides[i] : dense;
    }
}

static void plan_geometry(lua_State *L, const question *q, const spec_map *map, tensor_map *out)
{
    const int rank = numbers_of(L, q, &map->shape, MAX_MAP_RANK, out->shape);
    if (rank < 1 || rank > MAX_MAP_RANK)
        field_fail(L, q, &map->shape, "expected one to five numbers, not %d", rank);
    out->rank = (uint8_t)rank;
    int64_t box[MAX_MAP_RANK] = {0};
    const int sides = numbers_of(L, q, &map->box, MAX_MAP_RANK, box);
    if (sides != rank)
        field_fail(L, q, &map->box, "'%s' has %d dimensions, and its box has %d", out->name, rank,
                   sides);
    for (int i = 0; i < rank; i++)
        out->box[i] = (int32_t)MIN(box[i], INT32_MAX);
    plan_strides(L, q, &map->strides, out);
}

/* 0, or `least` times 1, 2 or 4. */
static uint16_t width_of(lua_State *L, const question *q, const field *f, int least, int otherwise)
{
    const int type = field_push(L, q, f);
    const double bytes = type == LUA_TNIL      ? otherwise
                         : type == LUA_TNUMBER ? lua_tonumber(L, -1)
                                               : -1;
    if (bytes != 0 && bytes != least && bytes != 2 * least && bytes != 4 * least)
        field_fail(L, q, f, "expected 0, %d, %d or %d, not %s", least, 2 * least, 4 * least,
                   luaL_tolstring(L, -1, NULL));
    lua_pop(L, 1);
    return (uint16_t)bytes;
}

static void plan_elements(lua_State *L, const question *q, const field *as, const spec_arg *buffer,
                          tensor_map *out)
{
    static const char *const types[] = {"tf32"};
    if (buffer->type == TYPE_C128)
        spec_fail(L, q->spec, "of", "'%s': a tensor map of c128 is not supported", buffer->name);
    if (buffer->is_optional || (buffer->align && buffer->align < USUAL_ALIGNMENT))
        spec_fail(L, q->spec, "of",
                  "a tensor map needs '%s' to be aligned to %d bytes, and not optional",
                  buffer->name, USUAL_ALIGNMENT);
    if (buffer->pointers.ref || buffer->texture.ref)
        spec_fail(L, q->spec, "of",
                  "'%s' is passed as a table or a texture, so it has no tensor map", buffer->name);
    out->type = buffer->type;
    out->length = length_of(L, q, buffer);
    const char *type = push_name(L, q, as);
    if (!type)
        return;
    choose_name(L, q->spec, "as", "type", type, types, COUNT(types));
    if (buffer->type != TYPE_F32)
        field_fail(L, q, as, "tf32 needs an f32 buffer, and '%s' is of type %s", buffer->name,
                   type_names[buffer->type]);
    out->as_tf32 = true;
}

void map_plan(lua_State *L, const question *q, const recipe *r, const spec_arg *arg,
              tensor_map *out)
{
    const int base = lua_gettop(L);
    const spec_map *map = arg->map;
    text_copy(out->name, sizeof out->name, arg->name);
    const char *of = push_name(L, q, &map->of);
    if (of) {
        out->buffer = (uint8_t)find_buffer(L, q, r, of);
        plan_elements(L, q, &map->as, &r->args[out->buffer], out);
        plan_geometry(L, q, map, out);
        out->swizzle = width_of(L, q, &map->swizzle, 32, 0);
        out->l2_promotion = width_of(L, q, &map->l2_promotion, 64, 128);
    }
    lua_settop(L, base);
}
