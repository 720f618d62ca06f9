/* formats.h - each format's writer. The readers are in db/formats, since replays need them too. */
#ifndef EXCHANGE_FORMATS_H
#define EXCHANGE_FORMATS_H

#include "exchange/json_results.h"

format_writer export_csv, export_json, export_t4, export_kernel_tuner, export_header, export_db;

#endif
