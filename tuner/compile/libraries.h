/* libraries.h - the headers that NVRTC reads from the disk because of a unit's flags: those under
 * an -I folder, and those given to --pre-include. They are hashed but never copied, since a library
 * may have thousands. No #if is decided, so the hash may cover more than a compile reads. */
#ifndef COMPILE_LIBRARIES_H
#define COMPILE_LIBRARIES_H

#include "model/unit.h"

/* Equal for units that reach the same such headers, and 0 if the flags lead to none.
 * It does not touch the disk. */
uint64_t libraries_key(const unit *u);

/* Hashes those headers as they are now. *out is 0 if the unit reaches none. */
tune_status libraries_hash(const unit *u, uint64_t *out, tune_error *err);

#endif
