#include "exchange/import_objective.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *without_prefix(const char *text)
{
    const char *name = objective_after_prefix(text);
    return name ? name : text;
}

static bool ends_with_any(const char *text, size_t length, const char *const *endings)
{
    for (; *endings; endings++)
        if (length >= strlen(*endings) &&
            strncasecmp(text + length - strlen(*endings), *endings, strlen(*endings)) == 0)
            return true;
    return false;
}

/* "max:" for work over time or energy, as in GFLOP/s, GB/s and TFLOPS/W. "min:" for a time or an
 * energy, as in nvml_energy. NULL for any other name. */
static const char *usual_way(const char *name)
{
    static const char *const gains[] = {"flops", "tflop_s", "gb_s", "fitness", NULL},
                             *const costs[] = {"time", "energy", "EnergyConsumption",
                                               "cost", "loss",   NULL},
                             *const work[] = {"flop", "flops", "KB", "MB", "GB", "TB", "GiB", NULL},
                             *const per[] = {"/s", "/W", "/J", NULL};
    const size_t length = strlen(name), numerator = strcspn(name, "/");
    if (numerator < length)
        return ends_with_any(name, numerator, work) && ends_with_any(name, length, per) ? "max:"
                                                                                        : NULL;
    if (strcasestr(name, "per_") || strcasestr(name, "per "))
        return NULL;
    return ends_with_any(name, length, gains)   ? "max:"
           : ends_with_any(name, length, costs) ? "min:"
                                                : NULL;
}

tune_status import_objective(const result_file *file, const char *given, const objective *own,
                             objective *out, tune_error *err)
{
    const char *path = file->table.name, *first = buffer_item(&file->objectives, 0);
    if (!given && buffer_item(&file->objectives, 1))
        return fail(
            err, TUNE_BAD_INPUT,
            "%s has several objectives, such as %.60s and %.60s: choose one with --objective", path,
            first, buffer_item(&file->objectives, 1));
    const char *text = given ? given : first ? first : "time";
    const char *name = without_prefix(text);
    const bool says_way = name != text;
    if (!metric_name_is_valid(name))
        return fail(err, TUNE_BAD_INPUT,
                    "%s: the objective's name must have 1 to %d bytes: rename it in the file, or "
                    "give --objective time",
                    path, METRIC_NAME_BYTES - 1);
    const char *way = says_way || strcmp(name, own->metric) == 0 ? "" : usual_way(name);
    FOR_EACH_ITEM (stated, &file->objectives)
        if (!says_way && objective_after_prefix(stated) &&
            strcmp(without_prefix(stated), name) == 0)
            return objective_parse(stated, 0, own, out, err);
    if (!way)
        return fail(err, TUNE_BAD_INPUT,
                    "%s: is more or less of the objective %s better? Give --objective 'max:%s' or "
                    "'min:%s'; --objective time ranks by time",
                    path, name, name, name);
    char whole[sizeof "max:" + METRIC_NAME_BYTES];
    snprintf(whole, sizeof whole, "%s%s", way, text);
    return objective_parse(whole, 0, own, out, err);
}

tune_status import_mark_metric(result_table *table, const char *given, tune_error *err)
{
    if (!given || !table->separator)
        return TUNE_OK;
    const char *name = without_prefix(given);
    for (int i = 0; strcmp(name, "time") != 0 && i < result_table_width(table); i++) {
        result_column *column = result_table_column(table, i);
        if (column->is_reserved || strcmp(column->name, name) != 0)
            continue;
        SCOPED(buffer) heading = {0};
        buffer_printf(&heading, METRIC_HEADING "%s", name);
        const char *kept = heading.failed ? NULL : arena_text(&table->memory, heading.data);
        if (!kept)
            return fail_no_memory(err);
        *column = (result_column){kept, COLUMN_OTHER, true};
    }
    return TUNE_OK;
}

static const char *metric_in(const result_table *table, int position)
{
    const result_column *column = result_table_column(table, position);
    return column->is_reserved ? result_column_metric(column) : NULL;
}

bool import_has_metrics(const result_table *table)
{
    for (int i = 0; i < result_table_width(table); i++)
        if (metric_in(table, i))
            return true;
    return false;
}

static tune_status add_metric(const result_table *table, const result_row *row, int column,
                              const char *name, outcome *out, const char **left_out,
                              tune_error *err)
{
    const result_cell cell = result_table_cell(table, row, column);
    const value v = cell.value;
    if (cell.is_empty || strcasecmp(cell.text, "nan") == 0)
        return TUNE_OK;
    const char *shown = text_is_one_line(name) ? name : "?";
    if (v.kind != VALUE_INT && v.kind != VALUE_REAL)
        return fail(err, TUNE_BAD_INPUT, "line %d: the metric %.60s is no plain number", row->line,
                    shown);
    if (!outcome_set_metric(out, name, v.kind == VALUE_INT ? (double)v.integer : v.real))
        *left_out = shown;
    return TUNE_OK;
}

tune_status import_metrics(const result_table *table, size_t row, const objective *first,
                           outcome *out, const char **left_out, tune_error *err)
{
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < result_table_width(table); i++) {
            const char *name = metric_in(table, i);
            if (name && (strcmp(name, first->metric) == 0) == (pass == 0))
                TRY(add_metric(table, &ITEMS(result_row, &table->rows)[row], i, name, out, left_out,
                               err));
        }
    return TUNE_OK;
}
