#include "lua/sandbox/sandbox.h"

#include "base/clock.h"
#include "lua/sandbox/advice.h"
#include "lua/sandbox/bounds.h"
#include "lua/sandbox/module.h"

#include <lualib.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MEMORY_LIMIT_MIB = 256, INSTRUCTIONS_PER_CHECK = 10000, LARGE_BLOCK_BYTES = 1 << 16 };

#define LONG_CALL_S 0.25

struct sandbox {
    lua_State *L;
    bundle *files;
    size_t memory_used;
    int seconds;
    volatile double deadline; /* set by the first check in a call; 0 until then */
    const char *advice_if_late;
    tune_status failure; /* the status for the Lua error that is being raised */
    tune_error error;    /* see sandbox_error */
};

struct sandbox_frame {
    sandbox *box;
    sandbox_frame *outer;
};

/* Set once by a program with a watchdog, and never by the libraries. */
static sandbox_frame *volatile *innermost_frame;

static sandbox *box_of(lua_State *L)
{
    void *box = NULL;
    lua_getallocf(L, &box);
    return box;
}

/* Only a call that has run for a while is cancelled. The callers of short ones, such as a
 * constraint, treat an error as a result, and an interruption must not be stored as one. */
static bool is_cancelled(const sandbox *box, double now)
{
    const script_host *host = bundle_host(box->files);
    return host && cancel_check(host->cancel, NULL) != TUNE_OK &&
           now > box->deadline - box->seconds + LONG_CALL_S;
}

static void check_deadline(lua_State *L, lua_Debug *event)
{
    sandbox *box = box_of(L);
    const double now = clock_now();
    if (box->deadline == 0)
        box->deadline = now + box->seconds;
    /* After the deadline, fail at every instruction, or a loop around pcall would never end. */
    const bool late = now > box->deadline, cancelled = is_cancelled(box, now);
    lua_sethook(L, check_deadline, LUA_MASKCOUNT, late || cancelled ? 1 : INSTRUCTIONS_PER_CHECK);
    if (cancelled)
        sandbox_fail(L, TUNE_INTERRUPTED, "interrupted");
    if (late && lua_getinfo(L, "Sl", event))
        sandbox_fail(L, TUNE_BAD_INPUT, "%s:%d: the script ran for over %d s; %s", event->short_src,
                     event->currentline, box->seconds, box->advice_if_late);
}

static void *allocate(void *context, void *block, size_t old_size, size_t new_size)
{
    sandbox *box = context;
    const size_t others = box->memory_used - (block ? old_size : 0);
    if (new_size == 0) {
        free(block);
        box->memory_used = others;
        return NULL;
    }
    if (new_size > ((size_t)MEMORY_LIMIT_MIB << 20) - others)
        return NULL;
    /* A library call that needs this much is slow, yet counts as one instruction. */
    if (new_size >= LARGE_BLOCK_BYTES && box->L)
        lua_sethook(box->L, check_deadline, LUA_MASKCOUNT, 1);
    void *moved = realloc(block, new_size);
    if (moved)
        box->memory_used = others + new_size;
    return moved;
}

bool sandbox_was_late(const sandbox *box)
{
    return box->deadline > 0 && clock_now() > box->deadline;
}

void sandbox_keep_frames(sandbox_frame *volatile *innermost)
{
    innermost_frame = innermost;
}

const char *sandbox_nudge(const sandbox_frame *innermost)
{
    const double now = clock_now(), grace_s = 1;
    for (const sandbox_frame *frame = innermost; frame; frame = frame->outer) {
        sandbox *box = frame->box;
        if (box->deadline == 0)
            box->deadline = now + box->seconds;
        if (now > box->deadline + grace_s)
            return bundle_script(box->files);
        /* Run the hook at once: a loop of slow library calls executes few instructions. */
        if (now > box->deadline)
            lua_sethook(box->L, check_deadline, LUA_MASKCOUNT, 1);
    }
    return NULL;
}

