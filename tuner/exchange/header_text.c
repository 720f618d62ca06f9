/* header_text.c - the pieces of C that the parts of a header are written with. */
#include "exchange/header.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* Three octal digits cannot run on into the next character, and "\?" starts no trigraph. */
static void write_string(const char *text, buffer *out)
{
    buffer_add_text(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        buffer_printf(out, strchr("\"\\?", *c) ? "\\%c" : isprint(*c) ? "%c" : "\\%03o", *c);
    buffer_add_text(out, "\"");
}

void write_number(value v, buffer *out)
{
    if (v.kind == VALUE_INT && v.integer == INT64_MIN)
        buffer_add_text(out, "(-9223372036854775807 - 1)");
    else
        value_write_macro(v, out);
}

void write_code(const header *h, const char *code)
{
    buffer *out = &h->exporter->out;
    const char *repeated = NULL;
    for (int dimension = 0; *code; code++)
        if (*code == '@' || *code == '$') {
            buffer_add_text(out, buffer_text(*code == '@' ? &h->lower : &h->upper));
        } else if (*code == '~') {
            buffer_printf(out, "%d", dimension);
        } else if (*code != '^') {
            buffer_add(out, code, 1);
        } else if (!repeated) {
            repeated = code;
            dimension = 0;
        } else if (++dimension < h->exporter->info->rank) {
            code = repeated;
        } else {
            repeated = NULL;
        }
}

void write_integers(const int64_t *numbers, int count, buffer *out)
{
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%" PRId64, i ? ", " : "{", numbers[i]);
    buffer_add_text(out, "}");
}

static void write_field(const value *v, value_kind kind, buffer *out)
{
    buffer_add_text(out, ", ");
    if (kind == VALUE_TEXT) {
        SCOPED(buffer) text = {0};
        if (v)
            value_write_macro(*v, &text);
        write_string(buffer_text(&text), out);
        out->failed |= text.failed;
    } else {
        buffer_add_text(out, v && kind == VALUE_REAL && v->kind != kind ? "(double)" : "");
        write_number(v ? *v : (value){VALUE_INT, .integer = 0}, out);
    }
}

void write_entry(const header *h, const header_entry *w, buffer *out)
{
    const export_row *row = &w->row;
    const stored_problem *p = row->problem;
    buffer_add_text(out, "    {");
    write_string(p->device.name, out);
    buffer_printf(out, ", %d, ", p->device.arch);
    write_integers(w->timed.size.extent, w->timed.size.rank, out);
    buffer_printf(out, ", %.7g, ", w->timed.time_us);
    write_string(row->variant->name ? row->variant->name : "", out);
    for (size_t i = 0; i < name_count(h->exporter); i++)
        write_field(export_value(h->exporter, row, i), ITEMS(value_kind, &h->kinds)[i], out);
    buffer_printf(out, ", %d, %d, %d},\n", w->is_settled, w->is_only_here, w->is_checked);
}
