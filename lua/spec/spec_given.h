/* spec_given.h - data that a program gives, in place of the spec's own fills, scalar
 * values and reference. */
#ifndef LUA_SPEC_SPEC_GIVEN_H
#define LUA_SPEC_SPEC_GIVEN_H

#include "lua/spec/spec.h"

typedef enum { GIVEN_INPUT, GIVEN_EXPECTED, GIVEN_KINDS } given_kind;

enum { DATA_LIMIT_GIB = 4 }; /* for all the data of a problem that is not made on the GPU */

/* Takes `data`, even on failure. A buffer's length is checked by spec_problem, since it may depend
 * on the device. */
tune_status spec_give(spec *spec, given_kind kind, const char *name, buffer data, tune_error *err);

bool spec_was_given_buffers(const spec *spec); /* and not only scalars */

/* From now on, what was given, if anything, is used. Scalars hold at every size. With buffers, the
 * spec has no problem but at `size`, since nothing says what inputs would be valid elsewhere. */
void spec_use_given(spec *spec, const size *size);
bool spec_uses_given(const spec *spec);
uint64_t spec_given_hash(const spec *spec); /* of the scalars that are in use; 0 if none are */

#endif
