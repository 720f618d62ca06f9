/* compiler.h - NVRTC, in this process. A compile cannot be stopped, and before NVRTC 12.9 it may
 * initialise CUDA, so the tuner compiles through pool.h and opens this only for its version and
 * identity. */
#ifndef COMPILE_COMPILER_H
#define COMPILE_COMPILER_H

#include "compile/precompiled.h"
#include "model/program.h"
#include "model/unit.h"

typedef struct compiler compiler;

/* The caller ends *out with compiler_close. */
tune_status compiler_open(compiler **out, tune_error *err);
void compiler_close(compiler *c); /* accepts NULL */

int compiler_version(const compiler *c);       /* 13000 for 13.0 */
uint64_t compiler_identity(const compiler *c); /* changes with the library or its headers' place */
tune_status compiler_check_arch(const compiler *c, int arch, tune_error *err);

/* A kernel that does not compile is TUNE_OK, with the verdict in *out; an error means that the
 * installation is at fault. The caller ends *out with program_free either way. */
tune_status compiler_run(const compiler *c, const unit *u, int arch, program *out, tune_error *err);

/* The same, where `compile` gives the program of each of the unit's parts. */
typedef __typeof__(compiler_run) part_compiler;
tune_status compiler_run_parts(const compiler *c, part_compiler *compile, const unit *u, int arch,
                               program *out, tune_error *err);

/* As compiler_run for a unit with no parts, in a process that compiles many one at a time: heavy
 * headers are precompiled into `headers`. That writes to the folder for temporary files. */
tune_status compiler_run_with(const compiler *c, precompiled *headers, const unit *u, int arch,
                              program *out, tune_error *err);

#endif
