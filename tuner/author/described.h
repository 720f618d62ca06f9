/* described.h - the spec of a kernel that is described in Python's terms.
 * A description is a JSON object of the keyword arguments of the Python package's Kernel. Its
 * expressions are Python's, and its `args` is a string as in arg_list.h. A null is left out. */
#ifndef AUTHOR_DESCRIBED_H
#define AUTHOR_DESCRIBED_H

#include "base/buffer.h"

/* `description` is JSON. Appends the Lua spec to `out`. It opens no file, and the same description
 * always gives the same text. A mistake is TUNE_BAD_INPUT, with a message that starts with the key.
 * The rules that every spec must follow, such as which roles can have a fill, are left to loading.
 */
tune_status described_write_spec(const char *description, buffer *out, tune_error *err);

#endif
