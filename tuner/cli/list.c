/* list.c - `tune list`. */
#include "base/builtin.h"
#include "base/table.h"
#include "cli/commands.h"

#include <stdio.h>
#include <string.h>

static tune_status add_builtin(table *t, const char *name, tune_error *err)
{
    spec *s;
    TRY(spec_open(name, &s, err));
    const spec_info *info = spec_about(s);
    table_cell(t, "%s", name);
    for (int i = 0; i < info->rank; i++)
        buffer_printf(&t->cells, "%s%s", i ? " x " : "", info->dimensions[i]);
    table_cell(t, "%s", "");
    table_cell(t, "%s", info->choices);
    table_cell(t, "%s", info->summary);
    table_end_row(t);
    spec_close(s);
    return TUNE_OK;
}

static tune_status print_builtins(buffer *names, table *t, tune_error *err)
{
    builtin_names(SCRIPT_KERNEL, names);
    table_heading(t, "built-in kernel|size|options|what it does");
    FOR_EACH_ITEM (name, names)
        TRY(add_builtin(t, name, err));
    TRY(table_print(t, "llll", err));
    buffer_truncate(names, 0);
    builtin_names(SCRIPT_STRATEGY, names);
    printf("\nStrategies:");
    FOR_EACH_ITEM (name, names)
        printf("%s %s", name == names->data ? "" : ",", name);
    puts("\n");
    return buffer_status(names, err);
}

static tune_status add_tuned(const kernel_summary *kernel, void *context, tune_error *err)
{
    table *t = context;
    if (t->cells.length == 0)
        table_heading(t, "tuned kernel|device|sizes|origin");
    table_cell(t, "%s", kernel->label);
    table_cell(t, "%s", kernel->device);
    table_cell(t, "%d", kernel->sizes);
    table_cell(t, "%s", kernel->origin);
    table_end_row(t);
    return buffer_status(&t->cells, err);
}

static tune_status print_tuned(db *d, table *t, tune_error *err)
{
    if (d)
        TRY(db_each_kernel(d, add_tuned, t, err));
    if (t->cells.length)
        return table_print(t, "llrl", err);
    puts("Nothing is tuned yet.");
    return TUNE_OK;
}

tune_status command_list(const arguments *args, const char *subject, tune_error *err)
{
    (void)subject;
    db *d;
    buffer names = {0};
    table t = {0};
    tune_status status = open_database(args, DB_READ, &d, err);
    if (status == TUNE_OK || status == TUNE_NOT_FOUND)
        status = print_builtins(&names, &t, err);
    if (status == TUNE_OK)
        status = print_tuned(d, &t, err);
    buffer_free(&t.cells);
    buffer_free(&names);
    db_close(d);
    return status;
}
