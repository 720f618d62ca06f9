/* builtin.h - opening a spec or a strategy, whether it is built into the binary or is a file. */
#ifndef BASE_BUILTIN_H
#define BASE_BUILTIN_H

#include "base/bundle.h"

typedef enum { SCRIPT_KERNEL, SCRIPT_STRATEGY } script_kind;

/* Appends the names as items (see FOR_EACH_ITEM). */
void builtin_names(script_kind kind, buffer *names);

/* The text of a built-in kernel's spec, or NULL if none has that name. */
const char *builtin_spec(const char *name);

/* In any bundle, the paths under this folder are the built-in kernels' files. */
#define BUILTIN_FOLDER "<built-in>/"
bool builtin_is_path(const char *path);
bundle_reader builtin_read;

/* Sets the error for a name that is no built-in kernel's. */
void builtin_fail_unknown(const char *name, tune_error *err);

/* Whether `name` is written as a file's path rather than as a built-in's name. */
bool script_is_path(const char *name);

/* The bundle of a built-in, or of the script at a path. End *out with bundle_destroy. */
tune_status script_open(script_kind kind, const char *name, bundle **out, tune_error *err);

#endif
