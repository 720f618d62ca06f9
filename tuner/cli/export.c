/* export.c - `tune export`. */
#include "exchange/export.h"
#include "cli/commands.h"

tune_status command_export(const arguments *args, const char *subject, tune_error *err)
{
    const export_options options = {.format = args->values[FLAG_FORMAT],
                                    .path = output_path(args),
                                    .stream = stdout,
                                    .one_device = args->values[FLAG_DEVICE],
                                    .one_cache = args->values[FLAG_CACHE],
                                    .one_size = args->values[FLAG_SIZE],
                                    .notes = to_stderr};
    TRY(export_check_options(&options, err));
    SCOPED(stored_kernel) k = {0};
    TRY(stored_kernel_open(args, subject, &k, err));
    return export_kernel(&(export_source){k.db, k.id, k.spec, &k.problems}, &options, err);
}
