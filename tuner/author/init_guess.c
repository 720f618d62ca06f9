/* init_guess.c - choosing the kernel, and the order in which its spec is guessed. */
#include "author/init_guess.h"
#include "author/init.h"

#include <stdlib.h>
#include <string.h>

static tune_status choose_kernel(guess *g, const char *wanted, init_result *out, tune_error *err)
{
    buffer all = {0}; /* their names, with commas */
    for (const declaration *k = g->outline.first; k != g->outline.end; k++) {
        if (k->defines != DEFINES_KERNEL)
            continue;
        buffer_add_text(&all, all.length ? ", " : "");
        const size_t start = all.length;
        outline_write_name(&g->outline, k->name, &all);
        const char *name = buffer_text(&all) + start;
        if (!g->kernel && (!wanted || token_is(k->name, wanted) || strcmp(name, wanted) == 0))
            g->kernel = k;
        buffer_add_item(k == g->kernel ? &out->kernel : &out->other_kernels, name);
    }
    tune_status status = TUNE_OK;
    if (all.failed || out->kernel.failed || out->other_kernels.failed)
        status = fail_no_memory(err);
    else if (all.length == 0)
        status = fail(err, TUNE_BAD_INPUT, "no __global__ function is defined in it");
    else if (!g->kernel)
        status = fail(err, TUNE_BAD_INPUT, "no kernel is named '%s'; it has %s", wanted, all.data);
    buffer_free(&all);
    return status;
}

static tune_status guess_spec(guess *g, const sources *files, const char *source_path,
                              const char *kernel, init_result *out, tune_error *err)
{
    TRY(outline_read(&(unit){.sources = files}, &g->outline, err));
    g->types.outline = &g->outline;
    TRY(choose_kernel(g, kernel, out, err));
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
    buffer_free(&g->entry);
    draft_free(&g->draft);
    free(g);
    return status;
}
