/* host_array.h - a buffer's elements on the host, where Lua makes or reads them.
 * These run inside sandbox_call and raise their errors. */
#ifndef LUA_SPEC_HOST_ARRAY_H
#define LUA_SPEC_HOST_ARRAY_H

#include "lua/sandbox/sandbox.h"
#include "model/type.h"

typedef struct {
    const char *name;
    data_type type;
    uint64_t length;
    char *bytes; /* borrowed */
    bool writable;
} host_array;

/* Puts the bytes of the Lua value at `index` in *bits. False unless it is a value that fits. A bool
 * may also be true or false, and a complex number { re, im }. Of a c128, *bits has the real part.
 */
bool encode_lua_number(lua_State *L, int index, data_type type, uint64_t *bits);
void push_decoded_number(lua_State *L, data_type type, uint64_t bits); /* the reverse */

/* Stores the Lua value at `index` as element i. False if the type cannot hold it. */
bool host_array_store(lua_State *L, const host_array *a, uint64_t i, int index);

/* `in_runs` is as for draw_bits. */
void host_array_fill_random(const host_array *a, double min, double max, uint64_t seed,
                            bool in_runs);

/* Fills it from the bytes of a .npy or raw file. Numbers of another type are converted. */
tune_status host_array_load(const host_array *a, const buffer *file, const char *path,
                            tune_error *err);

/* Pushes an object that is indexed from 0, and works until host_arrays_close. */
void host_array_push(lua_State *L, host_array a);
sandbox_body host_arrays_close;

#endif
