#include "search/search_parts.h"

#include "search/merit.h"
#include "search/model.h"

#include <stdlib.h>
#include <sys/param.h>

enum { SECONDS_TO_CHOOSE = 8 };

static void push_strategy(lua_State *L, void *files)
{
    sandbox_run_script(L);
    if (!lua_isfunction(L, -1))
        sandbox_fail(L, TUNE_BAD_INPUT, "%s: a strategy must return function(space, run)",
                     bundle_script(files));
}

tune_status strategy_check(bundle *strategy, tune_error *err)
{
    sandbox *box;
    TRY(sandbox_open(strategy, SECONDS_TO_CHOOSE, &box, err));
    const tune_status status = sandbox_call(box, push_strategy, strategy, err);
    sandbox_close(box);
    return status;
}

void push_methods(lua_State *L, search *s, const luaL_Reg *methods)
{
    lua_newtable(L);
    lua_pushlightuserdata(L, s);
    luaL_setfuncs(L, methods, 1);
}

/* Leaves the strategy and its two arguments on a thread of their own, ready to be resumed. */
static void begin(lua_State *L, void *context)
{
    search *s = context;
    lua_getglobal(L, "math");
    lua_getfield(L, -1, "randomseed");
    lua_pushinteger(L, (lua_Integer)s->options.seed);
    lua_call(L, 1, 0);
    s->thread = lua_newthread(L);
    luaL_ref(L, LUA_REGISTRYINDEX);
    push_strategy(L, s->strategy);
    push_space_object(L, s);
    push_run_object(L, s);
    lua_xmove(L, s->thread, 3);
}

static tune_status set_up(search *s, tune_error *err)
{
    TRY(space_listed_count(s->space, &s->space_count, err));
    s->limit = s->options.budget ? MIN(s->options.budget, s->space_count) : s->space_count;
    TRY(sandbox_open(s->strategy, SECONDS_TO_CHOOSE, &s->box, err));
    return sandbox_call(s->box, begin, s, err);
}

tune_status search_create(bundle *strategy, space *space, const search_options *options,
                          search **out, tune_error *err)
{
    *out = NULL;
    search *s = calloc(1, sizeof *s);
    if (!s)
        return fail_no_memory(err);
    *s = (search){strategy, space, *options, .rng = {options->seed}, .can_run = true};
    const tune_status status = set_up(s, err);
    if (status == TUNE_OK)
        *out = s;
    else
        search_destroy(s);
    return status;
}

void search_destroy(search *s)
{
    if (!s)
        return;
    sandbox_close(s->box);
    model_destroy(s->model);
    buffer_free(&s->requests);
    buffer_free(&s->answered);
    buffer_free(&s->scratch);
    map_free(&s->by_point);
    free(s);
}

tune_status search_ask(search *s, point point, tune_error *err)
{
    if (s->by_point.count >= s->limit || search_has_requested(s, point))
        return TUNE_OK;
    buffer_add(&s->requests, &(observation){point, -1}, sizeof(observation));
    TRY(buffer_status(&s->requests, err));
    s->futile_requests = 0;
    return map_put(&s->by_point, point, s->by_point.count, err);
}

static bool was_requested(void *context, point point)
{
    return search_has_requested(context, point);
}

tune_status search_draw(search *s, int variant, point *out, tune_error *err)
{
    TRY(space_draw(s->space, &s->rng, (draw_filter){variant, was_requested, s}, out, err));
    s->is_exhausted |= *out == NO_POINT && variant == ANY_VARIANT;
    return TUNE_OK;
}

tune_status search_priors(const search *s, prior out[MAX_PRIORS], int *count, tune_error *err)
{
    *count = 0;
    return s->options.priors ? s->options.priors(s->options.context, out, count, err) : TUNE_OK;
}

tune_status search_sort_answers(search *s, tune_error *err)
{
    buffer_truncate(&s->scratch, 0);
    buffer_add(&s->scratch, s->answered.data, s->answered.length);
    observations_sort(ITEMS(observation, &s->scratch), ITEM_COUNT(observation, &s->scratch));
    return buffer_status(&s->scratch, err);
}

static void resume(lua_State *L, void *context)
{
    search *s = context;
    int results;
    const int status =
        lua_resume(s->thread, L, lua_status(s->thread) == LUA_YIELD ? 0 : 2, &results);
    s->stopped |= status != LUA_YIELD;
    if (status != LUA_OK && status != LUA_YIELD) {
        lua_xmove(s->thread, L, 1);
        lua_error(L);
    }
}

tune_status search_step(search *s, tune_error *err)
{
    if (s->stopped || !s->can_run)
        return TUNE_OK;
    s->can_run = false;
    return sandbox_call(s->box, resume, s, err);
}

point search_take_request(search *s)
{
    return s->taken < s->by_point.count ? ITEMS(observation, &s->requests)[s->taken++].point
                                        : NO_POINT;
}

tune_status search_answer(search *s, point point, double cost, tune_error *err)
{
    size_t position;
    if (!map_find(&s->by_point, point, &position) ||
        ITEMS(observation, &s->requests)[position].cost >= 0)
        return TUNE_OK;
    ITEMS(observation, &s->requests)[position].cost = cost;
    buffer_add(&s->answered, &(observation){point, cost}, sizeof(observation));
    s->can_run = true;
    return buffer_status(&s->answered, err);
}

bool search_is_unfinished(const search *s)
{
    return search_open_requests(s) > 0 || (!s->stopped && s->by_point.count < s->limit);
}

void search_stop(search *s)
{
    s->stopped = true;
}

uint64_t search_guess_left(const search *s)
{
    if (s->stopped)
        return 0;
    const uint64_t guess = s->expected ? MIN(s->expected, s->limit) : s->limit;
    return guess == SPACE_UNLISTED ? UINT64_MAX : guess - MIN(guess, s->by_point.count);
}
