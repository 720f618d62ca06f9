/* The `args` of a description. It is either refused under that key, or the spec is Lua. */
#include "author/arg_list.h"
#include "author/described.h"
#include "base/json_text.h"
#include "base/text.h"
#include "is_lua.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    char *text = strndup((const char *)data, length);
    REQUIRE(text);
    SCOPED(arg_list) listed = {0};
    const tune_status parsed = arg_list_parse(text, &listed, NULL);
    for (int i = 0; parsed == TUNE_OK && i < listed.count; i++)
        REQUIRE(text_is_identifier(listed.args[i].name));

    SCOPED(buffer) description = {0}, spec = {0};
    buffer_add_text(&description, "{\"source\": \"k.cu\", \"entry\": \"k\", \"block\": 1, "
                                  "\"grid\": 1, \"params\": {\"B\": [1, true]}, \"args\": ");
    write_json_text(text, &description);
    buffer_add_text(&description, "}");
    tune_error err = {0};
    if (described_write_spec(buffer_text(&description), &spec, &err) == TUNE_OK)
        require_lua(buffer_text(&spec));
    else
        REQUIRE(text_starts_with(err.message, "args: "));
    free(text);
    return 0;
}
