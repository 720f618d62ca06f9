/* json_stream.h - JSON that is too large to hold, or cut short. This walks the outer objects and
 * lists and finds where each value in them ends; Jansson reads the values.
 * After an error, or an early end of the file, every call gives false or NULL. */
#ifndef DB_FORMATS_JSON_STREAM_H
#define DB_FORMATS_JSON_STREAM_H

#include "base/input.h"

#include <jansson.h>

typedef struct {
    input *in;       /* borrowed, like `err` */
    tune_error *err; /* filled when `status` is set */
    tune_status status;
    bool cut_short;
    int line;       /* that has been reached */
    int value_line; /* where the last value began */
    size_t at;      /* in in->bytes */
    bool after_value;
    buffer value;
    json_t *key;
} json_stream;

json_stream stream_open(input *in, size_t start, tune_error *err);
void stream_close(json_stream *s);

/* Goes into an object or a list, as `bracket` says. `what` names it in the message. */
bool stream_enter(json_stream *s, char bracket, const char *what);

/* Each moves to the next value, or leaves the object or list. The key lasts until the next one. */
const char *stream_next_key(json_stream *s);
bool stream_next_item(json_stream *s);

/* Returns a new reference. Python's NaN and Infinity are read as null. */
json_t *stream_take(json_stream *s);
void stream_skip(json_stream *s);

/* Refuses anything but white space from here on. */
void stream_expect_end(json_stream *s);

#endif
