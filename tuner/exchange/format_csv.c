/* format_csv.c - recordings as CSV. db/csv.c does the parsing, since replays need it too. */
#include "exchange/formats.h"

#include "base/text.h"
#include "db/csv.h"

#include <ctype.h>
#include <string.h>

enum { ROWS_THAT_SHOW_A_FORMAT = 4 };

/* Gives 0 unless the text is digits, a point or a comma, and digits. */
static size_t decimals_of(const char *text)
{
    static const char digits[] = "0123456789";
    text += strspn(text, digits);
    if (*text != '.' && *text != ',')
        return 0;
    const size_t count = strspn(text + 1, digits);
    return text[1 + count] ? 0 : count;
}

/* Whether several cells show that the column's numbers always have the same decimals. */
static bool has_fixed_decimals(const result_table *t, int column)
{
    size_t decimals = 0, numbers = 0;
    for (size_t i = 0; i < ITEM_COUNT(result_row, &t->rows); i++) {
        const result_cell cell = result_table_cell(t, &ITEMS(result_row, &t->rows)[i], column);
        if (cell.is_empty)
            continue;
        if (numbers++ == 0)
            decimals = decimals_of(cell.text);
        if (decimals == 0 || decimals_of(cell.text) != decimals)
            return false;
    }
    return numbers >= ROWS_THAT_SHOW_A_FORMAT;
}

/* A row that has all its cells can only have lost the end of the last one. */
static bool last_row_looks_whole(const result_table *t, char last_byte)
{
    const size_t count = ITEM_COUNT(result_row, &t->rows);
    const int column = result_table_width(t) - 1;
    if (count == 0 || ITEMS(result_row, &t->rows)[count - 1].width <= column)
        return false;
    const char *text = result_table_cell(t, &ITEMS(result_row, &t->rows)[count - 1], column).text;
    const char *heading = result_table_column(t, column)->name;
    if (last_byte == '"' || text_index(text, verdict_names, VERDICT_COUNT) >= 0)
        return true;
    return *text ? has_fixed_decimals(t, column) : !*heading || strcasestr(heading, "baseline");
}

tune_status csv_read_whole_rows(input *in, result_table *out, int *dropped_line, tune_error *err)
{
    *dropped_line = 0;
    TRY(input_read_text(in, err));
    const csv_source source = {buffer_text(&in->bytes), in->path};
    const char *newline = strrchr(source.text, '\n');
    const tune_status status = csv_read(source, out, err);
    if (status == TUNE_NO_MEMORY || !newline || !newline[strspn(newline, "\n \t,;")])
        return status;
    if (status == TUNE_OK && !in->cut_short &&
        last_row_looks_whole(out, source.text[in->bytes.length - 1]))
        return TUNE_OK;
    buffer_truncate(&in->bytes, (size_t)(newline + 1 - source.text));
    *dropped_line = 1;
    for (const char *c = source.text; *c; c++)
        *dropped_line += *c == '\n';
    result_table_free(out);
    return csv_read(source, out, err);
}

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
    write_headings(e, "status,time_ms,baseline,baseline_ms,tuned_baseline_ms\n");
    FOR_EACH_PROBLEM (p, e) {
        SCOPED(buffer) first_cells = {0};
        csv_write_text(p->device.name, &first_cells);
        buffer_printf(&first_cells, ",%s,%d,%s,%s,", arch_format(p->device.arch).text,
                      p->device.sms, cache_mode_names[p->cache], size_format(&p->size).text);
        TRY(export_each_row(e, p, ALL_ROWS, write_row, &first_cells, err));
    }
    return TUNE_OK;
}
