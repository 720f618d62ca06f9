/* includes.h - the headers that a unit takes from the toolkit or from the stand-ins. */
#ifndef COMPILE_INCLUDES_H
#define COMPILE_INCLUDES_H

#include "cxx/scan.h"

/* Whether a TOKEN_HEADER is a stand-in or lies under `toolkit`, which lists the toolkit's include
 * folders, one a line. */
bool include_is_library(const token *header, const char *toolkit);

/* Appends the #include of such a header, with what mends the faults of some toolkits. */
void include_write(const token *name, buffer *out);

/* Whether a macro of this name is meant for such headers to see, as NDEBUG is. */
bool macro_configures_library(const token *name);

/* Appends an #include line for each such header that can safely be moved ahead of the source:
 * no #if decides on it, and no macro of the source's configures it.
 * Returns whether one of them is slow enough to be worth precompiling. */
bool includes_hoist(const scan *s, const char *toolkit, buffer *out);

#endif
