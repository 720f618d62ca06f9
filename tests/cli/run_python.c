/* run_python.c - translates each line of a file from Python, runs the Lua, and prints one line of
 * JSON: the refusal, or else the Lua and its results, first as a condition and then as a value.
 * NAMES gives each name a list of values, and the Lua is run once for each place in those lists. */
#include "author/python_expression.h"
#include "lua/sandbox/module.h"
#include "lua/sandbox/sandbox.h"

#include <jansson.h>
#include <lualib.h>
#include <stdlib.h>

enum { MOST_NAMES = 32, MOST_ROWS = 32 };

typedef struct {
    const char *names[MOST_NAMES];
    unsigned kinds[MOST_NAMES];
    value values[MOST_NAMES][MOST_ROWS];
    size_t count, rows;
} name_table;

static bool read_names(json_t *json, name_table *out)
{
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const json_t *list = json_object_iter_value(at);
        out->rows = json_array_size(list);
        if (out->count == MOST_NAMES || out->rows > MOST_ROWS)
            return false;
        for (size_t row = 0; row < out->rows; row++)
            if (!value_of_json(json_array_get(list, row), &out->values[out->count][row]))
                return false;
        out->names[out->count] = json_object_iter_key(at);
        out->kinds[out->count] = python_kinds_of(out->values[out->count], out->rows);
        out->count++;
    }
    return out->count > 0;
}

/* An error, or a number that is not finite, gives null. */
static json_t *result_of(lua_State *L, const char *lua)
{
    value v;
    if (luaL_dostring(L, lua_pushfstring(L, "return %s", lua)) || !sandbox_to_value(L, -1, &v))
        return json_null();
    return v.kind == VALUE_INT    ? json_integer(v.integer)
           : v.kind == VALUE_REAL ? json_real(v.real)
           : v.kind == VALUE_BOOL ? json_boolean(v.integer)
                                  : json_string(v.text);
}

static json_t *results_of(lua_State *L, const name_table *table, const char *lua)
{
    json_t *results = json_array();
    for (size_t row = 0; row < table->rows; row++, lua_settop(L, 0)) {
        for (size_t i = 0; i < table->count; i++) {
            sandbox_push_value(L, table->values[i][row]);
            lua_setglobal(L, table->names[i]);
        }
        if (json_array_append_new(results, result_of(L, lua)) != 0)
            abort();
    }
    return results;
}

static json_t *answer(lua_State *L, const name_table *table, const char *text)
{
    const python_scope scope = {table->names, table->kinds, .count = table->count};
    SCOPED(buffer) lua = {0};
    tune_error err;
    if (python_to_lua(text, &scope, PYTHON_AS_CONDITION, 1, &lua, &err) != TUNE_OK ||
        python_to_lua(text, &scope, PYTHON_AS_NUMBER_OR_TEXT, 1, &lua, &err) != TUNE_OK)
        return json_string(err.message);
    const char *condition = buffer_item(&lua, 0), *as_value = buffer_item(&lua, 1);
    return json_pack("[soso]", condition, results_of(L, table, condition), as_value,
                     results_of(L, table, as_value));
}

static bool answer_all(const name_table *table, FILE *lines)
{
    lua_State *L = luaL_newstate();
    if (!L)
        return false;
    luaL_openlibs(L);
    luaL_requiref(L, "tune", module_open, true);
    bool is_written = true;
    for (char line[4096]; is_written && fgets(line, sizeof line, lines);) {
        json_t *json = answer(L, table, line);
        is_written = json && json_dumpf(json, stdout, JSON_ENCODE_ANY) == 0 && puts("") >= 0;
        json_decref(json);
    }
    lua_close(L);
    return is_written;
}

int main(int argc, char **argv)
{
    static name_table table;
    json_t *names = argc == 3 ? json_loads(argv[1], 0, NULL) : NULL;
    FILE *lines = names && read_names(names, &table) ? fopen(argv[2], "re") : NULL;
    if (!lines)
        fputs("usage: run_python NAMES EXPRESSIONS_FILE\n", stderr);
    const bool is_done = lines && answer_all(&table, lines);
    json_decref(names);
    return !lines || fclose(lines) != 0 || !is_done;
}
