/* spec_libraries.c - the hash of the headers that a unit's flags lead to.
 * The hashes are worked out at load and noted in a file of the bundle. So an edit to such a header
 * changes the spec as any other edit does, and a stored spec needs none of the folders. */
#include "lua/spec/spec_parts.h"

#include "base/hash.h"
#include "compile/libraries.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each line has a libraries_key, "=" and the libraries_hash. */
#define HASHES_FILE "<library headers>"

enum { MAX_CHOICES = 1024, TYPICAL_EXTENT = 1024, TYPICAL_ARCH = 90 };

static void write_hash_line(uint64_t key, uint64_t hash, buffer *hashes)
{
    buffer_printf(hashes, "%016" PRIx64 "=%016" PRIx64 "\n", key, hash);
}

static bool find_hash_line(const char *hashes, uint64_t key, uint64_t *hash)
{
    char start[24];
    const int length = snprintf(start, sizeof start, "%016" PRIx64 "=", key);
    const char *line = hashes ? strstr(hashes, start) : NULL;
    if (line)
        *hash = strtoull(line + length, NULL, 16);
    return line;
}

const char *libraries_noted(const spec *s)
{
    return bundle_held(s->files, HASHES_FILE);
}

tune_status libraries_find(spec *s, unit *u, tune_error *err)
{
    const uint64_t key = libraries_key(u);
    if (!key || find_hash_line(libraries_noted(s), key, &u->libraries) ||
        bundle_is_stored(s->files))
        return TUNE_OK;
    u->libraries_are_local = true;
    if (find_hash_line(s->local_libraries.data, key, &u->libraries))
        return TUNE_OK;
    TRY(libraries_hash(u, &u->libraries, err));
    write_hash_line(key, u->libraries, &s->local_libraries);
    return buffer_status(&s->local_libraries, err);
}

/* Adds to `hashes` what the bundle lacks. A combination that the spec fails on may never be
 * used, so that is not yet an error. Failing to hash its headers is one. */
static tune_status hash_combination(spec *s, setting at, buffer *hashes, tune_error *err)
{
    SCOPED(unit) u = {0};
    uint64_t known;
    const tune_status status = spec_unit(s, at, &u, err);
    bool is_final = status == TUNE_NO_MEMORY || status == TUNE_INTERRUPTED;
    FOR_EACH_PART (part, &u) {
        const bool is_new = status == TUNE_OK && part->libraries && part->libraries_are_local;
        if (is_new && !find_hash_line(hashes->data, libraries_key(part), &known))
            write_hash_line(libraries_key(part), part->libraries, hashes);
        is_final |= status != TUNE_OK && part->libraries_are_local;
    }
    return is_final ? status : buffer_status(hashes, err);
}

/* Flags may depend on any tunables, but folders seldom depend on more than a few. */
static tune_status hash_recipe(spec *s, setting at, int v, buffer *hashes, tune_error *err)
{
    const recipe *r = recipe_of(s, v);
    const variant *variant = v < 0 ? NULL : &s->info.layout.variants[v];
    const uint64_t tunables = r->source_tunables | r->flags[0].tunables | r->flags[1].tunables;
    const bool has_flags = r->flags[0].ref || r->flags[1].ref;
    const uint64_t count = has_flags ? subset_count(variant, tunables) : 0;
    config c = first_config(s, v);
    at.config = &c;
    for (uint64_t i = 0; i < count && i < MAX_CHOICES && !spec_was_late(s); i++) {
        subset_set(variant, tunables, i, &c);
        TRY(hash_combination(s, at, hashes, err));
    }
    return TUNE_OK;
}

static tune_status hash_recipes(spec *s, setting at, buffer *hashes, tune_error *err)
{
    for (int v = BASELINE_VARIANT; !bundle_is_stored(s->files) && v < s->info.layout.count; v++)
        TRY(hash_recipe(s, at, v, hashes, err));
    return TUNE_OK;
}

tune_status libraries_note(spec *s, tune_error *err)
{
    const device typical_gpu = device_named("", TYPICAL_ARCH);
    size typical = {.rank = s->info.rank};
    for (int i = 0; i < typical.rank; i++)
        typical.extent[i] = TYPICAL_EXTENT;
    SCOPED(buffer) hashes = {0};
    TRY(hash_recipes(s, (setting){&typical, &typical_gpu, NULL}, &hashes, err));
    return hashes.length ? bundle_add(s->files, HASHES_FILE, hashes.data, err) : TUNE_OK;
}

static bool may_have_local(const spec *s)
{
    bool may = s->local_libraries.length > 0;
    for (int v = BASELINE_VARIANT; v < s->info.layout.count; v++) {
        const field *flags = recipe_of(s, v)->flags;
        may |= needs_problem(&flags[0]) || needs_problem(&flags[1]);
    }
    return may;
}

tune_status libraries_add_to_problem(spec *s, setting at, problem *p, tune_error *err)
{
    if (!may_have_local(s))
        return TUNE_OK;
    SCOPED(buffer) hashes = {0};
    TRY(hash_recipes(s, at, &hashes, err));
    p->reads_files = true;
    p->local_libraries = hashes.length ? hash_text(0, hashes.data) : 0;
    return TUNE_OK;
}
