/* What `tune init` makes of a T1 file. It is either refused with a message, or becomes Lua. */
#include "author/init.h"
#include "fuzz.h"
#include "is_lua.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    static const char source[] = "__constant__ float taps[3];\n"
                                 "__global__ void k(float *y, const float *x, int n)\n"
                                 "{ y[block_size_y] = x[n] * taps[grid_size_x]; }\n";
    char *text = text_of(data, length);
    bundle *files;
    REQUIRE(bundle_create("t1.json", NULL, &files, NULL) == TUNE_OK);
    REQUIRE(bundle_add(files, "t1.json", text ? text : "", NULL) == TUNE_OK);
    REQUIRE(bundle_add(files, "k.cu", source, NULL) == TUNE_OK);
    init_result result = {0};
    tune_error err = {0};
    if (init_from_t1(files, "", NULL, &result, &err) == TUNE_OK)
        require_lua(buffer_text(&result.text));
    else
        REQUIRE(*err.message);
    init_result_free(&result);
    bundle_destroy(files);
    free(text);
    return 0;
}
