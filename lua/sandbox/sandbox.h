/* sandbox.h - a Lua state for specs and strategies: no files but the bundle's, capped memory,
 * capped time. Lua errors unwind through C, so code that runs inside sandbox_call holds nothing
 * that needs freeing. One thread at a time. */
#ifndef LUA_SANDBOX_SANDBOX_H
#define LUA_SANDBOX_SANDBOX_H

#include "base/bundle.h"
#include "model/value.h"

#include <lauxlib.h>
#include <lua.h>

typedef struct sandbox sandbox;

/* Borrows `files`. Each sandbox_call may run for `seconds`. End *out with sandbox_close. */
tune_status sandbox_open(bundle *files, int seconds, sandbox **out, tune_error *err);
void sandbox_close(sandbox *box); /* accepts NULL */

/* Runs `body` on an empty stack. A Lua error becomes TUNE_BAD_INPUT with its message. */
typedef void sandbox_body(lua_State *L, void *context);
tune_status sandbox_call(sandbox *box, sandbox_body *body, void *context, tune_error *err);

bool sandbox_was_late(const sandbox *box); /* whether the last call used up its time */

/* For a watchdog. From now on, *innermost is the sandbox_call in progress, or NULL. */
typedef struct sandbox_frame sandbox_frame;
void sandbox_keep_frames(sandbox_frame *volatile *innermost);

/* For a signal handler: makes each script that is past its deadline fail at its next instruction.
 * Returns the name of one that is still running a second later, or NULL. */
const char *sandbox_nudge(const sandbox_frame *innermost);

/* The rest is for code that runs inside sandbox_call. */

/* Runs the bundle's script and pushes what it returns. */
void sandbox_run_script(lua_State *L);

/* The same for a built-in's script, whose `require` looks in `folder`. Returns false, and pushes
 * nothing, if there is no such script. */
bool sandbox_run_builtin(lua_State *L, const char *folder, const char *path);

/* For a call that may be slow without a fault: what to say if it runs out of time. `advice` must
 * outlive the call. */
void sandbox_advise_if_late(lua_State *L, const char *advice);

/* Raises an error that sandbox_call returns with `status`. */
_Noreturn void sandbox_fail(lua_State *L, tune_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Raises the error of a call that has failed: `sandbox_check(L, call(..., sandbox_error(L)))`. */
void sandbox_check(lua_State *L, tune_status status);
tune_error *sandbox_error(lua_State *L);

void sandbox_push_value(lua_State *L, value v);

/* False unless it is a finite number, a boolean or a string. Text is borrowed from Lua. */
bool sandbox_to_value(lua_State *L, int index, value *out);

#endif
