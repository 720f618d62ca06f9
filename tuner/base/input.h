/* input.h - a file's bytes a piece at a time, unpacked if it is gzipped. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include "base/buffer.h"

#include <stdint.h>

typedef struct {
    struct gzFile_s *file;
    const char *path; /* borrowed */
    buffer bytes;     /* read so far; the caller may drop what it has used */
    uint64_t total;
    bool ended;
    bool cut_short; /* the gzip stream stops before its end */
} input;

/* Reads the first piece. The caller ends *out with input_free, even on failure. */
tune_status input_open(const char *path, input *out, tune_error *err);
void input_free(input *in);

/* Appends a piece to in->bytes, or sets in->ended. */
tune_status input_read(input *in, tune_error *err);

/* Reads to the end, and leaves in->bytes as file_read_text would. */
tune_status input_read_text(input *in, tune_error *err);

/* Whether in->bytes begin as JSON does. */
bool input_is_json(const input *in);

/* Empties in->bytes and goes back to the start. False if the file is a pipe. */
bool input_rewind(input *in);

#endif
