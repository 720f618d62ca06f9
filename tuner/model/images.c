#include "model/images.h"

#include "model/cubin.h"

#include <stdlib.h>
#include <string.h>

/* Databases store this layout: for each part a header, its symbols and its code. The last two are
 * each followed by at least one NUL, up to a multiple of ALIGNMENT. */
typedef struct {
    char magic[8];
    uint64_t entry_bits, symbols_length, code_length;
} image_header;

static const char MAGIC[8] = "\177tunePT";
enum { ALIGNMENT = 32 };

static size_t padded(size_t length)
{
    return (length / ALIGNMENT + 1) * ALIGNMENT;
}

static buffer take_padded(wire_reader *r, uint64_t length)
{
    r->failed = r->failed || length >= r->left || padded(length) > r->left || r->at[length];
    if (r->failed)
        return (buffer){0};
    const buffer view = {.data = (char *)r->at, .length = length};
    r->at += padded(length);
    r->left -= padded(length);
    return view;
}

int program_images(const program *p, program_image out[MAX_STEPS])
{
    if (strncmp(buffer_text(&p->image), MAGIC, sizeof MAGIC) != 0) {
        out[0] = (program_image){UINT64_MAX, p->image, p->symbols};
        return p->image.length > 0;
    }
    wire_reader r = wire_reader_of(&p->image);
    int count = 0;
    for (; r.left && !r.failed && count < MAX_STEPS; count++) {
        image_header header;
        wire_get(&r, &header, sizeof header);
        out[count].entry_bits = header.entry_bits;
        out[count].symbols = take_padded(&r, header.symbols_length);
        out[count].code = take_padded(&r, header.code_length);
    }
    return r.failed || r.left ? 0 : count;
}

buffer program_code_of(const program *p, int entry)
{
    program_image images[MAX_STEPS];
    for (int i = 0, count = program_images(p, images); i < count; i++)
        if (images[i].entry_bits >> entry & 1)
            return images[i].code;
    return (buffer){0};
}

void program_write_variables(const program *p, buffer *out)
{
    program_image images[MAX_STEPS];
    const size_t start = out->length;
    for (int i = 0, count = program_images(p, images); i < count; i++) {
        SCOPED(buffer) names = {0};
        if (program_may_keep_state(p, images[i].entry_bits))
            cubin_write_variables(&images[i].code, &names);
        out->failed |= names.failed;
        if (names.length)
            buffer_printf(out, "%s%s", out->length > start ? ", " : "", names.data);
    }
}

bool program_can_stay_loaded(const program *p)
{
    enum { MOST_VARIABLE_BYTES = 64 << 10 };
    program_image images[MAX_STEPS];
    for (int i = 0, count = program_images(p, images); i < count; i++)
        if (cubin_variable_bytes(&images[i].code) > MOST_VARIABLE_BYTES)
            return false;
    return !program_may_keep_state(p, UINT64_MAX);
}

/* From the whole's number of an entry or a symbol to the part's, and back. */
static int number_in_part(uint64_t bits, int number)
{
    return __builtin_popcountll(bits & ((UINT64_C(1) << number) - 1));
}

static int number_in_whole(uint64_t bits, long number)
{
    for (; number > 0; number--)
        bits &= bits - 1;
    return __builtin_ctzll(bits);
}

/* Each symbol's name in the first of the parts that has it, then the descriptions of members.h. */
static void write_symbols(const compiled_part *parts, int count, uint64_t all, buffer *out)
{
    for (int s = 0; s < __builtin_popcountll(all); s++) {
        const char *name = "";
        for (const compiled_part *part = parts; !*name && part < parts + count; part++)
            if (part->symbol_bits >> s & 1)
                name = buffer_item(&part->program->symbols, number_in_part(part->symbol_bits, s));
        buffer_add_item(out, name);
    }
    for (const compiled_part *part = parts; part < parts + count; part++)
        FOR_EACH_ITEM (item, &part->program->symbols) {
            if (*item != '#')
                continue;
            char *rest;
            const long own = strtol(item + 1, &rest, 10);
            buffer_printf(out, "#%d%s%c",
                          own < MAX_STEPS
                              ? number_in_whole(part->entry_bits, own)
                              : MAX_STEPS + number_in_whole(part->symbol_bits, own - MAX_STEPS),
                          rest, 0);
        }
}

static void add_padded(const buffer *bytes, buffer *out)
{
    buffer_add(out, bytes->data, bytes->length);
    buffer_extend(out, padded(bytes->length) - bytes->length);
    out->failed |= bytes->failed;
}

static void add_image(const compiled_part *part, uint64_t all_symbols, buffer *out)
{
    SCOPED(buffer) symbols = {0};
    write_symbols(part, 1, all_symbols, &symbols);
    image_header header = {"", part->entry_bits, symbols.length, part->program->image.length};
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    buffer_add(out, &header, sizeof header);
    add_padded(&symbols, out);
    add_padded(&part->program->image, out);
}

static void add_entry(const compiled_part *part, int entry, program *out)
{
    const int own = number_in_part(part->entry_bits, entry);
    buffer_add_item(&out->names, buffer_item(&part->program->names, own));
    if (entry >= MAX_STEPS) /* only the tuner's own kernels are so many */
        return;
    out->needs[entry] = part->program->needs[own];
    out->uses[entry] = part->program->uses[own];
}

/* Steps from one source can pass data through a __device__ variable. These cannot. */
static void warn_of_copies(const compiled_part *parts, int count, buffer *warnings)
{
    SCOPED(buffer) earlier = {0};
    for (const compiled_part *part = parts; part < parts + count; part++) {
        SCOPED(buffer) names = {0};
        program_write_variables(part->program, &names);
        warnings->failed |= names.failed || earlier.failed;
        const size_t known = earlier.length;
        for (char *rest = names.data, *name; (name = strsep(&rest, ","));) {
            name += *name == ' ';
            FOR_EACH_ITEM (other, &earlier)
                if (other < earlier.data + known && strcmp(other, name) == 0)
                    buffer_printf(warnings,
                                  "steps that are compiled apart each have their own copy of %s; "
                                  "to pass data between them, use a scratch buffer\n",
                                  name);
            buffer_add_item(&earlier, name);
        }
    }
}

tune_status program_join(const compiled_part *parts, int count, program *out, tune_error *err)
{
    uint64_t all_symbols = 0;
    for (const compiled_part *part = parts; part < parts + count; part++) {
        const program *p = part->program;
        all_symbols |= part->symbol_bits;
        buffer_add(&out->warnings, p->warnings.data, p->warnings.length);
        out->transient |= p->transient;
        if (p->verdict != VERDICT_OK) {
            out->verdict = p->verdict;
            buffer_add(&out->log, p->log.data, p->log.length);
            return buffer_status(&out->log, err);
        }
    }
    for (int entry = 0; entry < 64; entry++)
        for (const compiled_part *part = parts; part < parts + count; part++)
            if (part->entry_bits >> entry & 1)
                add_entry(part, entry, out);
    write_symbols(parts, count, all_symbols, &out->symbols);
    for (const compiled_part *part = parts; part < parts + count; part++)
        add_image(part, all_symbols, &out->image);
    if (out->names.failed || out->symbols.failed || out->image.failed)
        return fail_no_memory(err);
    warn_of_copies(parts, count, &out->warnings);
    return buffer_status(&out->warnings, err);
}
