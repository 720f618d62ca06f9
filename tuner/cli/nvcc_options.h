/* nvcc_options.h - the options with which nvcc builds what a lookup answered. Each function that
 * lists some appends them as items, in the form of an argv. */
#ifndef CLI_NVCC_OPTIONS_H
#define CLI_NVCC_OPTIONS_H

#include "lookup/served_config.h"

/* The target, if the device's architecture is known, and the spec's flags. */
void nvcc_list_flags(const served_config *s, buffer *out);

/* The tunables and the spec's `defines`. */
void nvcc_list_defines(const served_config *s, const char *macros /* its own, or a step's */,
                       buffer *out);

/* Appends the items as words for a shell. They are quoted only where a shell needs it, so that the
 * usual case works in $(...) without eval. */
void write_shell_words(const buffer *items, buffer *out);

#endif
