/* json_text.h - writing JSON as text, and reading text from JSON. */
#ifndef BASE_JSON_TEXT_H
#define BASE_JSON_TEXT_H

#include "base/buffer.h"

#include <jansson.h>

/* Appends `text` as a JSON string, with '?' for each byte of invalid UTF-8. */
void write_json_text(const char *text, buffer *out);

/* Writes `json` on one line and releases it. A NULL `json` is reported as out of memory. */
tune_status json_write_line(json_t *json, FILE *out, tune_error *err);

/* "" unless the object has a string under that key. */
const char *text_member(const json_t *object, const char *key);

#endif
