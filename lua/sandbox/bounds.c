#include "lua/sandbox/bounds.h"

#include "base/error.h"

#include <lauxlib.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>

/* A call at any of these limits takes a second or two. */
#define MAX_ITEMS 0x1p24
#define MAX_SORTED 0x1p21
#define MAX_MATCH_STEPS 5e8
#define MAX_BYTES_COMPARED 2e10

/* Every wrapper has two upvalues: the function that it wraps, and the original string.find. */
static int call_original(lua_State *L)
{
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int call_within(lua_State *L, double count, double limit)
{
    if (count > limit)
        return luaL_error(L, "over the limit of %d items for one library call", (int)limit);
    return call_original(L);
}

static double length_of_list(lua_State *L)
{
    return lua_istable(L, 1) ? (double)luaL_len(L, 1) : 0;
}

/* The memory limit bounds string.rep, unless the result is empty. */
static int bounded_rep(lua_State *L)
{
    const bool is_empty = !*luaL_checkstring(L, 1) && !*luaL_optstring(L, 3, "");
    return call_within(L, is_empty ? lua_tonumber(L, 2) : 0, MAX_ITEMS);
}

static int bounded_move(lua_State *L)
{
    return call_within(L, lua_tonumber(L, 3) - lua_tonumber(L, 2), MAX_ITEMS);
}

static int bounded_shift(lua_State *L)
{
    return call_within(L, length_of_list(L), MAX_ITEMS);
}

static int bounded_sort(lua_State *L)
{
    return call_within(L, length_of_list(L), MAX_SORTED);
}

/* One item of a pattern, such as `%d+`. */
typedef struct {
    bool matches[UCHAR_MAX + 1];
    bool may_skip, may_repeat;
    double paths, next_paths; /* the backtracking paths that reach it, at this byte and the next */
} pattern_item;

static const char *end_of_class(const char *p, const char *end)
{
    if (*p != '[')
        return *p == '%' && p + 1 < end ? p + 2 : p + 1;
    p += 1 + (p[1] == '^');
    do
        p += *p == '%' ? 2 : 1;
    while (p < end && *p != ']');
    return p < end ? p + 1 : end;
}

static void find_matching_bytes(lua_State *L, const char *from, const char *to, pattern_item *out)
{
    for (int byte = 0; byte <= UCHAR_MAX; byte++, lua_pop(L, 1)) {
        lua_pushvalue(L, lua_upvalueindex(2));
        lua_pushlstring(L, &(char){(char)byte}, 1);
        lua_pushliteral(L, "^");
        lua_pushlstring(L, from, (size_t)(to - from));
        lua_pushliteral(L, "$");
        lua_concat(L, 3);
        lua_call(L, 2, 1);
        out->matches[byte] = !lua_isnil(L, -1);
    }
}

/* Returns where the next item starts. */
static const char *read_item(lua_State *L, const char *p, const char *end, pattern_item *out)
{
    *out = (pattern_item){.may_skip = true};
    if (*p == '(' || *p == ')' || (*p == '$' && p + 1 == end))
        return p + 1;
    if (p[0] == '%' && p[1] == 'f' && p + 2 < end)
        return end_of_class(p + 2, end);
    if (p[0] == '%' && (p[1] == 'b' || (p[1] >= '0' && p[1] <= '9'))) {
        memset(out->matches, true, sizeof out->matches); /* at worst, either is `.*` */
        out->may_repeat = true;
        return p[1] == 'b' && p + 4 <= end ? p + 4 : p + 2;
    }
    const char *after = end_of_class(p, end);
    find_matching_bytes(L, p, after, out);
    out->may_skip = *after && strchr("*-?", *after);
    out->may_repeat = *after && strchr("*-+", *after);
    return after + (out->may_skip || out->may_repeat);
}

/* Advances every path by one byte, and returns how many steps a matcher would take for that. */
static double advance_paths(pattern_item *items, size_t count, unsigned char byte)
{
    double steps = (double)count;
    for (pattern_item *it = items; it < items + count; it++) {
        steps += it->paths;
        it[1].paths += it->may_skip ? it->paths : 0;
        if (it->matches[byte] && it->may_repeat)
            it->next_paths += it->paths;
        if (it->matches[byte] && !(it->may_repeat && it->may_skip))
            it[1].next_paths += it->paths;
    }
    return steps;
}

/* Estimates the steps of a backtracking match, by counting all its paths in one pass over the text.
 * The paths start over after each match. */
static double count_steps(lua_State *L, const char *text, size_t length, const char *p,
                          const char *end)
{
    const bool anchored = *p == '^', needs_end = end[-1] == '$';
    pattern_item *items = lua_newuserdatauv(L, (size_t)(end - p + 1) * sizeof *items, 0);
    size_t count = 0;
    for (p += anchored; p < end; count++)
        p = read_item(L, p, end, &items[count]);
    items[count] = (pattern_item){0};
    double steps = 0;
    bool matched = true;
    for (size_t at = 0; at <= length && steps <= MAX_MATCH_STEPS; at++) {
        items[0].paths += matched || !anchored;
        steps += advance_paths(items, count, (unsigned char)text[at]);
        matched = items[count].paths > 0 && !needs_end;
        for (pattern_item *it = items; it <= items + count; it++) {
            it->paths = matched ? 0 : it->next_paths;
            it->next_paths = 0;
        }
    }
    lua_pop(L, 1);
    return steps;
}

static int bounded_match(lua_State *L)
{
    size_t length, pattern_length;
    const char *text = luaL_checklstring(L, 1, &length);
    const char *pattern = luaL_checklstring(L, 2, &pattern_length);
    double at_worst = (double)length * (double)pattern_length;
    for (size_t i = 0; i < pattern_length; i++)
        if (pattern[i] && strchr("*+-?%", pattern[i]))
            at_worst *= (double)length + 1;
    if (at_worst > MAX_MATCH_STEPS &&
        count_steps(L, text, length, pattern, pattern + pattern_length) > MAX_MATCH_STEPS)
        return luaL_error(L, "this pattern could backtrack for too long on a text of %I bytes",
                          (lua_Integer)length);
    return call_original(L);
}

static int bounded_find(lua_State *L)
{
    if (!lua_toboolean(L, 4))
        return bounded_match(L);
    if ((double)lua_rawlen(L, 1) * (double)lua_rawlen(L, 2) > MAX_BYTES_COMPARED)
        return luaL_error(L, "these texts are too long to look for one in the other");
    return call_original(L);
}

void bounds_install(lua_State *L)
{
    static const struct {
        const char *library, *name;
        lua_CFunction wrapper;
    } bounded[] = {
        {"string", "find", bounded_find},    {"string", "match", bounded_match},
        {"string", "gmatch", bounded_match}, {"string", "gsub", bounded_match},
        {"string", "rep", bounded_rep},      {"table", "move", bounded_move},
        {"table", "insert", bounded_shift},  {"table", "remove", bounded_shift},
        {"table", "sort", bounded_sort},
    };
    lua_getglobal(L, "string");
    lua_getfield(L, -1, "find");
    const int find = lua_gettop(L);
    for (size_t i = 0; i < COUNT(bounded); i++, lua_pop(L, 1)) {
        lua_getglobal(L, bounded[i].library);
        lua_getfield(L, -1, bounded[i].name);
        lua_pushvalue(L, find);
        lua_pushcclosure(L, bounded[i].wrapper, 2);
        lua_setfield(L, -2, bounded[i].name);
    }
    lua_pop(L, 2);
}
