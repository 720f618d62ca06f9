/* shard.h - `--shard`: which of a cluster job's processes this is, and what follows from that. */
#ifndef ENGINE_SHARD_H
#define ENGINE_SHARD_H

#include "engine/share.h"

/* All zero is a run without --shard. */
typedef struct {
    share share;
    int local_rank; /* among the processes that its launcher started on this machine */
    int cores;      /* its part of that machine */
} shard;

/* Reads "I/N" or "auto", and what a launcher has left in the environment. */
tune_status shard_read(const char *text, shard *out, tune_error *err);

/* Appends the name of the shard's own database, which stands beside `whole`. */
tune_status shard_path(const shard *s, const char *whole, buffer *out, tune_error *err);

#endif
