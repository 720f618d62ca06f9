/* program.h - what compiling a unit gave: a CUBIN, or the reason why not. All zero is empty. */
#ifndef MODEL_PROGRAM_H
#define MODEL_PROGRAM_H

#include "base/wire.h"
#include "model/outcome.h"

/* What a kernel does that its launch must provide for. */
typedef enum {
    USES_GRID_BARRIER = 1,
    USES_TEXTURE = 2,
    USES_INDIRECT_CALL = 4,
    USES_LAYERS = 8, /* of a texture, or a cubemap's faces */
    USES_SURFACE = 16,
    USES_MANAGED = 32,
    USES_MULTI_GRID = 64,
    USES_VARIABLE = 128, /* in global memory. A CUBIN also lists constants that no code refers to */
} kernel_use;

/* A use's bit is moved up by this if an argument may switch it off. */
enum { MAY_USE_SHIFT = 16 };

typedef struct {
    verdict verdict;
    resources needs[MAX_STEPS]; /* of each entry */
    unsigned uses[MAX_STEPS];   /* likewise: kernel_use bits, which databases do not keep */
    buffer names;               /* items: each entry's name inside the CUBIN */
    buffer symbols;             /* items: likewise for the unit's symbols; then see members.h */
    buffer image;               /* a CUBIN, or PTX and its NUL, or several: see images.h */
    buffer log;                 /* for a failure: from the first error on */
    buffer warnings;            /* for the user, each a line that ends in a newline */
    bool transient;             /* a temporary fault, such as a full disk, affected it */
} program;

void program_pack(const program *p, buffer *message);
bool program_unpack(wire_reader *r, program *out); /* end *out with program_free either way */
void program_free(program *p);                     /* leaves it empty */

/* Whether one of these entries can leave something behind in its module's own memory. */
bool program_may_keep_state(const program *p, uint64_t entry_bits);

uint64_t program_checksum(const program *p); /* of its names, symbols and image */

#endif
