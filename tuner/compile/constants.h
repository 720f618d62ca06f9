/* constants.h - `const size_t TILE = 16;` or `#define TILE 16ull` in a source whose spec makes TILE
 * a macro. The value is the macro's, but the type must stay the constant's: it decides whether an
 * index wraps at 32 bits, and whether a division is whole. */
#ifndef COMPILE_CONSTANTS_H
#define COMPILE_CONSTANTS_H

#include "cxx/scan.h"

/* Added to the constant's own name, which would otherwise turn into a number. */
#define OVERRIDDEN_SUFFIX "_overridden"

/* If a statement that declares constants starts at `first`, these give each of its names that the
 * unit defines as a macro, in turn. They give NULL after the last, or for any other statement. */
const token *constants_first(const scan *s, const token *first);
const token *constants_next(const scan *s, const token *name);

/* Appends the lines that give the macro `name` the type of that statement. */
void constants_write_type(const scan *s, const token *first, const token *name, buffer *out);

/* The same for a #define of the source's, at `own`, that the unit's #define at `hash` overrides.
 * The type is kept with a suffix such as ull, which unlike a cast works in an #if. Returns false,
 * and appends nothing, if no suffix is needed or none fits. */
bool constants_write_suffix(const token *own, const token *hash, buffer *out);

/* Whether such a statement declares `name` ahead of `before`, or anywhere if that is NULL. */
bool constants_declare(const scan *s, const token *name, const token *before);

/* Appends lines that define the macro at `hash` anew, with the type that it was last given. */
void constants_write_macro(const token *hash, buffer *out);

#endif
