/* format_json.c - all that is known of the results, as one JSON object with a result a line. */
#include "exchange/formats.h"

#include "base/json_text.h"
#include "base/text.h"

#include <inttypes.h>

/* Each writes `key`, which includes its punctuation, and then the value, or null for "" or 0. */

static void write_text(const char *key, const char *text, buffer *out)
{
    buffer_add_text(out, key);
    if (*text)
        write_json_text(text, out);
    else
        buffer_add_text(out, "null");
}

static void write_number(const char *key, double number, int digits, buffer *out)
{
    char text[32] = "null";
    if (number > 0 && number < 1e300)
        snprintf(text, sizeof text, "%.*g", digits, number);
    buffer_add_text(out, key);
    buffer_add_text(out, text);
}

static void write_count(const char *key, int count, bool is_known, buffer *out)
{
    buffer_add_text(out, key);
    if (is_known)
        value_write((value){VALUE_INT, .integer = count}, out);
    else
        buffer_add_text(out, "null");
}

static tune_status write_row(exporter *e, const export_row *row, void *context, tune_error *err)
{
    (void)context, (void)err;
    const full_row *r = row->stored;
    buffer *out = &e->out;
    buffer_add_text(out, row->number ? ",\n{\"config\":" : "\n{\"config\":");
    buffer_add_text(out, r->config);
    write_text(",\"status\":", verdict_names[r->verdict], out);
    write_number(",\"time_us\":", r->time_us, 7, out);
    if (r->sample_count > 1 && r->spread == 0)
        buffer_add_text(out, ",\"spread\":0");
    else
        write_number(",\"spread\":", r->spread, 4, out);
    buffer_add_text(out, ",\"samples_us\":");
    buffer_add_text(out, *r->samples_us ? r->samples_us : "[]");
    write_text(",\"flags\":", r->flags, out);
    const bool compiled = r->needs.registers > 0;
    write_count(",\"registers\":", r->needs.registers, compiled, out);
    write_count(",\"shared_bytes\":", r->needs.static_shared, compiled, out);
    write_count(",\"spill_bytes\":", r->needs.spill_bytes, compiled, out);
    buffer_add_text(out, ",\"metrics\":{");
    for (int i = 0; i < row->metric_count; i++) {
        write_text(i ? "," : "", row->metrics[i].name, out);
        buffer_printf(out, ":%s", real_format(row->metrics[i].value).text);
    }
    write_text("},\"message\":", r->message, out);
    buffer_add_text(out, r->finalist ? ",\"finalist\":true" : ",\"finalist\":false");
    buffer_add_text(out, r->winner ? ",\"winner\":true}" : ",\"winner\":false}");
    return TUNE_OK;
}

static tune_status write_problem(exporter *e, const stored_problem *p, tune_error *err)
{
    buffer *out = &e->out;
    write_text("\n{\"device\":", p->device.name, out);
    write_text(",\"arch\":", arch_format(p->device.arch).text, out);
    write_count(",\"sms\":", p->device.sms, p->device.sms > 0, out);
    for (int i = 0; i < p->size.rank; i++)
        buffer_printf(out, "%s%" PRId64, i ? "," : ",\"size\":[", p->size.extent[i]);
    write_text("],\"cache\":", cache_mode_names[p->cache], out);
    write_text(",\"origin\":", origin_names[p->origin], out);
    buffer_printf(out, ",\"settled\":%s,\"ties\":%d", p->settled ? "true" : "false", p->ties);
    write_text(",\"baseline\":", p->baseline, out);
    write_number(",\"baseline_us\":", p->baseline_us, 7, out);
    write_number(",\"tuned_baseline_us\":", p->tuned_baseline_us, 7, out);
    write_number(",\"flops\":", p->flops, 17, out);
    write_number(",\"bytes\":", p->bytes, 17, out);
    buffer_add_text(out, ",\"results\":[");
    TRY(export_each_row(e, p, ALL_ROWS, write_row, NULL, err));
    buffer_add_text(out, "]}");
    return TUNE_OK;
}

tune_status export_json(exporter *e, tune_error *err)
{
    write_text("{\"kernel\":", e->info->label, &e->out);
    for (int i = 0; i < e->info->rank; i++)
        write_text(i ? "," : ",\"dimensions\":[", e->info->dimensions[i], &e->out);
    buffer_add_text(&e->out, "],\"problems\":[");
    FOR_EACH_PROBLEM (p, e) {
        buffer_add_text(&e->out, p == ITEMS(stored_problem, &e->problems) ? "" : ",");
        TRY(write_problem(e, p, err));
    }
    buffer_add_text(&e->out, "]");
    write_objective(e, ",\"objective\":");
    buffer_add_text(&e->out, "}\n");
    return TUNE_OK;
}
