#include "model/unit.h"

#include "base/hash.h"

static uint64_t hash_with(uint64_t seed, const unit *unit, uint64_t libraries)
{
    uint64_t hash = hash_int(seed, unit->sources->hash);
    if (libraries)
        hash = hash_int(hash, libraries);
    hash = hash_bytes(hash, unit->macros.data, unit->macros.length);
    hash = hash_bytes(hash, unit->flags.data, unit->flags.length);
    if (unit->symbols.length)
        hash = hash_bytes(hash, unit->symbols.data, unit->symbols.length);
    return hash_bytes(hash, unit->entries.data, unit->entries.length);
}

uint64_t unit_hash(uint64_t seed, const unit *unit)
{
    return hash_with(seed, unit, unit->libraries_are_local ? 0 : unit->libraries);
}

uint64_t unit_full_hash(uint64_t seed, const unit *unit)
{
    return hash_with(seed, unit, unit->libraries);
}

void unit_free(unit *unit)
{
    buffer_free(&unit->macros);
    buffer_free(&unit->flags);
    buffer_free(&unit->entries);
    buffer_free(&unit->symbols);
}

void sources_free(sources *s)
{
    buffer_free(&s->items);
}
