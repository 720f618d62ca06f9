/* report.c - `tune report`. */
#include "report/report.h"

#include "cli/commands.h"
#include "exchange/export.h"

#include <stdio.h>
#include <unistd.h>

static tune_status write_page(FILE *to, const char *opened, void *page, tune_error *err)
{
    (void)opened, (void)err;
    fputs(buffer_text(page), to); /* whoever owns `to` checks it for errors */
    return TUNE_OK;
}

static tune_status make_page(const arguments *args, const char *subject, bool *is_stream,
                             buffer *page, tune_error *err)
{
    SCOPED(stored_kernel) k = {0};
    TRY(stored_kernel_open(args, subject, &k, err));
    if (!args->values[FLAG_OUTPUT] && isatty(STDOUT_FILENO))
        return fail(err, TUNE_BAD_INPUT, "a report is a web page; name its file: -o report.html");
    if (output_path(args))
        TRY(output_check(output_path(args), k.db, is_stream, err));
    return report_write(k.db, k.spec, &k.problems, page, err);
}

tune_status command_report(const arguments *args, const char *subject, tune_error *err)
{
    const char *path = output_path(args);
    SCOPED(buffer) page = {0};
    bool is_stream = false;
    TRY(make_page(args, subject, &is_stream, &page, err));
    return path ? output_write(path, is_stream, write_page, &page, err)
                : write_page(stdout, NULL, &page, err);
}
