/* diagnosis.h - explaining compile errors whose messages hide their cause. */
#ifndef COMPILE_DIAGNOSIS_H
#define COMPILE_DIAGNOSIS_H

#include "cxx/outline.h"

/* Each takes a log from its first error on, and appends nothing if the cause is another. */

/* For an entry or a symbol that the source lacks: one line that takes the place of the log. */
void diagnose_entry(const unit *u, const outline *o, const char *error, buffer *out);

/* For a declaration whose name is one of the unit's macros: advice to end the first line with. */
void diagnose_collision(const scan *s, const char *error, buffer *out);

#endif
