/* constants.h - `const size_t TILE = 16;` or `#define TILE 16ull` in a source whose spec makes TILE
 * a macro. The value is the macro's, but the type must stay the constant's: it decides whether an
 * index wraps at 32 bits, and whether a division is whole. */
#ifndef COMPILE_CONSTANTS_H
#define COMPILE_CONSTANTS_H

#include "cxx/scan.h"

/* Added to the constant's own name, which would otherwise turn into a number. */
#define OVERRIDDEN_SUFFIX "_overridden"

/* Where a statement that declares constants starts at `first`: the first of their names that is a
 * macro of the unit, and then the next after `name`. Else NULL. */
const token *constants_first(const scan *s, const token *first);
const token *constants_next(const scan *s, const token *name);

/* Appends the lines that give the macro `name` the type of that statement. */
void constants_write_type(const scan *s, const token *first, const token *name, buffer *out);

/* The same for the source's #define at `own`, if it needs that; `hash` is the unit's. It says so
 * with a suffix, which unlike a cast works in an #if. */
bool constants_write_suffix(const token *own, const token *hash, buffer *out);

/* Whether such a statement declares `name`: in any file, or ahead of the token `before`. */
bool constants_declare(const scan *s, const token *name, const token *before);

/* Appends lines that define the macro at `hash` anew, with the type that it was last given. */
void constants_write_macro(const token *hash, buffer *out);

#endif
