/* What `tune init` makes of a source. Whatever it writes must be Lua. */
#include "author/init.h"
#include "fuzz.h"
#include "is_lua.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = text_of(data, length);
    sources files = {0};
    buffer_add_item(&files.items, "a.cu");
    buffer_add_item(&files.items, text ? text : "");
    init_result result = {0};
    if (!files.items.failed && init_guess(&files, "a.cu", NULL, &result, NULL) == TUNE_OK)
        require_lua(buffer_text(&result.text));
    init_result_free(&result);
    sources_free(&files);
    free(text);
    return 0;
}
