/* images.h - the program of a unit that has parts. Its `image` holds one image for each part, so
 * that the cache, the database and the workers' messages carry it like any other. An image is a
 * CUBIN, or PTX for a GPU that is too new for NVRTC. */
#ifndef MODEL_IMAGES_H
#define MODEL_IMAGES_H

#include "model/program.h"

/* Its buffers are views into the program, and are not to be freed. */
typedef struct {
    uint64_t entry_bits; /* bit i: it has the program's entry i */
    buffer code;
    buffer symbols; /* numbered as in the program, with "" for a name that this image lacks */
} program_image;

/* Returns how many there are: 1 for a plain program, and 0 for an empty or a damaged one. */
int program_images(const program *p, program_image out[MAX_STEPS]);

/* The code that has this entry; empty if there is none. */
buffer program_code_of(const program *p, int entry);

/* As cubin_write_variables, for every image whose kernels refer to any variable. */
void program_write_variables(const program *p, buffer *out);

/* Whether one load can serve many measurements. A variable would keep what was left in it at
 * another size, and a large one takes the GPU's memory even if no entry refers to it. */
bool program_can_stay_loaded(const program *p);

typedef struct {
    const program *program;
    uint64_t entry_bits, symbol_bits; /* as in its unit */
} compiled_part;

/* Fills an empty *out from up to MAX_STEPS parts. It fails as the first part that failed. The
 * caller ends *out with program_free either way. */
tune_status program_join(const compiled_part *parts, int count, program *out, tune_error *err);

#endif