void sandbox_fail(lua_State *L, tune_status status, const char *format, ...)
{
    char message[sizeof((tune_error){0}).message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    box_of(L)->failure = status;
    lua_pushstring(L, message);
    lua_error(L);
    __builtin_unreachable();
}

void sandbox_advise_if_late(lua_State *L, const char *advice)
{
    box_of(L)->advice_if_late = advice;
}

tune_error *sandbox_error(lua_State *L)
{
    return &box_of(L)->error;
}

void sandbox_check(lua_State *L, tune_status status)
{
    if (status != TUNE_OK)
        sandbox_fail(L, status == TUNE_NOT_FOUND ? TUNE_BAD_INPUT : status, "%s",
                     sandbox_error(L)->message);
}

static void fail_syntax(lua_State *L, const char *script)
{
    const char *advice = advice_for_syntax(lua_tostring(L, -1), script);
    if (advice)
        lua_pushfstring(L, "%s; %s", lua_tostring(L, -1), advice);
    lua_error(L);
}

/* Pushes what the file returns. If it cannot be read, this pushes nothing and sets sandbox_error.
 */
static tune_status run_file(lua_State *L, const char *path)
{
    bundle_file file;
    TRY(bundle_get(box_of(L)->files, "", path, &file, sandbox_error(L)));
    const char *chunk_name = lua_pushfstring(L, "@%s", file.shown);
    if (luaL_loadbufferx(L, file.text, strlen(file.text), chunk_name, "t") != LUA_OK)
        fail_syntax(L, file.text);
    lua_remove(L, -2);
    lua_call(L, 0, 1);
    return TUNE_OK;
}

void sandbox_run_script(lua_State *L)
{
    sandbox_check(L, run_file(L, bundle_script(box_of(L)->files)));
}

/* The registry key of the folder that `require` looks in, while that is not the script's own. */
#define REQUIRE_FOLDER "tune.require_folder"

bool sandbox_run_builtin(lua_State *L, const char *folder, const char *path)
{
    lua_pushstring(L, folder);
    lua_setfield(L, LUA_REGISTRYINDEX, REQUIRE_FOLDER);
    const bool found = run_file(L, path) == TUNE_OK;
    lua_pushnil(L);
    lua_setfield(L, LUA_REGISTRYINDEX, REQUIRE_FOLDER);
    return found;
}

/* require "a.b" runs a/b.lua, once. Every dot becomes a slash, so no name can leave the folder. A
 * built-in's files run again each time, since the user's spec may change what they returned. */
static int require_beside(lua_State *L)
{
    const char *name = luaL_checkstring(L, 1);
    const bool in_builtin = lua_getfield(L, LUA_REGISTRYINDEX, REQUIRE_FOLDER) != LUA_TNIL;
    const char *folder = in_builtin ? lua_tostring(L, -1) : "./";
    if (!in_builtin && lua_getfield(L, lua_upvalueindex(1), name) != LUA_TNIL)
        return 1;
    const char *path = lua_pushfstring(L, "%s%s.lua", folder, luaL_gsub(L, name, ".", "/"));
    if (run_file(L, path) != TUNE_OK)
        return luaL_error(L, "require finds only files beside the script: %s",
                          sandbox_error(L)->message);
    if (in_builtin)
        return 1;
    if (lua_isnil(L, -1))
        lua_pushboolean(L, true);
    lua_pushvalue(L, -1);
    lua_setfield(L, lua_upvalueindex(1), name);
    return 1;
}

/* Never prints to stdout, which is for results. A stored script prints nothing at all, since it may
 * be running inside another program. */
static int print(lua_State *L)
{
    const bundle *files = box_of(L)->files;
    const int count = bundle_is_stored(files) ? 0 : lua_gettop(L);
    luaL_Buffer line;
    luaL_buffinit(L, &line);
    for (int i = 1; i <= count; i++) {
        luaL_addstring(&line, i > 1 ? "\t" : "");
        luaL_tolstring(L, i, NULL);
        luaL_addvalue(&line);
    }
    luaL_pushresult(&line);
    const script_host *host = bundle_host(files);
    if (count > 0 && host)
        host->print(host->context, lua_tostring(L, -1));
    else if (count > 0)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    return 0;
}

/* Finalizers run with hooks off, so the time limit would not hold in one. */
static int set_metatable_without_gc(lua_State *L)
{
    lua_settop(L, 2);
    lua_pushliteral(L, "__gc");
    if (lua_istable(L, 2) && lua_rawget(L, 2) != LUA_TNIL)
        return luaL_error(L, "__gc is not allowed in a script");
    lua_settop(L, 2);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, 2, 1);
    return 1;
}

