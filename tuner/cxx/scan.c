#include "cxx/scan.h"

#include <stdlib.h>
#include <string.h>

tune_status scan_unit(const unit *u, scan *out, tune_error *err)
{
    *out = (scan){0};
    const char *name = NULL;
    FOR_EACH_ITEM (item, &u->sources->items) {
        if (name) {
            scanned_file *f = buffer_extend(&out->files, sizeof *f);
            if (!f)
                return fail_no_memory(err);
            *f = (scanned_file){name, item, {0}};
            TRY(tokens_split(item, &f->tokens, err));
        }
        name = name ? NULL : item;
    }
    if (scan_count(out) == 0)
        return fail(err, TUNE_BAD_INPUT, "there is no source to compile");
    return tokens_split(buffer_text(&u->macros), &out->macros, err);
}

void scan_free(scan *s)
{
    for (size_t i = 0; i < scan_count(s); i++)
        buffer_free(&ITEMS(scanned_file, &s->files)[i].tokens);
    buffer_free(&s->files);
    buffer_free(&s->macros);
}

size_t scan_count(const scan *s)
{
    return ITEM_COUNT(scanned_file, &s->files);
}

const scanned_file *scan_at(const scan *s, size_t index)
{
    return &ITEMS(scanned_file, &s->files)[index];
}

const scanned_file *scan_included(const scan *s, const token *header)
{
    const token name = token_inside(header);
    for (size_t i = 0; i < scan_count(s); i++)
        if (token_is(&name, scan_at(s, i)->name))
            return scan_at(s, i);
    return NULL;
}

const token *scan_macro(const scan *s, const token *name)
{
    const token *last = NULL;
    for (const token *t = ITEMS(token, &s->macros); t->kind != TOKEN_END; t++)
        if (token_opens(t, "define") && token_same(t + 2, name))
            last = t;
    return name->kind == TOKEN_NAME ? last : NULL;
}

/* sources.c opens a file with `#line 1 "path"`, where escapes have three octal digits. */
static bool names_its_path(const scanned_file *f)
{
    const token *first = ITEMS(token, &f->tokens);
    return token_opens(first, "line") && first[2].kind == TOKEN_NUMBER &&
           first[3].kind == TOKEN_LITERAL;
}

int scan_line(const scanned_file *f, const token *t)
{
    return t->line - names_its_path(f);
}

/* The texts of a unit's files lie in one buffer, in order. */
void scan_write_place(const scan *s, const token *t, buffer *out)
{
    const scanned_file *f = scan_at(s, scan_count(s) - 1);
    while (f > scan_at(s, 0) && f->text > t->text)
        f--;
    const token *first = ITEMS(token, &f->tokens);
    if (!names_its_path(f)) {
        buffer_printf(out, "%s(%d)", f->name, t->line);
        return;
    }
    const char *end = first[3].text + first[3].length - 1;
    for (const char *c = first[3].text + 1; c < end; c++) {
        const bool escape = *c == '\\' && end - c > 3;
        buffer_printf(out, "%c", escape ? (c[1] - '0') * 64 + (c[2] - '0') * 8 + c[3] - '0' : *c);
        c += escape ? 3 : 0;
    }
    buffer_printf(out, "(%d)", scan_line(f, t));
}

bool scan_message_is_about(const scan *s, span text, const char *message)
{
    SCOPED(buffer) place = {0};
    scan_write_place(s, text.first, &place);
    const char *line = place.failed ? NULL : strrchr(place.data, '(') + 1;
    if (!line || strncmp(message, place.data, (size_t)(line - place.data)) != 0)
        return false;
    const long below = strtol(message + (line - place.data), NULL, 10) - strtol(line, NULL, 10);
    return below >= 0 && below <= text.end[-1].line - text.first->line;
}
