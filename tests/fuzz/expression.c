/* Python expressions. Each is either refused with a message that quotes it, or becomes Lua. */
#include "author/python_values.h"
#include "is_lua.h"

static void translate(const char *text, python_use use)
{
    static const char *const names[] = {"n", "d", "r", "b", "s", "x"};
    static const unsigned kinds[] = {PYTHON_INT,
                                     PYTHON_INT | PYTHON_NEGATIVE,
                                     PYTHON_REAL | PYTHON_NEGATIVE,
                                     PYTHON_BOOL,
                                     PYTHON_TEXT,
                                     PYTHON_INT | PYTHON_BOOL | PYTHON_TEXT};
    SCOPED(buffer) items = {0}, script = {0};
    tune_error err = {0};
    if (python_to_lua(text, &(python_scope){names, kinds, .count = COUNT(names)}, use, 3, &items,
                      &err) != TUNE_OK)
        REQUIRE(*err.message == '"' && items.length == 0);
    FOR_EACH_ITEM (lua, &items)
        buffer_printf(&script, "f = function(n, d, r, b, s, x) return (%s) end\n", lua);
    require_lua(buffer_text(&script));
}

static void list_values(const char *text)
{
    SCOPED(python_constants) constants = {0};
    SCOPED(buffer) values = {0};
    tune_error err = {0};
    if (python_values(&constants, text, &values, &err) != TUNE_OK)
        REQUIRE(*err.message == '"');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = strndup((const char *)data, length);
    REQUIRE(text);
    translate(text, PYTHON_AS_CONDITION);
    translate(text, PYTHON_AS_NUMBER_OR_TEXT);
    list_values(text);
    SCOPED(buffer) names = {0};
    python_list_names(text, &names);
    free(text);
    return 0;
}
