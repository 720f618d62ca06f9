/* What `tune init` makes of a source. Whatever it writes must be Lua. */
#include "author/init.h"
#include "fuzz.h"

#include <lauxlib.h>

static void require_lua(const char *text)
{
    lua_State *L = luaL_newstate();
    REQUIRE(L);
    const bool is_lua = luaL_loadstring(L, text) == LUA_OK;
    if (!is_lua)
        fprintf(stderr, "%s%s\n", text, lua_tostring(L, -1));
    REQUIRE(is_lua);
    lua_close(L);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = text_of(data, length);
    buffer spec = {0}, kernels = {0};
    if (text && init_guess(&(init_request){text, "a.cu", NULL}, &spec, &kernels, NULL) == TUNE_OK)
        require_lua(buffer_text(&spec));
    buffer_free(&spec);
    buffer_free(&kernels);
    free(text);
    return 0;
}
