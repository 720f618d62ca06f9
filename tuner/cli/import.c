/* import.c - `tune import`. */
#include "exchange/import.h"

#include "cli/commands.h"
#include "lua/spec/bare_spec.h"

#include <stdio.h>

static void print_tunables(const layout *layout)
{
    if (layout->variants[0].name || layout->variants[0].count == 0)
        return;
    fputs("With no spec, it has the tunables", stdout);
    for (int i = 0; i < layout->variants[0].count; i++)
        printf("%s %s", i ? "," : "", layout->variants[0].tunables[i].name);
    puts(".");
}

static void print_result(const import_result *r, const char *database)
{
    printf("Imported %zu row%s of %s into %s: %zu failed", r->rows, r->rows == 1 ? "" : "s",
           spec_about(r->spec)->label, database, r->failures);
    if (r->best_us > 0 && !objective_is_time(&r->objective))
        printf(", %s %.4g, in %.4g ms", objective_format(&r->objective).text, r->best_value,
               r->best_us / 1e3);
    else if (r->best_us > 0)
        printf(", best %.4g ms", r->best_us / 1e3);
    else if (!objective_is_time(&r->objective))
        printf(", ranked by the %s", objective_format(&r->objective).text);
    puts(".");
    if (spec_is_bare(r->spec))
        print_tunables(&spec_about(r->spec)->layout);
}

tune_status command_import(const arguments *args, const char *subject, tune_error *err)
{
    (void)subject;
    import_options options = {.paths = args->words + 1,
                              .count = (size_t)args->word_count - 1,
                              .kernel = args->values[FLAG_KERNEL],
                              .device = args->values[FLAG_DEVICE],
                              .size = args->values[FLAG_SIZE],
                              .objective = args->values[FLAG_OBJECTIVE],
                              .notes = to_stderr};
    TRY(flag_arch(args, &options.arch, err));
    SCOPED(buffer) database = {0};
    TRY(database_path(args, &database, err));
    options.database = database.data;
    SCOPED(buffer) room = {0};
    import_result *results = buffer_extend(&room, options.count * sizeof *results);
    TRY(results ? import_files(&options, results, err) : fail_no_memory(err));
    for (size_t i = 0; i < options.count; i++) {
        if (options.count > 1)
            printf("%s: ", options.paths[i]);
        print_result(&results[i], options.database);
        spec_close(results[i].spec);
    }
    return TUNE_OK;
}
