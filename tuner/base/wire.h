/* wire.h - messages between tune's own processes. Both ends run the same binary, so structs are
 * sent as raw bytes. A kernel can corrupt its process, so lengths are never trusted. */
#ifndef BASE_WIRE_H
#define BASE_WIRE_H

#include "base/buffer.h"

#include <stdint.h>

/* A cursor in a message. Reading past its end sets `failed` and yields zeros. */
typedef struct {
    const char *at;
    size_t left;
    bool failed;
} wire_reader;

wire_reader wire_reader_of(const buffer *message);
void wire_get(wire_reader *r, void *out, size_t length); /* the reverse of buffer_add */
void wire_put_part(buffer *message, const buffer *part);
void wire_get_part(wire_reader *r, buffer *part); /* replaces what `part` held */

typedef struct {
    uint32_t magic, kind;
    uint64_t length;
} wire_header;

enum { WIRE_MAGIC = 0x656e7574, WIRE_MAX_LENGTH = 1 << 30 };

/* Both block. False once the other end is gone. */
bool wire_send(int fd, int kind, const void *bytes, size_t length);
bool wire_receive(int fd, int *kind, buffer *message);

#endif
