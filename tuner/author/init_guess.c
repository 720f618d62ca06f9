/* init_guess.c - from a source's text to a spec's. */
#include "author/init_guess.h"
#include "author/init.h"

#include <stdlib.h>
#include <string.h>

static bool is_called(const cuda_source *s, const definition *kernel, const char *name)
{
    buffer full = {0};
    source_write_name(s, kernel->name, &full);
    const bool same = token_is(kernel->name, name) || strcmp(buffer_text(&full), name) == 0;
    buffer_free(&full);
    return same;
}

static void list_kernel(const cuda_source *s, const definition *kernel, buffer *kernels)
{
    source_write_name(s, kernel->name, kernels);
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
    FOR_EACH_DEFINITION(k, &g->source)
    if (!g->kernel && k->kind == DEFINES_KERNEL && (!wanted || is_called(&g->source, k, wanted)))
        g->kernel = k;
    if (g->kernel)
        list_kernel(&g->source, g->kernel, kernels);
    FOR_EACH_DEFINITION(k, &g->source)
    if (k->kind == DEFINES_KERNEL && k != g->kernel)
        list_kernel(&g->source, k, kernels);
    TRY(buffer_status(kernels, err));
    return g->kernel ? TUNE_OK : fail_no_kernel(wanted, kernels, err);
}

static tune_status guess_spec(guess *g, const char *text, const char *source_path,
                              const char *kernel, init_result *out, tune_error *err)
{
    TRY(source_read(text, &g->source, err));
    TRY(choose_kernel(g, kernel, &out->kernels, err));
    source_reach(&g->source, g->kernel);
    guess_find_launch(g);
    guess_read_template(g);
    guess_read_args(g);
    guess_read_block(g);
    guess_find_dimensions(g);
    guess_finish_launch(g);
    guess_finish_args(g);
    TRY(buffer_status(&g->entry, err));
    guess_write(g, source_path, &out->text);
    return buffer_status(&out->text, err);
}

tune_status init_guess(const sources *files, const char *source_path, const char *kernel,
                       init_result *out, tune_error *err)
{
    guess *g = calloc(1, sizeof *g);
    if (!g)
        return fail_no_memory(err);
    buffer text = {0};
    for (int i = 1; buffer_item(&files->items, i); i += 2)
        buffer_printf(&text, "%s\n", buffer_item(&files->items, i));
    const tune_status status =
        text.failed ? fail_no_memory(err)
                    : guess_spec(g, buffer_text(&text), source_path, kernel, out, err);
    buffer_free(&text);
    source_free(&g->source);
    buffer_free(&g->entry);
    free(g);
    return status;
}
