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

static tune_status print_builtins(table *t, tune_error *err)
{
    SCOPED(buffer) kernels = {0}, strategies = {0};
    builtin_names(SCRIPT_KERNEL, &kernels);
    builtin_names(SCRIPT_STRATEGY, &strategies);
    table_heading(t, "built-in kernel|size|options|what it does");
    FOR_EACH_ITEM (name, &kernels)
        TRY(add_builtin(t, name, err));
    TRY(table_write(t, "llll", stdout, err));
    printf("\nStrategies:");
    FOR_EACH_ITEM (name, &strategies)
        printf("%s %s", name == strategies.data ? "" : ",", name);
    puts("\n");
    return kernels.failed ? fail_no_memory(err) : buffer_status(&strategies, err);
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
        return table_write(t, "llrl", stdout, err);
    puts("Nothing is tuned yet.");
    return TUNE_OK;
}

tune_status command_list(const arguments *args, const char *subject, tune_error *err)
{
    (void)subject;
    db *d;
    table t = {0};
    tune_status status = open_database(args, DB_READ, &d, err);
    if (status == TUNE_OK || status == TUNE_NOT_FOUND)
        status = print_builtins(&t, err);
    if (status == TUNE_OK)
        status = print_tuned(d, &t, err);
    buffer_free(&t.cells);
    db_close(d);
    return status;
}
