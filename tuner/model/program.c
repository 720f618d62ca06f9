#include "model/program.h"

#include "base/hash.h"

void program_pack(const program *p, buffer *message)
{
    buffer_add(message, &p->verdict, sizeof p->verdict);
    buffer_add(message, &(char){p->transient}, 1);
    buffer_add(message, p->needs, sizeof p->needs);
    buffer_add(message, p->uses, sizeof p->uses);
    wire_put_part(message, &p->names);
    wire_put_part(message, &p->symbols);
    wire_put_part(message, &p->image);
    wire_put_part(message, &p->log);
    wire_put_part(message, &p->warnings);
}

bool program_unpack(wire_reader *r, program *out)
{
    wire_get(r, &out->verdict, sizeof out->verdict);
    char transient;
    wire_get(r, &transient, 1);
    out->transient = transient != 0;
    wire_get(r, out->needs, sizeof out->needs);
    wire_get(r, out->uses, sizeof out->uses);
    wire_get_part(r, &out->names);
    wire_get_part(r, &out->symbols);
    wire_get_part(r, &out->image);
    wire_get_part(r, &out->log);
    wire_get_part(r, &out->warnings);
    return !r->failed && (unsigned)out->verdict < VERDICT_COUNT;
}

void program_free(program *p)
{
    buffer_free(&p->names);
    buffer_free(&p->symbols);
    buffer_free(&p->image);
    buffer_free(&p->log);
    buffer_free(&p->warnings);
    *p = (program){0};
}

bool program_may_keep_state(const program *p, uint64_t entry_bits)
{
    unsigned uses = 0;
    for (int i = 0; i < MAX_STEPS; i++)
        uses |= entry_bits >> i & 1 ? p->uses[i] | p->uses[i] >> MAY_USE_SHIFT : 0;
    return uses & (USES_VARIABLE | USES_MANAGED);
}

uint64_t program_checksum(const program *p)
{
    uint64_t hash = hash_bytes(0, p->names.data, p->names.length);
    if (p->symbols.length)
        hash = hash_bytes(hash, p->symbols.data, p->symbols.length);
    return hash_bytes(hash, p->image.data, p->image.length);
}
