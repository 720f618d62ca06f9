#include "gpu/support_unit.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "gpu/support.h"

#include <stdio.h>

tune_status support_unit(sources *files, unit *out, tune_error *err)
{
#define AS_ITEM(name) #name "\0"
    static const char entries[] = SUPPORT_KERNELS(AS_ITEM);
    static const char *const names[] = {"gpu/support.cu", "gpu/support.h", "gpu/comparison.h",
                                        "model/type.h", "base/draw.h"};
    *files = (sources){0};
    *out = (unit){.sources = files};
    for (size_t i = 0; i < COUNT(names); i++) {
        char path[64];
        snprintf(path, sizeof path, "tuner/%s", names[i]);
        buffer_add_item(&files->items, names[i]);
        buffer_add_item(&files->items, embedded_text(path));
    }
    files->hash = hash_bytes(0, files->items.data, files->items.length);
    buffer_add(&out->entries, entries, sizeof entries - 1);
    TRY(buffer_status(&files->items, err));
    return buffer_status(&out->entries, err);
}
