/* module_cache.c - keeping programs loaded. One is measured at many sizes and checked at many more,
 * and loading it takes longer than checking it at a small size. */
#include "gpu/cuda/parts.h"

#include "model/images.h"

#include <stdlib.h>

enum { CACHED_MODULES = 256 };

typedef struct cached_module {
    uint64_t checksum;
    uint64_t last_use; /* 0 unless its module may be lent */
    int users;
    module module;
} cached_module;

struct module_cache {
    uint64_t uses;
    cached_module places[CACHED_MODULES];
};

static bool can_be_shared(const gpu_kernel *k, const program *code)
{
    return program_can_stay_loaded(code) && !k->launches_children && !k->plan.symbols &&
           !k->plan.symbol_members;
}

/* The program's place, or else the one that has been free for longest; NULL if all are in use. */
static cached_module *find_place(struct module_cache *cache, uint64_t checksum)
{
    cached_module *oldest = NULL;
    for (cached_module *c = cache->places; c < cache->places + CACHED_MODULES; c++) {
        if (c->last_use && c->checksum == checksum)
            return c;
        if (c->users == 0 && (!oldest || c->last_use < oldest->last_use))
            oldest = c;
    }
    return oldest;
}

tune_status kernel_take_module(gpu_kernel *k, const program *code, tune_error *err)
{
    gpu *g = k->problem->gpu;
    if (!g->modules && !(g->modules = calloc(1, sizeof *g->modules)))
        return fail_no_memory(err);
    const uint64_t checksum = program_checksum(code);
    cached_module *place = can_be_shared(k, code) ? find_place(g->modules, checksum) : NULL;
    if (!place)
        return module_load(code, &k->module, err);
    if (!place->last_use || place->checksum != checksum) {
        place->last_use = 0;
        TRY(module_unload(&place->module, err));
        TRY(module_load(code, &place->module, err));
    }
    place->checksum = checksum;
    place->last_use = ++g->modules->uses;
    place->users++;
    k->lender = place;
    k->module = place->module;
    return TUNE_OK;
}

tune_status kernel_return_module(gpu_kernel *k, tune_error *err)
{
    if (!k->lender)
        return module_unload(&k->module, err);
    k->lender->users--;
    return TUNE_OK;
}

void modules_distrust(gpu *g)
{
    for (int i = 0; g->modules && i < CACHED_MODULES; i++)
        g->modules->places[i].last_use = 0;
}
