/* init_types.c - C++ types and declarations, as the types of a spec. */
#include "author/init_guess.h"

enum { MAX_ALIASES = 16 }; /* followed for one type; they may form a circle */

static const struct {
    data_type type;
    const char *names;
} plain_types[] = {
    {TYPE_I8, "char int8_t"},
    {TYPE_I16, "short int16_t"},
    {TYPE_I32, "int int32_t signed"},
    {TYPE_I64, "long longlong int64_t ptrdiff_t ssize_t"},
    {TYPE_U8, "uchar uint8_t bool"},
    {TYPE_U16, "ushort uint16_t"},
    {TYPE_U32, "uint uint32_t dim"},
    {TYPE_U64, "ulong ulonglong uint64_t size_t"},
    {TYPE_F16, "half __half"},
    {TYPE_BF16, "nv_bfloat16 __nv_bfloat16"},
    {TYPE_F32, "float"},
    {TYPE_F64, "double"},
};

static bool read_plain(const token *word, c_type *out)
{
    for (size_t i = 0; i < COUNT(plain_types); i++) {
        if (!token_among(word, plain_types[i].names))
            continue;
        /* In `long int` and `signed char`, the other word decides. */
        if (!out->known || !token_among(word, "int signed"))
            out->type = plain_types[i].type;
        return out->known = true;
    }
    return false;
}

static bool read_vector(const token *word, c_type *out)
{
    const token stem = {.text = word->text, .length = word->length - 1};
    const char digit = word->text[stem.length];
    if (digit < '1' || digit > '4' || !read_plain(&stem, out))
        return false;
    out->lanes = digit - '0';
    return true;
}

static void read_words(const guess *g, span words, int *aliases, c_type *out);

static void read_named(const guess *g, const token *name, int *aliases, c_type *out)
{
    if (++*aliases > MAX_ALIASES)
        return;
    for (int i = 0; i < g->type_count; i++) {
        if (token_same(g->types[i].name, name) && *aliases < MAX_ALIASES / 2) {
            read_words(g, g->types[i].words, aliases, out);
            return;
        }
    }
    const definition *found = source_find(&g->source, name);
    if (found && found->kind == DEFINES_STRUCT)
        out->record = found;
    else if (found && (found->kind == DEFINES_ALIAS || found->kind == DEFINES_CONSTANT))
        read_words(g, found->value, aliases, out);
}

static void read_words(const guess *g, span words, int *aliases, c_type *out)
{
    for (const token *t = words.first; t && t < words.end; t++) {
        if (token_among(t, "< ("))
            t = token_after_group(t) - 1;
        else if (token_is(t, "*"))
            out->pointers++;
        else if (token_is(t, "const"))
            out->constant |= out->pointers == 0;
        else if (t->kind == TOKEN_NAME && !read_plain(t, out) && !read_vector(t, out))
            read_named(g, t, aliases, out);
    }
    if (!span_find(words, "unsigned"))
        return;
    out->type = out->known ? out->type : TYPE_I32;
    out->type += out->type < TYPE_U8 ? TYPE_U8 - TYPE_I8 : 0;
    out->known = true;
}

c_type c_type_read(const guess *g, span words)
{
    c_type type = {.type = TYPE_F32, .lanes = 1};
    int aliases = 0;
    read_words(g, words, &aliases, &type);
    if (!type.record)
        return type;

    /* A struct of like numbers is laid out as a vector of them. */
    type.known = !span_find(type.record->value, "* [ (");
    type.lanes = 0;
    for (span rest = type.record->value; type.known && !span_is_empty(rest);) {
        span line = span_take(&rest, ";");
        c_type member = {.lanes = 1};
        aliases = 0;
        read_words(g, line, &aliases, &member);
        type.known = member.known && (type.lanes == 0 || member.type == type.type);
        type.type = member.type;
        for (; !span_is_empty(line); span_take(&line, ","))
            type.lanes += member.lanes;
    }
    if (!type.known || type.lanes == 0)
        return (c_type){TYPE_F32, 1, type.pointers, false, type.constant, type.record};
    return type;
}

int64_t c_type_bytes(const c_type *type)
{
    return type->pointers ? 8 : type->known ? (int64_t)type_size(type->type) * type->lanes : 0;
}

declarator declarator_read(const guess *g, span words)
{
    span whole = span_take(&words, "="), rest = whole;
    words = span_take(&rest, "[");
    declarator out = {.extents = {words.end, whole.end}};
    const token *last = words.first && words.end > words.first + 1 ? words.end - 1 : NULL;
    if (last && last->kind == TOKEN_NAME && !token_among(last, "int long char __restrict__")) {
        out.name = last;
        words.end = last;
    }
    out.type = c_type_read(g, words);
    return out;
}

/* Reads `float *a, b;`, in which the stars belong to the names. */
static int read_member_line(const guess *g, span line, declarator *out, int count)
{
    const span first = span_take(&line, ",");
    const declarator model = declarator_read(g, first);
    if (!model.name || count == MAX_GUESSED)
        return count;
    out[count++] = model;
    while (!span_is_empty(line) && count < MAX_GUESSED) {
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

int c_members_read(const guess *g, const definition *record, declarator *out)
{
    int count = 0;
    for (span rest = record->value; !span_is_empty(rest);) {
        span line = span_take(&rest, ";");
        /* A method's body ends without a semicolon, so a member may follow it. */
        FOR_EACH_TOKEN(t, line)
        if (token_is(t, "}") && t + 1 != line.end)
            line.first = t + 1;
        if (!span_find(line, "( static using typedef friend"))
            count = read_member_line(g, line, out, count);
    }
    return count;
}
