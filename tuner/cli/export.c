/* export.c - `tune export`. */
#include "cli/commands.h"
#include "cli/output.h"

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
    stored_kernel k;
    tune_status status = stored_kernel_open(args, subject, &k, err);
    if (status == TUNE_OK)
        status = export_kernel(&(export_source){k.db, k.id, k.spec, &k.problems}, &options, err);
    stored_kernel_close(&k);
    return status;
}
