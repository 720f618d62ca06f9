/* json_text.h - for JSON that is written piece by piece, with no tree. */
#ifndef BASE_JSON_TEXT_H
#define BASE_JSON_TEXT_H

#include "base/buffer.h"

#include <jansson.h>

/* Appends `text` as a JSON string, with '?' for each byte of invalid UTF-8. */
void write_json_text(const char *text, buffer *out);

/* Writes on one line, and drops the reference. NULL stands for a lack of memory. */
tune_status json_write_line(json_t *json, FILE *out, tune_error *err);

#endif
