/* NumPy files. The elements of one that is accepted must lie inside it. */
#include "model/npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    const char *bytes = (const char *)data;
    npy_array array;
    tune_error err = {0};
    if (npy_parse(bytes, length, "input", &array, &err) != TUNE_OK) {
        REQUIRE(*err.message);
        return 0;
    }
    REQUIRE(npy_has_magic(bytes, length));
    REQUIRE(array.elements > bytes && array.elements <= bytes + length);
    REQUIRE(array.count <= (size_t)(bytes + length - array.elements) / type_size(array.type));
    return 0;
}
