/* scan.h - a unit's files and macros as tokens, for whatever has to read or rewrite them. */
#ifndef CXX_SCAN_H
#define CXX_SCAN_H

#include "cxx/span.h"
#include "model/unit.h"

typedef struct {
    const char *name, *text; /* as in the unit's sources, which it borrows */
    buffer tokens;           /* of token */
} scanned_file;

typedef struct {
    buffer files;  /* of scanned_file, the main one first */
    buffer macros; /* of token: the unit's */
} scan;

/* The caller ends *out with scan_free, even on failure. */
tune_status scan_unit(const unit *u, scan *out, tune_error *err);
void scan_free(scan *s);

size_t scan_count(const scan *s);
const scanned_file *scan_at(const scan *s, size_t index);

/* The file that a header's name refers to, or NULL if it is none of the user's. */
const scanned_file *scan_included(const scan *s, const token *header);

/* The # of the line by which the unit defines `name`, or NULL. */
const token *scan_macro(const scan *s, const token *name);

/* The line of a token in one of the files, and its "path(line)", as the compiler writes them. */
int scan_line(const scanned_file *f, const token *t);
void scan_write_place(const scan *s, const token *t, buffer *out);

/* Whether a message such as "k.cu(12): error: ..." is about one of the lines of `text`. */
bool scan_message_is_about(const scan *s, span text, const char *message);

#endif
