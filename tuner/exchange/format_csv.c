/* format_csv.c - recordings as CSV. */
#include "exchange/formats.h"

#include "base/text.h"
#include "db/csv.h"

#include <ctype.h>
#include <string.h>

/* A reserved heading is read in any case, so it gets a capital if a tunable has its name. */
static void write_headings(exporter *e, const char *headings)
{
    while (*headings) {
        const size_t length = strcspn(headings, ",\n");
        bool taken = false;
        for (size_t i = 0; i < name_count(e); i++)
            taken |= strlen(name_at(e, i)) == length && !strncmp(name_at(e, i), headings, length);
        buffer_printf(&e->out, "%c%.*s", taken ? toupper(*headings) : *headings, (int)length,
                      headings + 1);
        headings += length + 1;
    }
}

static void write_config(exporter *e, const export_row *row)
{
    if (row->variant->name)
        buffer_printf(&e->out, "%s,", row->variant->name);
    for (size_t i = 0; i < name_count(e); i++) {
        const value *v = export_value(e, row, i);
        if (v && v->kind == VALUE_TEXT)
            csv_write_text(v->text, &e->out);
        else if (v)
            value_write(*v, &e->out);
        buffer_add_text(&e->out, ",");
    }
    write_added_names(e, row, "", "");
    buffer_add_text(&e->out, e->has_added_values ? "," : "");
}

static void write_metric_headings(exporter *e)
{
    FOR_EACH_ITEM (name, &e->metrics) {
        SCOPED(buffer) heading = {0};
        const bool ranks = strcmp(name, e->objective.metric) == 0;
        buffer_printf(&heading, "%s%s", ranks ? objective_prefix(&e->objective) : METRIC_HEADING,
                      name);
        csv_write_text(buffer_text(&heading), &e->out);
        buffer_add_text(&e->out, ",");
        e->out.failed |= heading.failed;
    }
}

static void write_metrics(exporter *e, const export_row *row)
{
    FOR_EACH_ITEM (name, &e->metrics) {
        for (int i = 0; i < row->metric_count; i++)
            if (strcmp(row->metrics[i].name, name) == 0)
                buffer_add_text(&e->out, real_format(row->metrics[i].value).text);
        buffer_add_text(&e->out, ",");
    }
}

/* A time of 0 is an empty cell. */
static void write_time(double time_us, const char *separator, buffer *out)
{
    if (time_us > 0)
        write_ms(time_us, out);
    buffer_add_text(out, separator);
}

static tune_status write_row(exporter *e, const export_row *row, void *first_cells, tune_error *err)
{
    const stored_problem *p = row->problem;
    buffer *out = &e->out;
    TRY(buffer_status(first_cells, err));
    buffer_add_text(out, buffer_text(first_cells));
    write_config(e, row);
    buffer_add_text(out, verdict_names[row->stored->verdict]);
    buffer_add_text(out, ",");
    write_time(row->stored->time_us, ",", out);
    write_metrics(e, row);
    const bool with_baseline = row->number == 0 && p->baseline_us > 0;
    if (with_baseline)
        csv_write_text(p->baseline, out);
    buffer_add_text(out, ",");
    write_time(with_baseline ? p->baseline_us : 0, ",", out);
    write_time(with_baseline ? p->tuned_baseline_us : 0, "\n", out);
    return TUNE_OK;
}

tune_status export_csv(exporter *e, tune_error *err)
{
    write_headings(e, "device,arch,sms,cache,size,");
    write_headings(e, e->info->layout.variants[0].name ? "variant," : "");
    for (size_t i = 0; i < name_count(e); i++)
        buffer_printf(&e->out, "%s,", name_at(e, i));
    write_headings(e, e->has_added_values ? "added_by_set," : "");
    write_headings(e, "status,time_ms,");
    write_metric_headings(e);
    write_headings(e, "baseline,baseline_ms,tuned_baseline_ms\n");
    FOR_EACH_PROBLEM (p, e) {
        SCOPED(buffer) first_cells = {0};
        csv_write_text(p->device.name, &first_cells);
        buffer_printf(&first_cells, ",%s,%d,%s,%s,", arch_format(p->device.arch).text,
                      p->device.sms, cache_mode_names[p->cache], size_format(&p->size).text);
        TRY(export_each_row(e, p, ALL_ROWS, write_row, &first_cells, err));
    }
    return TUNE_OK;
}
