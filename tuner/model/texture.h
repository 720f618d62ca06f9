/* texture.h - how a texture object reads a buffer, as plain data. */
#ifndef MODEL_TEXTURE_H
#define MODEL_TEXTURE_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are CUDA's, and go into stored hashes. */
typedef enum { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER } address_mode;

/* All zero is no texture. */
typedef struct {
    int64_t
        shape[3]; /* of a CUDA array, in texels, and 0 beyond its rank; all 0 for linear memory */
    uint8_t address[3]; /* of address_mode */
    uint8_t channels;
    bool interpolates, normalized, as_float;
} plan_texture;

#endif
