/* stored_text.h - reading sizes and configurations in the one form that the database has them.
 * The general parsers would take much of the time of a first lookup, an export or a merge. */
#ifndef MODEL_STORED_TEXT_H
#define MODEL_STORED_TEXT_H

#include "model/config.h"
#include "model/size.h"

/* False for anything that size_format does not write. */
bool read_stored_size(const char *text, size *out);

/* False for all but what config_write_json writes for values that are whole numbers from 0. */
bool read_stored_config(const layout *layout, const char *json, config *out);

#endif
