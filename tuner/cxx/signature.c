#include "cxx/signature.h"

#include <string.h>

enum { MAX_ALIASES = 16 }; /* the most to follow for one type, since they may form a cycle */

/* The other names include the stems of vector types, such as the `uchar` of uchar4. */
static const struct {
    data_type type, if_unsigned;
    const char *standard_names, *other_names;
} number_types[] = {
    {TYPE_I8, TYPE_U8, "char int8_t", ""},
    {TYPE_I16, TYPE_U16, "short int16_t", ""},
    {TYPE_I32, TYPE_U32, "int int32_t", "signed"},
    {TYPE_I64, TYPE_U64, "long int64_t", "longlong ptrdiff_t ssize_t"},
    {TYPE_U8, TYPE_U8, "uint8_t", "uchar __nv_fp8_storage_t"},
    {TYPE_U16, TYPE_U16, "uint16_t", "ushort"},
    {TYPE_U32, TYPE_U32, "uint32_t", "uint dim"},
    {TYPE_U64, TYPE_U64, "uint64_t size_t", "ulong ulonglong"},
    {TYPE_F16, TYPE_F16, "half __half", "Half"},
    {TYPE_BF16, TYPE_BF16, "nv_bfloat16 __nv_bfloat16", "BFloat16"},
    {TYPE_F32, TYPE_F32, "float", ""},
    {TYPE_F64, TYPE_F64, "double", ""},
    {TYPE_BOOL, TYPE_BOOL, "bool", ""},
    {TYPE_E4M3, TYPE_E4M3, "", "__nv_fp8_e4m3 __nv_fp8x2_e4m3 __nv_fp8x4_e4m3 Float8_e4m3fn"},
    {TYPE_E5M2, TYPE_E5M2, "", "__nv_fp8_e5m2 __nv_fp8x2_e5m2 __nv_fp8x4_e5m2 Float8_e5m2"},
    {TYPE_C64, TYPE_C64, "", "cuFloatComplex cuComplex cufftComplex"},
    {TYPE_C128, TYPE_C128, "", "cuDoubleComplex cufftDoubleComplex"},
};

static bool read_number(const token *word, c_type *out)
{
    for (size_t i = 0; i < COUNT(number_types); i++) {
        const bool is_standard = token_among(word, number_types[i].standard_names);
        if (!is_standard && !token_among(word, number_types[i].other_names))
            continue;
        /* In `long int` and `signed char`, the other word decides. */
        if (!out->known || !token_among(word, "int signed"))
            out->type = number_types[i].type;
        if (strncmp(word->text, "__nv_fp8x", strlen("__nv_fp8x")) == 0)
            out->lanes = word->text[strlen("__nv_fp8x")] - '0';
        out->is_standard |= is_standard;
        out->is_bool |= token_is(word, "bool");
        return out->known = true;
    }
    return false;
}

static bool read_vector(const token *word, c_type *out)
{
    const token stem = {.text = word->text, .length = word->length - 1};
    const char digit = word->text[stem.length];
    if (digit < '1' || digit > '4' || !read_number(&stem, out))
        return false;
    out->lanes = digit - '0';
    out->is_standard = out->is_bool = false;
    return true;
}

static void read_words(const type_scope *scope, span words, int *aliases, c_type *out);

static void read_named(const type_scope *scope, const token *name, int *aliases, c_type *out)
{
    if (++*aliases > MAX_ALIASES)
        return;
    for (int i = 0; i < scope->template_arg_count; i++) {
        if (token_same(scope->template_args[i].name, name) && *aliases < MAX_ALIASES / 2) {
            read_words(scope, scope->template_args[i].words, aliases, out);
            return;
        }
    }
    const declaration *found = scope->outline ? outline_definition(scope->outline, name) : NULL;
    if (found && found->defines == DEFINES_STRUCT)
        out->record = found;
    else if (found && (found->defines == DEFINES_ALIAS || found->defines == DEFINES_CONSTANT))
        read_words(scope, found->value, aliases, out);
}

/* Reads the T of complex<T>, in any library's namespace. */
static void read_complex(const type_scope *scope, span words, int *aliases, c_type *out)
{
    c_type part = {.type = TYPE_F32, .lanes = 1};
    if (++*aliases <= MAX_ALIASES)
        read_words(scope, words, aliases, &part);
    out->known = part.known;
    out->type = part.type == TYPE_F32 ? TYPE_C64 : part.type == TYPE_F64 ? TYPE_C128 : part.type;
    out->lanes = type_is_complex(out->type) ? 1 : 2;
}

