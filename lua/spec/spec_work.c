#include "lua/spec/spec_work.h"

#include "base/hash.h"
#include "lua/spec/spec_parts.h"
#include "lua/spec/spec_set.h"

static const char *first_name(const spec *s, uint64_t left)
{
    return s->any_tunables[__builtin_ctzll(left)];
}

/* Where the first of the tunables in `left` is among the configuration's values; or -1. */
static int position_in(const spec *s, const config *c, uint64_t left)
{
    return variant_find_tunable(&s->info.layout.variants[c->variant], first_name(s, left));
}

bool spec_work_varies(const spec *spec)
{
    return spec->work_tunables != 0;
}

uint64_t spec_work_key(const spec *spec, const config *c)
{
    uint64_t key = 0;
    for (uint64_t left = spec->work_tunables; left; left &= left - 1) {
        const int i = position_in(spec, c, left);
        const value v = i < 0 ? (value){VALUE_TEXT, .text = "\n"} : c->values[i];
        key = v.kind == VALUE_TEXT   ? hash_text(key, v.text)
              : v.kind == VALUE_REAL ? hash_real(key, v.real)
                                     : hash_int(key, (uint64_t)v.integer);
    }
    return key;
}

void spec_copy_work(const spec *spec, const config *from, config *to)
{
    for (uint64_t left = spec->work_tunables; left; left &= left - 1)
        if (position_in(spec, from, left) >= 0 && position_in(spec, to, left) >= 0)
            to->values[position_in(spec, to, left)] = from->values[position_in(spec, from, left)];
}

config work_config(const question *q)
{
    const config *own = q->at.config;
    if (own && own->variant >= 0)
        return *own;
    config c;
    point_to_config(&q->spec->info.layout, own && own->work ? own->work - 1 : 0, &c);
    return c;
}

void work_write_macros(const question *q, buffer *out)
{
    const spec *s = q->spec;
    const config c = work_config(q);
    for (uint64_t left = s->work_tunables; left; left &= left - 1) {
        const int i = position_in(s, &c, left);
        if (i < 0 || s->info.runtime[c.variant] >> i & 1)
            continue;
        buffer_printf(out, "#undef %s\n", first_name(s, left));
        value_write_define(first_name(s, left), c.values[i], out);
    }
}

/* A row's hash has the right outputs only for the first configuration's work. An edit to a function
 * of the reference may change those for other work alone, so then every edit counts. */
uint64_t work_hash(const spec *s, uint64_t seed)
{
    for (uint64_t left = s->work_tunables; left; left &= left - 1)
        seed = hash_text(seed, first_name(s, left));
    return s->reference_names_work ? hash_int(seed, spec_own_hash(s->files)) : seed;
}
