/* table.c - reading a spec's tables, with messages that say where and what. */
#include "lua/spec/spec_parts.h"

#include "base/builtin.h"
#include "base/text.h"
#include "lua/spec/key_lines.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The script, or else the first file that it requires, that sets the key. */
static bundle_file find_key(const spec *s, const char *key, const table_words *near,
                            int lines[MAX_KEY_LINES], int *count)
{
    bundle_file script = {0}, other = {0};
    for (size_t i = 0; i < bundle_count(s->files); i++) {
        const bundle_file file = bundle_at(s->files, i);
        if (strcmp(file.path, bundle_script(s->files)) == 0)
            script = file;
        else if (!other.path && text_ends_with(file.path, ".lua") && !builtin_is_path(file.path) &&
                 key_lines(file.text, key, near, lines))
            other = file;
    }
    *count = script.text ? key_lines(script.text, key, near, lines) : 0;
    const bool is_about_arg = *count && s->current_arg && strcmp(key, "args") == 0;
    if (is_about_arg && item_line(script.text, s->current_arg)) {
        lines[0] = item_line(script.text, s->current_arg);
        *count = 1;
    }
    if (*count || !other.path)
        return script;
    *count = key_lines(other.text, key, near, lines);
    return other;
}

static _Noreturn void fail_near(lua_State *L, const spec *s, const char *key,
                                const table_words *near, const char *problem)
{
    int lines[MAX_KEY_LINES], count;
    const bundle_file file = find_key(s, key, near, lines, &count);
    lua_pushfstring(L, count ? "%s:%d" : "%s", file.shown, count ? lines[0] : 0);
    for (int i = 1; i < count; i++) {
        lua_pushfstring(L, "%s%d%s", i == 1 ? " (or " : ", ", lines[i],
                        i + 1 < count            ? ""
                        : count == MAX_KEY_LINES ? " or later)"
                                                 : ")");
        lua_concat(L, 2);
    }
    sandbox_fail(L, TUNE_BAD_INPUT, "%s: %s: %s", lua_tostring(L, -1), key, problem);
}

void spec_fail(lua_State *L, const spec *s, const char *key, const char *format, ...)
{
    char problem[768];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof problem, format, args);
    va_end(args);
    fail_near(L, s, key, NULL, problem);
}

void *spec_allocate(lua_State *L, spec *s, size_t count, size_t item_size)
{
    void *items = arena_array(&s->memory, count, item_size);
    if (!items)
        sandbox_fail(L, TUNE_NO_MEMORY, "out of memory");
    return items;
}

const char *spec_keep_text(lua_State *L, spec *s, const char *text)
{
    const size_t bytes = strlen(text) + 1;
    return memcpy(spec_allocate(L, s, bytes, 1), text, bytes);
}

tune_status fail_unknown_name(const char *what, const char *name, const char *const *known,
                              size_t count, tune_error *err)
{
    const char *nearest = text_nearest(name, known, count);
    if (nearest)
        return fail(err, TUNE_BAD_INPUT, "unknown %s '%.80s'; did you mean '%s'?", what, name,
                    nearest);
    SCOPED(buffer) listed = {0};
    for (size_t i = 0; i < count; i++)
        if (text_index(known[i], known, i) < 0)
            buffer_printf(&listed, "%s%s", i ? ", " : "the choices are ", known[i]);
    return fail(err, TUNE_BAD_INPUT, "unknown %s '%.80s'; %s", what, name,
                count ? buffer_text(&listed) : "there are none");
}

int choose_name(lua_State *L, const spec *s, const char *key, const char *what, const char *name,
                const char *const *known, size_t count)
{
    const int index = text_index(name, known, count);
    if (index >= 0)
        return index;
    fail_unknown_name(what, name, known, count, sandbox_error(L));
    fail_near(L, s, key, NULL, sandbox_error(L)->message);
}

static _Noreturn void refuse_key(lua_State *L, const spec *s, int table, const char *key,
                                 const char *const *known, size_t count)
{
    table_words near = {0};
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
        for (int part = -2; part < 0; part++)
            if (lua_type(L, part) == LUA_TSTRING && near.count < MAX_TABLE_WORDS)
                near.words[near.count++] = lua_tostring(L, part);
    fail_unknown_name("field", key, known, count, sandbox_error(L));
    fail_near(L, s, key, &near, sandbox_error(L)->message);
}