static void read_words(const type_scope *scope, span words, int *aliases, c_type *out)
{
    for (const token *t = words.first; t && t < words.end; t++) {
        if (token_is(t, "complex") && token_is(t + 1, "<"))
            read_complex(scope, span_inside(t + 1), aliases, out);
        else if (token_among(t, "cudaTextureObject_t CUtexObject"))
            out->is_texture = true;
        else if (token_among(t, "< ("))
            t = token_after_group(t) - 1;
        else if (token_is(t, "*"))
            out->pointers++;
        else if (token_is(t, "const"))
            out->is_const |= out->pointers == 0;
        else if (t->kind == TOKEN_NAME && !read_number(t, out) && !read_vector(t, out))
            read_named(scope, t, aliases, out);
    }
    if (!span_find(words, "unsigned"))
        return;
    out->type = out->known ? out->type : TYPE_I32;
    for (size_t i = 0; i < COUNT(number_types); i++)
        if (out->type == number_types[i].type)
            out->type = number_types[i].if_unsigned;
    out->known = true;
}

c_type c_type_read(const type_scope *scope, span words)
{
    c_type type = {.type = TYPE_F32, .lanes = 1};
    int aliases = 0;
    read_words(scope, words, &aliases, &type);
    if (!type.record)
        return type;

    /* A struct of numbers of one type is laid out as a vector of them. */
    type.known = !span_find(type.record->value, "* [ (");
    type.lanes = 0;
    for (span rest = type.record->value; type.known && !span_is_empty(rest);) {
        span line = span_take(&rest, ";");
        c_type member = {.lanes = 1};
        aliases = 0;
        read_words(scope, line, &aliases, &member);
        type.known = member.known && (type.lanes == 0 || member.type == type.type);
        type.type = member.type;
        for (; !span_is_empty(line); span_take(&line, ","))
            type.lanes += member.lanes;
    }
    if (!type.known || type.lanes == 0)
        return (c_type){false, TYPE_F32, 1, type.pointers, type.is_const, .record = type.record};
    return type;
}

int64_t c_type_bytes(const c_type *type)
{
    return type->pointers ? 8 : type->known ? (int64_t)type_size(type->type) * type->lanes : 0;
}

declarator declarator_read(const type_scope *scope, span words)
{
    const span text = words, whole = span_take(&words, "=");
    span rest = whole;
    words = span_take(&rest, "[");
    declarator out = {.text = text, .extents = {words.end, whole.end}};
    const token *last = words.first && words.end > words.first + 1 ? words.end - 1 : NULL;
    if (last && last->kind == TOKEN_NAME && !token_among(last, "int long char __restrict__")) {
        out.name = last;
        words.end = last;
    }
    out.type = c_type_read(scope, words);
    return out;
}

/* Reads `float *a, b;`, in which the stars belong to the names. */
static int read_member_line(const type_scope *scope, span line, declarator *out, int count)
{
    const span first = span_take(&line, ",");
    const declarator model = declarator_read(scope, first);
    if (!model.name || count == MAX_ARGS)
        return count;
    out[count++] = model;
    while (!span_is_empty(line) && count < MAX_ARGS) {
        span next = span_take(&line, ",");
        declarator member = model;
        member.type.pointers -= span_find(first, "*") != NULL;
        for (; !span_is_empty(next) && next.first->kind != TOKEN_NAME; next.first++)
            member.type.pointers += token_is(next.first, "*");
        if (span_is_empty(next))
            continue;
        member.name = next.first++;
        member.extents = span_take(&next, "=");
        out[count++] = member;
    }
    return count;
}

int members_read(const type_scope *scope, const declaration *record, declarator out[MAX_ARGS])
{
    int count = 0;
    for (span rest = record->value; !span_is_empty(rest);) {
        span line = span_take(&rest, ";");
        /* A method's body ends without a semicolon, so a member may follow it. */
        for (const token *t = line.first; t != line.end; t++)
            if (token_is(t, "}") && t + 1 != line.end)
                line.first = t + 1;
        if (!span_find(line, "( static using typedef friend"))
            count = read_member_line(scope, line, out, count);
    }
    return count;
}

void signature_read(const type_scope *scope, const declaration *function, signature *out)
{
    const token *open = function->name + 1;
    open = token_is(open, "<") ? token_after_group(open) : open;
    span rest = token_is(open, "(") ? span_inside(open) : (span){0};
    /* A directive, a call, a pack or a lone word may stand for any number of parameters. */
    out->is_certain = rest.first && token_is(rest.end, ")") &&
                      open->text + 1 + strcspn(open->text + 1, "#(.") > rest.end->text;
    for (out->count = 0; !span_is_empty(rest) && out->count < MAX_ARGS; out->count++) {
        if (span_name(rest) && token_is(rest.first, "void"))
            break;
        const span words = span_take(&rest, ",");
        out->is_certain &= words.end - words.first > 1;
        out->parameters[out->count] = declarator_read(scope, words);
    }
    out->is_certain &= span_is_empty(rest);
}

const declaration *signature_find(const outline *o, const char *entry)
{
    const char *colon = memrchr(entry, ':', strcspn(entry, "<")),
               *start = colon ? colon + 1 : entry;
    const token name = {.text = start, .length = strcspn(start, "< ")};
    const declaration *found = NULL;
    for (const declaration *d = outline_declaration(o, &name); d; d = d->namesake) {
        if (d->kind != DECLARES_FUNCTION || !d->defines || !token_is(d->name + 1, "("))
            continue;
        if (found)
            return NULL;
        found = d;
    }
    return found;
}
