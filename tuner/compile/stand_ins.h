/* stand_ins.h - replacements for the headers that NVRTC lacks or cannot compile. */
#ifndef COMPILE_STAND_INS_H
#define COMPILE_STAND_INS_H

#include "cxx/token.h"

/* What nvcc declares implicitly in every file. Every other stand-in includes it. */
#define STAND_IN_BASICS "tune/basics.cuh"

/* Appends two items for each stand-in: its name, then its text. Of the headers in a folder that is
 * replaced whole, it lists those among `included` (items). */
void stand_ins_list(const buffer *included, buffer *headers);

typedef enum {
    STAND_IN_NONE,
    STAND_IN_LIGHT, /* adds a few milliseconds to a compile */
    STAND_IN_HEAVY, /* leads to libcu++ */
} stand_in_weight;
stand_in_weight stand_in_for(const token *header);

bool stand_ins_declare(const token *name); /* whether STAND_IN_BASICS does */

#endif
