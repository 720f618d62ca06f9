/* cache.h - compiled programs on disk, one file a key, under the user's cache folder. The tuner and
 * the launch library share them. A missing, damaged or unwritable entry costs a compile, and is
 * never an error. */
#ifndef COMPILE_CACHE_H
#define COMPILE_CACHE_H

#include "model/program.h"
#include "model/unit.h"

/* `compiler` is from compiler_identity. */
uint64_t cache_key(uint64_t compiler, int arch, const unit *u);

bool cache_load(uint64_t key, program *out);      /* on a miss, *out is empty */
bool cache_store(uint64_t key, const program *p); /* false if it is transient, or on failure */

/* Loads the unit's program, or else compiles it in this process and stores it. The result and *out
 * are as for compiler_run. */
tune_status cache_load_or_compile(const unit *u, int arch, program *out, tune_error *err);

#endif
