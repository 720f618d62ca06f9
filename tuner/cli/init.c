/* init.c - `tune init`. */
#include "author/init.h"

#include "cli/commands.h"
#include "lua/spec/draft.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static tune_status write_new_file(const char *path, const buffer *text, tune_error *err)
{
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return fail(err, TUNE_BAD_INPUT, "%s exists already; remove it, or name another with -o",
                    path);
    if (!file)
        return fail(err, TUNE_BAD_INPUT, "%s: %s", path, strerror(errno));
    const bool written = fputs(buffer_text(text), file) >= 0;
    if (fclose(file) == 0 && written)
        return TUNE_OK;
    error_set(err, TUNE_SYSTEM, "%s: %s", path, strerror(errno));
    remove(path);
    return TUNE_SYSTEM;
}

static void print_report(const init_result *r)
{
    const char *path = buffer_text(&r->path);
    printf("Wrote %s for the kernel %s.\n", path, buffer_text(&r->kernel));
    FOR_EACH_ITEM (name, &r->other_kernels)
        printf("  For the file's other kernel: --kernel %s\n", name);
    puts("To confirm:");
    int number = 1;
    for (const char *line = buffer_text(&r->text); *line; line += strcspn(line, "\n") + 1) {
        line += strspn(line, " ");
        if (strncmp(line, DRAFT_DOUBT, strlen(DRAFT_DOUBT)) == 0) {
            const char *doubt = line + strlen(DRAFT_DOUBT);
            printf("  %s:%d: %.*s\n", path, number, (int)strcspn(doubt, "\n"), doubt);
        }
        number++;
    }
    const char *quote = strchr(path, ' ') ? "'" : "";
    printf("Next: tune check %s%s%s\n", quote, path, quote);
}

tune_status command_init(const arguments *args, const char *subject, tune_error *err)
{
    const init_options options = {subject, args->values[FLAG_OUTPUT], args->values[FLAG_KERNEL]};
    SCOPED(init_result) result = {0};
    TRY(init_spec(&options, &result, err));
    TRY(write_new_file(buffer_text(&result.path), &result.text, err));
    print_report(&result);
    return TUNE_OK;
}
