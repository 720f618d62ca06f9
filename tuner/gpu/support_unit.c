#include "gpu/support_unit.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "gpu/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tune_status read_sources(const char *stem, sources *out, tune_error *err)
{
    char main_name[48];
    snprintf(main_name, sizeof main_name, "gpu/support/%s.cu", stem);
    const char *const names[] = {main_name,       "gpu/support/elements.cuh",
                                 "gpu/support.h", "gpu/comparison.h",
                                 "model/type.h",  "base/draw.h"};
    for (size_t i = 0; i < COUNT(names); i++) {
        char path[64];
        snprintf(path, sizeof path, "tuner/%s", names[i]);
        buffer_add_item(&out->items, names[i]);
        buffer_add_item(&out->items, embedded_text(path));
    }
    out->hash = hash_bytes(0, out->items.data, out->items.length);
    return buffer_status(&out->items, err);
}

tune_status support_unit_create(support_unit *out, tune_error *err)
{
#define AS_KERNEL(file, name) {#file, #name},
    static const struct {
        const char *file, *name;
    } kernels[] = {SUPPORT_KERNELS(AS_KERNEL)};
    *out = (support_unit){.whole.parts = calloc(COUNT(out->files), sizeof(unit))};
    unit *whole = &out->whole, *part = NULL;
    if (!whole->parts)
        return fail_no_memory(err);
    for (size_t i = 0; i < COUNT(kernels); i++) {
        if (!part || strcmp(kernels[i].file, kernels[i - 1].file) != 0) {
            sources *files = &out->files[whole->part_count];
            part = &whole->parts[whole->part_count++];
            *part = (unit){.sources = files, .is_uncounted = i > 0};
            TRY(read_sources(kernels[i].file, files, err));
        }
        part->entry_bits |= UINT64_C(1) << i;
        buffer_add_item(&part->entries, kernels[i].name);
        TRY(buffer_status(&part->entries, err));
    }
    return TUNE_OK;
}

void support_unit_free(support_unit *s)
{
    unit_free(&s->whole);
    for (size_t i = 0; i < COUNT(s->files); i++)
        sources_free(&s->files[i]);
}