static void open_libraries(lua_State *L, void *unused)
{
    (void)unused;
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},        {LUA_TABLIBNAME, luaopen_table},
        {LUA_STRLIBNAME, luaopen_string}, {LUA_MATHLIBNAME, luaopen_math},
        {LUA_UTF8LIBNAME, luaopen_utf8},  {"tune", module_open},
    };
    static const char *const removed[] = {"load",           "loadfile", "dofile",
                                          "collectgarbage", "xpcall",   "warn"};
    for (size_t i = 0; i < COUNT(libraries); i++)
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
    for (size_t i = 0; i < COUNT(removed); i++) {
        lua_pushnil(L);
        lua_setglobal(L, removed[i]);
    }
    bounds_install(L);
    lua_register(L, "print", print);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_pushcclosure(L, require_beside, 1);
    lua_setglobal(L, "require");
    lua_getglobal(L, "setmetatable");
    lua_pushcclosure(L, set_metatable_without_gc, 1);
    lua_setglobal(L, "setmetatable");

    /* Fix the seed, so that a spec is the same each time that it is loaded. */
    lua_getglobal(L, LUA_MATHLIBNAME);
    lua_getfield(L, -1, "randomseed");
    lua_pushinteger(L, 0);
    lua_call(L, 1, 0);
}

tune_status sandbox_open(bundle *files, int seconds, sandbox **out, tune_error *err)
{
    *out = NULL;
    sandbox *box = calloc(1, sizeof *box);
    if (!box)
        return fail_no_memory(err);
    box->files = files;
    box->seconds = seconds;
    box->L = lua_newstate(allocate, box);
    const tune_status status =
        box->L ? sandbox_call(box, open_libraries, NULL, err) : fail_no_memory(err);
    if (status != TUNE_OK) {
        sandbox_close(box);
        return status;
    }
    lua_sethook(box->L, check_deadline, LUA_MASKCOUNT, INSTRUCTIONS_PER_CHECK);
    *out = box;
    return TUNE_OK;
}

void sandbox_close(sandbox *box)
{
    if (box && box->L)
        lua_close(box->L);
    free(box);
}

typedef struct {
    sandbox_body *body;
    void *context;
} pending_call;

static int enter(lua_State *L)
{
    const pending_call *call = lua_touserdata(L, 1);
    lua_settop(L, 0);
    luaL_checkstack(L, 256, NULL); /* room for any body, so that none has to count its pushes */
    call->body(L, call->context);
    return 0;
}

static int call_in_frame(sandbox *box)
{
    if (!innermost_frame)
        return lua_pcall(box->L, 1, 0, 0);
    sandbox_frame frame = {box, *innermost_frame};
    atomic_signal_fence(memory_order_release);
    *innermost_frame = &frame;
    const int result = lua_pcall(box->L, 1, 0, 0);
    *innermost_frame = frame.outer;
    return result;
}

tune_status sandbox_call(sandbox *box, sandbox_body *body, void *context, tune_error *err)
{
    pending_call call = {body, context};
    box->deadline = 0;
    box->advice_if_late = "is this loop endless?";
    box->failure = TUNE_BAD_INPUT;
    lua_pushcfunction(box->L, enter);
    lua_pushlightuserdata(box->L, &call);
    const int result = call_in_frame(box);
    if (result == LUA_OK)
        return TUNE_OK;
    const char *script = bundle_script(box->files);
    const bool is_text = lua_type(box->L, -1) == LUA_TSTRING;
    const char *advice = is_text ? advice_for_error(lua_tostring(box->L, -1)) : NULL;
    if (result == LUA_ERRMEM)
        error_set(err, box->failure, "%s: the script needs over %d MiB of memory", script,
                  MEMORY_LIMIT_MIB);
    else if (advice)
        error_set(err, box->failure, "%s; %s", lua_tostring(box->L, -1), advice);
    else if (is_text)
        error_set(err, box->failure, "%s", lua_tostring(box->L, -1));
    else
        error_set(err, box->failure, "%s: the script raised a %s as an error", script,
                  luaL_typename(box->L, -1));
    lua_pop(box->L, 1);
    return box->failure;
}

void sandbox_push_value(lua_State *L, value v)
{
    switch (v.kind) {
    case VALUE_INT:
        lua_pushinteger(L, v.integer);
        break;
    case VALUE_REAL:
        lua_pushnumber(L, v.real);
        break;
    case VALUE_BOOL:
        lua_pushboolean(L, v.integer != 0);
        break;
    case VALUE_TEXT:
        lua_pushstring(L, v.text);
        break;
    }
}

bool sandbox_to_value(lua_State *L, int index, value *out)
{
    const int type = lua_type(L, index);
    if (lua_isinteger(L, index))
        *out = (value){VALUE_INT, .integer = lua_tointeger(L, index)};
    else if (type == LUA_TNUMBER && isfinite(lua_tonumber(L, index)))
        *out = value_of_number(lua_tonumber(L, index));
    else if (type == LUA_TBOOLEAN)
        *out = (value){VALUE_BOOL, .integer = lua_toboolean(L, index)};
    else if (type == LUA_TSTRING)
        *out = (value){VALUE_TEXT, .text = lua_tostring(L, index)};
    else
        return false;
    return true;
}
