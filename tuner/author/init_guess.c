/* init_guess.c - from a source's text to a spec's. */
#include "author/init_guess.h"
#include "author/init.h"

#include <stdlib.h>
#include <string.h>

static bool is_called(const outline *o, const declaration *kernel, const char *name)
{
    buffer full = {0};
    outline_write_name(o, kernel->name, &full);
    const bool same = token_is(kernel->name, name) || strcmp(buffer_text(&full), name) == 0;
    buffer_free(&full);
    return same;
}

static void list_kernel(const outline *o, const declaration *kernel, buffer *kernels)
{
    outline_write_name(o, kernel->name, kernels);
    buffer_add_item(kernels, "");
}

static tune_status fail_no_kernel(const char *wanted, const buffer *kernels, tune_error *err)
{
    if (kernels->length == 0)
        return fail(err, TUNE_BAD_INPUT, "no __global__ function is defined in it");
    buffer names = {0};
    FOR_EACH_ITEM (name, kernels)
        buffer_printf(&names, "%s%s", names.length ? ", " : "", name);
    error_set(err, TUNE_BAD_INPUT, "no kernel is named '%s'; it has %s", wanted,
              buffer_text(&names));
    buffer_free(&names);
    return TUNE_BAD_INPUT;
}

static tune_status choose_kernel(guess *g, const char *wanted, buffer *kernels, tune_error *err)
{
    for (const declaration *k = g->outline.first; k != g->outline.end; k++)
        if (!g->kernel && k->defines == DEFINES_KERNEL &&
            (!wanted || is_called(&g->outline, k, wanted)))
            g->kernel = k;
    if (g->kernel)
        list_kernel(&g->outline, g->kernel, kernels);
    for (const declaration *k = g->outline.first; k != g->outline.end; k++)
        if (k->defines == DEFINES_KERNEL && k != g->kernel)
            list_kernel(&g->outline, k, kernels);
    TRY(buffer_status(kernels, err));
    return g->kernel ? TUNE_OK : fail_no_kernel(wanted, kernels, err);
}

static tune_status guess_spec(guess *g, const sources *files, const char *source_path,
                              const char *kernel, init_result *out, tune_error *err)
{
    TRY(scan_unit(&(unit){.sources = files}, &g->scan, err));
    TRY(outline_read(&g->scan, &g->outline, err));
    g->types.outline = &g->outline;
    TRY(choose_kernel(g, kernel, &out->kernels, err));
    guess_find_reached(g);
    guess_find_launch(g);
    guess_read_template(g);
    guess_read_args(g);
    guess_read_block(g);
    guess_find_dimensions(g);
    guess_finish_launch(g);
    guess_finish_args(g);
    if (g->entry.failed || g->reach.names.failed)
        return fail_no_memory(err);
    return guess_write_spec(g, source_path, &out->text, err);
}

tune_status init_guess(const sources *files, const char *source_path, const char *kernel,
                       init_result *out, tune_error *err)
{
    guess *g = calloc(1, sizeof *g);
    if (!g)
        return fail_no_memory(err);
    const tune_status status = guess_spec(g, files, source_path, kernel, out, err);
    name_set_free(&g->reach.names);
    outline_free(&g->outline);
    scan_free(&g->scan);
    buffer_free(&g->entry);
    draft_free(&g->draft);
    free(g);
    return status;
}
