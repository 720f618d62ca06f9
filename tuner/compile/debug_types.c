/* NVRTC has no call that tells a type's layout, but with -G it writes DWARF. This reads as much of
 * versions 2 to 4 as types need, and gives up on anything that it does not know. */
#include "compile/debug_types.h"

#include "base/map.h"
#include "model/cubin.h"
#include "model/members.h"

#include <string.h>
#include <sys/param.h>

/* clang-format off */
enum {
    TAG_ARRAY = 0x01, TAG_CLASS = 0x02, TAG_PARAMETER = 0x05, TAG_MEMBER = 0x0d, TAG_POINTER = 0x0f,
    TAG_REFERENCE = 0x10, TAG_STRUCT = 0x13, TAG_FUNCTION_TYPE = 0x15, TAG_TYPEDEF = 0x16,
    TAG_UNION = 0x17, TAG_INHERITANCE = 0x1c, TAG_SUBRANGE = 0x21, TAG_CONST = 0x26,
    TAG_FUNCTION = 0x2e, TAG_VARIABLE = 0x34, TAG_VOLATILE = 0x35, TAG_RESTRICT = 0x37,
};
enum {
    AT_NAME = 0x03, AT_BYTE_SIZE = 0x0b, AT_BIT_SIZE = 0x0d,
    AT_UPPER_BOUND = 0x2f, AT_COUNT = 0x37, AT_MEMBER_LOCATION = 0x38, AT_DECLARATION = 0x3c,
    AT_ENCODING = 0x3e, AT_TYPE = 0x49, AT_LINKAGE_NAME = 0x6e, AT_MIPS_LINKAGE_NAME = 0x2007,
};
enum {
    FORM_ADDR = 0x01, FORM_BLOCK2 = 0x03, FORM_BLOCK4 = 0x04, FORM_DATA2 = 0x05, FORM_DATA4 = 0x06,
    FORM_DATA8 = 0x07, FORM_STRING = 0x08, FORM_BLOCK = 0x09, FORM_BLOCK1 = 0x0a, FORM_DATA1 = 0x0b,
    FORM_FLAG = 0x0c, FORM_SDATA = 0x0d, FORM_UDATA = 0x0f, FORM_REF4 = 0x13,
    FORM_SEC_OFFSET = 0x17, FORM_EXPRLOC = 0x18, FORM_FLAG_PRESENT = 0x19,
};
/* clang-format on */
enum { ENCODING_FLOAT = 4, HEADER_BYTES = 11, MAX_DEPTH = 32, MAX_MEMBERS = 8 * MAX_ARGS + 1 };

/* A debugging information entry. Its children follow it, one level deeper. */
typedef struct {
    uint64_t tag, type, bytes, location, count, encoding, bit_size;
    const char *name, *linkage_name;
    int depth;
    bool is_declaration;
} entry;

typedef struct {
    buffer entries; /* of entry; a last one of depth 0 ends all children */
    map by_offset;  /* to a position in `entries` */
} debug_info;

static void debug_info_free(debug_info *d)
{
    buffer_free(&d->entries);
    map_free(&d->by_offset);
}

static uint64_t take_number(wire_reader *r, size_t bytes)
{
    uint64_t number = 0;
    wire_get(r, &number, bytes);
    return number;
}

