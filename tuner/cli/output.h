/* output.h - where `export` and `report` write. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "cli/arguments.h"
#include "exchange/export.h"

#include <string.h>

/* What --output names, borrowed from `args`. NULL stands for stdout. */
static inline const char *output_path(const arguments *args)
{
    const char *path = args->values[FLAG_OUTPUT];
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

#endif
