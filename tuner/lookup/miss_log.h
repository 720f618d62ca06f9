/* miss_log.h - the file that $TUNE_MISS_LOG names: a line "KERNEL: SIZE" for each size that was
 * asked for and not tuned. Many processes may share one. One thread at a time. */
#ifndef LOOKUP_MISS_LOG_H
#define LOOKUP_MISS_LOG_H

#include "base/map.h"
#include "model/size.h"

#include <sys/types.h>

/* All zero is a log that is switched off. */
typedef struct {
    char *path;
    map lines;  /* the hashes of those known to be in the file */
    off_t read; /* how many bytes of the file have been read into `lines` */
} miss_log;

tune_status miss_log_open(miss_log *log, tune_error *err);
void miss_log_close(miss_log *log);

/* A log that cannot be written is no reason to fail a lookup, so this says nothing. */
void miss_log_note(miss_log *log, const char *label, const size *size);

#endif
