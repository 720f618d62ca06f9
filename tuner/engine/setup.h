/* setup.h - from a caller's options to all that a run needs. Whatever the user can get wrong is
 * read before a GPU is looked for, and that before the database is made. */
#ifndef ENGINE_SETUP_H
#define ENGINE_SETUP_H

#include "base/arena.h"
#include "engine/live_backend.h"
#include "engine/replay_backend.h"
#include "engine/run.h"
#include "engine/shard.h"
#include "tune_engine.h"

/* It owns all that `run` points to, and must not be moved. */
typedef struct {
    run_options run;
    live_options live;
    replay_options replay;
    bool is_replay;
    bool is_narrowed;   /* by --set */
    bool is_exhaustive; /* its strategy is the built-in of that name */
    shard shard;
    buffer sizes; /* of size */
    buffer db_path, program;
    arena strings;
} run_setup;

/* Fills a setup that is all zeros but for `run.observer` and `run.notices`. It borrows `host` for
 * its life, and the rest for the call. End it with setup_free either way. */
tune_status setup_read(run_setup *s, const char *kernel, const tune_run_options *options,
                       const script_host *host, tune_error *err);

/* Opens the backends and the database, after which s->run is complete. */
tune_status setup_open(run_setup *s, tune_error *err);

/* Ends the workers and closes the database. The spec and the sizes stay. */
void setup_close(run_setup *s);
void setup_free(run_setup *s);

#endif