static int check_table(lua_State *L, const spec *s, int index, const char *what)
{
    if (!lua_istable(L, index))
        spec_fail(L, s, what, "expected a table, not %s", luaL_typename(L, index));
    return lua_absindex(L, index);
}

static bool is_position(lua_State *L, int index, lua_Integer last)
{
    return lua_isinteger(L, index) && lua_tointeger(L, index) >= 1 &&
           lua_tointeger(L, index) <= last;
}

bool table_has(lua_State *L, int table, const char *key)
{
    const bool has = lua_getfield(L, table, key) != LUA_TNIL;
    lua_pop(L, 1);
    return has;
}

void table_check_keys(lua_State *L, const spec *s, int table, const char *what, int positions,
                      const char *const *known, size_t count)
{
    table = check_table(L, s, table, what);
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        const bool is_named = lua_type(L, -2) == LUA_TSTRING;
        if (is_named && text_index(lua_tostring(L, -2), known, count) < 0)
            refuse_key(L, s, table, lua_tostring(L, -2), known, count);
        if (!is_named && !is_position(L, -2, positions))
            spec_fail(L, s, what, "a %s has no name; write it as name = value",
                      luaL_typename(L, -1));
    }
}

/* Inserts the key at -2 into the sorted list of `count` names. */
static void insert_name(lua_State *L, int list, int count)
{
    const char *name = lua_tostring(L, -2);
    for (; count > 0; count--) {
        lua_rawgeti(L, list, count);
        if (strcmp(lua_tostring(L, -1), name) < 0) {
            lua_pop(L, 1);
            break;
        }
        lua_rawseti(L, list, count + 1);
    }
    lua_pushvalue(L, -2);
    lua_rawseti(L, list, count + 1);
}

int table_push_keys(lua_State *L, const spec *s, int table, const char *what)
{
    enum { MAX_NAMES = 1024 };
    table = check_table(L, s, table, what);
    lua_newtable(L);
    const int list = lua_gettop(L);
    int count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            spec_fail(L, s, what, "each entry needs a name, as in NAME = value");
        if (count == MAX_NAMES)
            spec_fail(L, s, what, "over the limit of %d entries", MAX_NAMES);
        insert_name(L, list, count++);
    }
    return count;
}

int table_push_names(lua_State *L, const spec *s, int table, const char *what)
{
    const int count = table_push_keys(L, s, table, what);
    for (int i = 1; i <= count; i++)
        if (!text_is_identifier(list_text(L, s, -1, i, what)))
            spec_fail(L, s, what, "'%s' is not a C identifier", list_text(L, s, -1, i, what));
    return count;
}

int list_length(lua_State *L, const spec *s, int list, const char *what, int limit)
{
    list = check_table(L, s, list, what);
    const lua_Unsigned length = lua_rawlen(L, list);
    if (length > (lua_Unsigned)limit)
        spec_fail(L, s, what, "over the limit of %d entries", limit);
    lua_Unsigned present = 0;
    for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1), present++)
        if (!is_position(L, -2, (lua_Integer)length))
            spec_fail(L, s, what, "expected a plain list, with no names and no nil in it");
    if (present != length)
        spec_fail(L, s, what, "the list has a nil in it");
    return (int)length;
}

const char *list_text(lua_State *L, const spec *s, int list, int position, const char *what)
{
    if (lua_rawgeti(L, list, position) != LUA_TSTRING)
        spec_fail(L, s, what, "expected a string as item %d, not %s", position,
                  luaL_typename(L, -1));
    const char *text = lua_tostring(L, -1); /* the list keeps it alive */
    lua_pop(L, 1);
    return text;
}

value value_at(lua_State *L, const spec *s, int index, const char *what)
{
    value v;
    if (!sandbox_to_value(L, index, &v))
        spec_fail(L, s, what, "expected a finite number, a boolean or a string, not %s",
                  lua_type(L, index) == LUA_TNUMBER ? "inf or nan" : luaL_typename(L, index));
    /* Text goes into a #define line, into JSON and into tables. */
    if (v.kind == VALUE_TEXT && (strlen(v.text) != lua_rawlen(L, index) ||
                                 !text_is_one_line(v.text) || text_ends_with(v.text, "\\")))
        spec_fail(L, s, what, "a string must be one line of UTF-8");
    return v;
}
