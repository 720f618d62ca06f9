#include "cxx/signature.h"

#include "base/text.h"
#include "cxx/outline.h"
#include "cxx/scan.h"

#include <stdio.h>
#include <string.h>

/* Bytes are missing, because a pointer to them may stand for any memory. */
static const struct {
    const char *words;
    data_type type;
} plain_types[] = {
    {"float", TYPE_F32},
    {"double", TYPE_F64},
    {"half __half", TYPE_F16},
    {"nv_bfloat16 __nv_bfloat16", TYPE_BF16},
    {"short int long size_t int16_t int32_t int64_t uint16_t uint32_t uint64_t", TYPE_I32},
};

static void take_word(const token *t, parameter *p)
{
    p->is_bool |= token_is(t, "bool");
    for (size_t i = 0; i < COUNT(plain_types); i++)
        if (token_among(t, plain_types[i].words)) {
            p->is_plain = true;
            p->type = plain_types[i].type;
        }
}

/* Reads up to the next comma or `close`, and returns where that is. */
static const token *read_parameter(const token *first, const token *close, parameter *p)
{
    *p = (parameter){0};
    int stars = 0;
    const token *t = first;
    for (; t < close && !token_is(t, ","); t = token_is(t, "<") ? token_after_group(t) : t + 1) {
        stars += token_among(t, "* [");
        if (t + 1 < close && !token_among(t + 1, ", [ =")) /* or it is the name */
            take_word(t, p);
    }
    t = t < close ? t : close;
    p->is_pointer = stars > 0;
    p->is_plain &= stars < 2;
    if (t > first)
        snprintf(p->text, sizeof p->text, "%.*s", (int)(t[-1].text + t[-1].length - first->text),
                 first->text);
    p->text[strcspn(p->text, "\n")] = '\0';
    text_make_utf8(p->text);
    return t;
}

/* A lone word, a call or a pack may stand for any number of parameters. */
static int read_list(const token *open, parameter out[MAX_ARGS])
{
    const token *close = token_after_group(open) - 1;
    if (!token_is(close, ")"))
        return -1;
    const size_t length = (size_t)(close->text - open->text);
    for (const char *sign = "#(."; *sign; sign++)
        if (memchr(open->text + 1, *sign, length - 1))
            return -1;
    int count = 0;
    for (const token *t = open + 1; t < close; count++) {
        const token *end = count < MAX_ARGS ? read_parameter(t, close, &out[count]) : t;
        if (end - t < 2)
            return -1;
        t = end + 1;
    }
    return count;
}

static bool defines(const declaration *d, const token *name)
{
    return d->kind == DECLARES_FUNCTION && d->name && token_same(d->name, name) &&
           token_is(d->name + 1, "(") && token_is(d->body, "{");
}

static tune_status read_place(const scanned_file *f, const token *t, signature *out,
                              tune_error *err)
{
    buffer place = {0};
    scan_write_place(f, t, &place);
    text_copy(out->place, sizeof out->place, buffer_text(&place));
    const tune_status status = buffer_status(&place, err);
    buffer_free(&place);
    return status;
}

static tune_status search_file(const scanned_file *f, const token *name, int *found, signature *out,
                               tune_error *err)
{
    outline o;
    tune_status status = outline_read(ITEMS(token, &f->tokens), NULL, NULL, &o, err);
    for (size_t i = 0; status == TUNE_OK && i < ITEM_COUNT(declaration, &o.declarations); i++) {
        const declaration *d = &ITEMS(declaration, &o.declarations)[i];
        if (!defines(d, name))
            continue;
        out->count = ++*found == 1 ? read_list(d->name + 1, out->parameters) : -1;
        status = read_place(f, d->name, out, err);
    }
    outline_free(&o);
    return status;
}

static token bare_name(const char *entry)
{
    const char *end = entry + strcspn(entry, "<"), *colon = memrchr(entry, ':', end - entry);
    const char *start = colon ? colon + 1 : entry;
    return (token){.kind = TOKEN_NAME, .text = start, .length = strcspn(start, "< ")};
}

tune_status signature_read(const unit *u, const char *entry, signature *out, tune_error *err)
{
    out->count = -1;
    const token name = bare_name(entry);
    int found = 0;
    scan s;
    tune_status status = scan_unit(u, &s, err);
    for (size_t i = 0; status == TUNE_OK && i < scan_count(&s); i++)
        status = search_file(scan_at(&s, i), &name, &found, out, err);
    scan_free(&s);
    return status;
}
