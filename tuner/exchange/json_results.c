#include "exchange/json_results.h"

#include "base/json_text.h"

#include <stdlib.h>
#include <string.h>

/* Moves the decimal point in the text: that is exact, and much quicker than printing a number. */
static void write_sample_in_ms(const char *us, size_t length, buffer *out)
{
    const size_t whole = strspn(us, "0123456789");
    if (whole == 0 || strspn(us, "0123456789.") != length) {
        const double number = strtod(us, NULL);
        write_ms(number < 1e38 && number > -1e38 ? number : 0, out);
        return;
    }
    const size_t before = whole > 3 ? whole - 3 : 0, moved = whole - before;
    char text[64] = "0.000";
    if (length > sizeof text - 8)
        return;
    if (before)
        *(char *)mempcpy(text, us, before) = '.';
    char *end = mempcpy(text + (before ? before + 1 : 5 - moved), us + before, moved);
    if (whole < length)
        end = mempcpy(end, us + whole + 1, length - whole - 1);
    buffer_add(out, text, (size_t)(end - text));
}

void write_samples_in_ms(const full_row *row, buffer *out)
{
    buffer_add_text(out, "[");
    for (const char *at = row->samples_us; *at && *at != ']';) {
        const size_t length = strcspn(++at, ",]");
        write_sample_in_ms(at, length, out);
        at += length;
        buffer_add(out, at, *at == ',');
    }
    buffer_add_text(out, "]");
}

void write_tune_problem(const stored_problem *p, buffer *out)
{
    buffer_add_text(out, "\"tune_problem\":{\"device\":");
    write_json_text(p->device.name, out);
    buffer_printf(out, ",\"arch\":\"%s\",\"sms\":%d,\"size\":\"%s\",\"cache\":\"%s\"",
                  arch_format(p->device.arch).text, p->device.sms, size_format(&p->size).text,
                  cache_mode_names[p->cache]);
    if (p->baseline_us > 0) {
        buffer_add_text(out, ",\"baseline\":");
        write_json_text(p->baseline, out);
        buffer_add_text(out, ",\"baseline_ms\":");
        write_ms(p->baseline_us, out);
    }
    if (p->baseline_us > 0 && p->tuned_baseline_us > 0) {
        buffer_add_text(out, ",\"tuned_baseline_ms\":");
        write_ms(p->tuned_baseline_us, out);
    }
    buffer_add_text(out, "}");
}

void write_result_end(exporter *e, const export_row *row)
{
    if (row->stored->verdict != VERDICT_OK)
        buffer_printf(&e->out, ",\"tune_status\":\"%s\"", verdict_names[row->stored->verdict]);
    write_added_names(e, row, ",\"tune_added_by_set\":\"", "\"");
    buffer_add_text(&e->out, "}");
}