static uint64_t take_leb128(wire_reader *r)
{
    uint64_t number = 0, byte = 0x80;
    for (int shift = 0; byte & 0x80; shift += 7) {
        byte = take_number(r, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
    }
    return number;
}

static void skip(wire_reader *r, uint64_t bytes)
{
    r->failed |= bytes > r->left;
    r->at += MIN(bytes, r->left);
    r->left -= MIN(bytes, r->left);
}

/* The only block that matters is a member's location: DW_OP_plus_uconst, and then the offset. */
static uint64_t take_block(wire_reader *r, uint64_t bytes)
{
    wire_reader inside = *r;
    skip(r, bytes);
    skip(&inside, 1);
    return take_leb128(&inside);
}

static uint64_t take_value(wire_reader *r, uint64_t form)
{
    static const uint8_t widths[] = {
        [FORM_ADDR] = 8,  [FORM_BLOCK2] = 2, [FORM_BLOCK4] = 4,    [FORM_DATA2] = 2,
        [FORM_DATA4] = 4, [FORM_DATA8] = 8,  [FORM_BLOCK1] = 1,    [FORM_DATA1] = 1,
        [FORM_FLAG] = 1,  [FORM_REF4] = 4,   [FORM_SEC_OFFSET] = 4};
    if (form == FORM_BLOCK1 || form == FORM_BLOCK2 || form == FORM_BLOCK4)
        return take_block(r, take_number(r, widths[form]));
    if (form < COUNT(widths) && widths[form])
        return take_number(r, widths[form]);
    if (form == FORM_BLOCK || form == FORM_EXPRLOC)
        return take_block(r, take_leb128(r));
    if (form == FORM_SDATA || form == FORM_UDATA)
        return take_leb128(r);
    if (form == FORM_STRING)
        skip(r, strnlen(r->at, r->left) + 1);
    else
        r->failed |= form != FORM_FLAG_PRESENT;
    return 1;
}

static void take_attribute(wire_reader *r, uint64_t attribute, uint64_t form, entry *e)
{
    const char *text = form == FORM_STRING ? r->at : "";
    const uint64_t value = take_value(r, form);
    uint64_t *const numbers[] = {
        [AT_BYTE_SIZE] = &e->bytes,          [AT_UPPER_BOUND] = &e->count, [AT_COUNT] = &e->count,
        [AT_MEMBER_LOCATION] = &e->location, [AT_ENCODING] = &e->encoding, [AT_TYPE] = &e->type,
        [AT_BIT_SIZE] = &e->bit_size};
    if (attribute < COUNT(numbers) && numbers[attribute])
        *numbers[attribute] = value + (attribute == AT_UPPER_BOUND);
    else if (attribute == AT_NAME)
        e->name = text;
    else if (attribute == AT_LINKAGE_NAME || attribute == AT_MIPS_LINKAGE_NAME)
        e->linkage_name = text;
    e->is_declaration |= attribute == AT_DECLARATION;
}

/* Abbreviations are numbered from 1. Appends a reader that starts at the tag of each. */
static void list_abbreviations(wire_reader r, buffer *out)
{
    while (take_leb128(&r) == ITEM_COUNT(wire_reader, out) + 1) {
        buffer_add(out, &r, sizeof r);
        take_leb128(&r);
        skip(&r, 1);
        while (take_leb128(&r))
            take_leb128(&r);
        skip(&r, 1);
    }
}

static entry take_entry(wire_reader *r, wire_reader abbreviation, int *depth)
{
    entry e = {.tag = take_leb128(&abbreviation), .name = "", .linkage_name = "", .depth = *depth};
    *depth += take_number(&abbreviation, 1) != 0;
    for (uint64_t attribute; (attribute = take_leb128(&abbreviation));)
        take_attribute(r, attribute, take_leb128(&abbreviation), &e);
    return e;
}

/* Reads the first compilation unit, which is the user's. Leaves no entries if it cannot. */
static tune_status read_entries(const buffer *image, debug_info *out, tune_error *err)
{
    const buffer info = cubin_section(image, ".debug_info");
    const buffer table = cubin_section(image, ".debug_abbrev");
    SCOPED(buffer) abbreviations = {0};
    list_abbreviations(wire_reader_of(&table), &abbreviations);
    wire_reader r = wire_reader_of(&info);
    skip(&r, HEADER_BYTES);
    int depth = 0;
    do {
        const uint64_t offset = info.length - r.left, code = take_leb128(&r);
        r.failed |= code > ITEM_COUNT(wire_reader, &abbreviations);
        if (code == 0 || r.failed) {
            depth--;
            continue;
        }
        const entry e = take_entry(&r, ITEMS(wire_reader, &abbreviations)[code - 1], &depth);
        TRY(map_put(&out->by_offset, offset, ITEM_COUNT(entry, &out->entries), err));
        buffer_add(&out->entries, &e, sizeof e);
    } while (depth > 0 && !r.failed);
    if (r.failed)
        buffer_truncate(&out->entries, 0);
    buffer_add(&out->entries, &(entry){.name = "", .linkage_name = ""}, sizeof(entry));
    TRY(buffer_status(&abbreviations, err));
    return buffer_status(&out->entries, err);
}

#define FOR_EACH_CHILD(child, parent)                                                              \
    for (const entry *(child) = (parent) + 1; (parent)->tag && (child)->depth > (parent)->depth;   \
         (child)++)                                                                                \
        if ((child)->depth == (parent)->depth + 1)

static member_kind handle_kind(const entry *type)
{
    return strcmp(type->name, "cudaTextureObject_t") == 0   ? MEMBER_TEXTURE
           : strcmp(type->name, "cudaSurfaceObject_t") == 0 ? MEMBER_SURFACE
                                                            : MEMBER_ANY;
}

/* The entry's type, without qualifiers or aliases other than CUDA's handles. Its tag is 0 for void.
 */
static const entry *type_of(const debug_info *d, const entry *e)
{
    static const entry none = {.name = ""};
    size_t position;
    for (int i = 0; i < MAX_DEPTH && map_find(&d->by_offset, e->type, &position); i++) {
        e = &ITEMS(entry, &d->entries)[position];
        if (e->tag != TAG_CONST && e->tag != TAG_VOLATILE && e->tag != TAG_RESTRICT &&
            (e->tag != TAG_TYPEDEF || handle_kind(e) != MEMBER_ANY))
            return e;
    }
    return &none;
}

static uint64_t element_count(const entry *array)
{
    uint64_t count = 1;
    FOR_EACH_CHILD(c, array)
    count *= c->tag == TAG_SUBRANGE ? c->count : 1;
    return count;
}

static uint64_t bytes_of(const debug_info *d, const entry *type)
{
    if (type->tag == TAG_ARRAY)
        return element_count(type) * bytes_of(d, type_of(d, type));
    const bool is_address =
        type->tag == TAG_POINTER || type->tag == TAG_REFERENCE || type->tag == TAG_TYPEDEF;
    return is_address ? sizeof(uint64_t) : type->bytes;
}

static member_kind kind_of(const debug_info *d, const entry *type)
{
    if (type->tag == TAG_TYPEDEF)
        return handle_kind(type);
    if (type->tag != TAG_POINTER && type->tag != TAG_REFERENCE)
        return type->encoding == ENCODING_FLOAT ? MEMBER_FLOAT : MEMBER_INTEGER;
    const uint64_t target = type_of(d, type)->tag;
    return target == TAG_FUNCTION_TYPE ? MEMBER_FUNCTION
           : target == TAG_POINTER     ? MEMBER_TABLE
                                       : MEMBER_POINTER;
}

/* Lists the members of one parameter. More than a spec could fill are left out. */
typedef struct {
    const debug_info *info;
    buffer *out, *name;
    uint64_t end; /* of the last member */
    int count, unions;
} member_writer;

static void write_type(member_writer *w, const entry *type, uint64_t offset);

static void write_number(member_writer *w, uint64_t offset, uint64_t bytes, member_kind kind)
{
    buffer_printf(w->out, ",%llu:%llu%c:%s", (unsigned long long)offset, (unsigned long long)bytes,
                  w->unions ? MEMBER_ANY : kind, buffer_text(w->name));
    w->end = offset + bytes;
    w->count++;
}

static bool is_data_member(const entry *e)
{
    return (e->tag == TAG_MEMBER || e->tag == TAG_INHERITANCE) && !e->is_declaration;
}

/* Bit fields share an integer, and ordinary members may lie in it too. So they are listed as its
 * other bytes, one by one, and an argument of any width can fill those. */
static void write_bit_field(member_writer *w, const entry *e, uint64_t offset)
{
    uint64_t end = e->location + bytes_of(w->info, type_of(w->info, e));
    for (const entry *next = e + 1; next->depth >= e->depth; next++)
        if (next->depth == e->depth && is_data_member(next) && !next->bit_size &&
            next->location > e->location)
            end = MIN(end, next->location);
    for (uint64_t at = MAX(offset + e->location, w->end); at < offset + end; at++)
        write_number(w, at, 1, MEMBER_INTEGER);
}

static void write_member(member_writer *w, const entry *e, uint64_t offset)
{
    const size_t length = w->name->length;
    if (*e->name && strncmp(e->name, "__", 2) != 0) /* as the compiler names a base class */
        buffer_printf(w->name, ".%s", e->name);
    if (e->bit_size)
        write_bit_field(w, e, offset);
    else
        write_type(w, type_of(w->info, e), offset + e->location);
    buffer_truncate(w->name, length);
}

static void write_union(member_writer *w, const entry *type, uint64_t offset)
{
    const entry *largest = NULL;
    FOR_EACH_CHILD(c, type)
    if (is_data_member(c) && (!largest || bytes_of(w->info, type_of(w->info, c)) >
                                              bytes_of(w->info, type_of(w->info, largest))))
        largest = c;
    w->unions++;
    if (largest)
        write_member(w, largest, offset);
    w->unions--;
}

static void write_array(member_writer *w, const entry *type, uint64_t offset)
{
    const entry *element = type_of(w->info, type);
    const size_t length = w->name->length;
    for (uint64_t i = 0; i < MIN(element_count(type), MAX_MEMBERS); i++) {
        buffer_printf(w->name, "[%d]", (int)i);
        write_type(w, element, offset + i * bytes_of(w->info, element));
        buffer_truncate(w->name, length);
    }
}

static void write_type(member_writer *w, const entry *type, uint64_t offset)
{
    if (w->count >= MAX_MEMBERS)
        return;
    if (type->tag == TAG_ARRAY) {
        write_array(w, type, offset);
    } else if (type->tag == TAG_UNION) {
        write_union(w, type, offset);
    } else if (type->tag == TAG_STRUCT || type->tag == TAG_CLASS) {
        FOR_EACH_CHILD(c, type)
        if (is_data_member(c))
            write_member(w, c, offset);
    } else {
        write_number(w, offset, bytes_of(w->info, type), kind_of(w->info, type));
    }
}

static bool write_parameter(const debug_info *d, const entry *e, buffer *out)
{
    SCOPED(buffer) name = {0};
    const entry *type = type_of(d, e);
    buffer_add_text(&name, *e->name ? e->name : "(unnamed)");
    buffer_printf(out, "|%llu", (unsigned long long)bytes_of(d, type));
    write_type(&(member_writer){.info = d, .out = out, .name = &name}, type, 0);
    return bytes_of(d, type) > 0;
}

static bool describe(const debug_info *d, const char *lowered, int number, buffer *out)
{
    const entry *e = ITEMS(entry, &d->entries);
    const uint64_t tag = number < MAX_STEPS ? TAG_FUNCTION : TAG_VARIABLE;
    while (e->tag &&
           (e->tag != tag || e->is_declaration ||
            strcmp(*e->linkage_name || e->depth > 1 ? e->linkage_name : e->name, lowered) != 0))
        e++;
    const size_t start = out->length;
    buffer_printf(out, "#%d", number);
    bool is_known = e->tag == TAG_FUNCTION || (e->tag && write_parameter(d, e, out));
    FOR_EACH_CHILD(c, e)
    is_known &= c->tag != TAG_PARAMETER || write_parameter(d, c, out);
    buffer_add_item(out, "");
    if (!is_known)
        buffer_truncate(out, start);
    return is_known;
}

tune_status debug_types_describe(const program *debug, buffer *out, bool *is_complete,
                                 tune_error *err)
{
    SCOPED(debug_info) d = {0};
    TRY(read_entries(&debug->image, &d, err));
    *is_complete = debug->verdict == VERDICT_OK;
    int number = 0;
    FOR_EACH_ITEM (name, &debug->names)
        *is_complete &= describe(&d, name, number++, out);
    number = MAX_STEPS;
    FOR_EACH_ITEM (name, &debug->symbols)
        *is_complete &= describe(&d, name, number++, out);
    return buffer_status(out, err);
}
