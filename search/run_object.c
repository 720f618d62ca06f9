/* run_object.c - a strategy's `run`. A method that has to wait yields, and starts over when the
 * next answer has come. */
#include "search/search_parts.h"

#include "base/clock.h"
#include "search/merit.h"

#include <math.h>
#include <sys/param.h>

/* A strategy that asks this often for nothing new is taken to have finished. */
enum { MAX_FUTILE_REQUESTS = 100000 };
enum { MAX_HINT_DEPTH = 32 };

static bool is_done(const search *s)
{
    return s->by_point.count >= s->limit || s->is_exhausted;
}

/* Lua cannot suspend a function that one of its own C functions is calling. */
static int suspend(lua_State *L, lua_KContext context, lua_KFunction resume)
{
    if (!lua_isyieldable(L))
        return luaL_error(L, "run cannot wait for a measurement inside table.sort's comparator, or "
                             "in other code that a library function calls: get the times first, "
                             "as with run:measure_many");
    return lua_yieldk(L, 0, context, resume);
}

/* Requests the configuration at `index`. False if the strategy must wait, or is now at its end. */
static bool request(lua_State *L, search *s, int index)
{
    if (lua_isnil(L, index) && is_done(s)) { /* space:random(), with nothing left */
        s->stopped = true;
        return false;
    }
    const point wanted = check_config(L, s, index);
    if (search_has_requested(s, wanted) || !is_in_space(L, s, wanted)) {
        s->stopped = ++s->futile_requests > MAX_FUTILE_REQUESTS;
        return !s->stopped;
    }
    s->stopped = is_done(s);
    if (s->stopped || search_open_requests(s) >= (size_t)s->options.width)
        return false;
    sandbox_check(L, search_ask(s, wanted, sandbox_error(L)));
    return true;
}

/* Negative while it is being measured. An invalid configuration is never tried, and fails. */
static double cost_of(lua_State *L, const search *s, int index)
{
    size_t position;
    if (!map_find(&s->by_point, check_config(L, s, index), &position))
        return HUGE_VAL;
    return ITEMS(observation, &s->requests)[position].cost;
}

static int try_submit(lua_State *L, int status, lua_KContext unused)
{
    (void)status;
    return request(L, search_of(L), 2) ? 0 : suspend(L, unused, try_submit);
}

static int submit(lua_State *L)
{
    lua_settop(L, 2);
    return try_submit(L, LUA_OK, 0);
}

static int try_measure(lua_State *L, int status, lua_KContext requested)
{
    (void)status;
    search *s = search_of(L);
    if (!requested && !request(L, s, 2))
        return suspend(L, false, try_measure);
    const double cost = cost_of(L, s, 2);
    if (cost < 0)
        return suspend(L, true, try_measure);
    lua_pushnumber(L, cost);
    return 1;
}

static int measure(lua_State *L)
{
    lua_settop(L, 2);
    return try_measure(L, LUA_OK, false);
}

/* `step` counts through the list twice: to request, then to collect into the table at 3. */
static int try_measure_many(lua_State *L, int status, lua_KContext step)
{
    (void)status;
    search *s = search_of(L);
    const lua_KContext count = (lua_KContext)lua_rawlen(L, 2);
    for (; step < 2 * count; step++) {
        lua_settop(L, 3);
        lua_rawgeti(L, 2, (step < count ? step : step - count) + 1);
        if (step < count ? !request(L, s, 4) : cost_of(L, s, 4) < 0)
            return suspend(L, step, try_measure_many);
        if (step >= count) {
            lua_pushnumber(L, cost_of(L, s, 4));
            lua_rawseti(L, 3, step - count + 1);
        }
    }
    lua_settop(L, 3);
    return 1;
}

/* A single configuration has only string keys, so it would pass for an empty list. */
static void check_list(lua_State *L, int index)
{
    luaL_checktype(L, index, LUA_TTABLE);
    if (lua_rawlen(L, index) > 0)
        return;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        if (lua_type(L, -2) == LUA_TSTRING)
            luaL_error(L, "expected a list of configurations; for one, use run:measure");
}

static int measure_many(lua_State *L)
{
    check_list(L, 2);
    lua_settop(L, 2);
    lua_newtable(L);
    return try_measure_many(L, LUA_OK, 0);
}

static int have_waited(lua_State *L, int status, lua_KContext waited)
{
    (void)status;
    lua_pushboolean(L, waited != 0);
    return 1;
}

static int wait_for_one(lua_State *L)
{
    if (search_open_requests(search_of(L)) == 0)
        return have_waited(L, LUA_OK, false);
    return suspend(L, true, have_waited);
}

static int done(lua_State *L)
{
    lua_pushboolean(L, is_done(search_of(L)));
    return 1;
}

static int tried(lua_State *L)
{
    const search *s = search_of(L);
    lua_pushboolean(L, search_has_requested(s, check_config(L, s, 2)));
    return 1;
}

static void append_result(lua_State *L, const search *s, observation a)
{
    lua_createtable(L, 0, 2);
    push_config(L, s, a.point);
    lua_setfield(L, -2, "config");
    lua_pushnumber(L, a.cost);
    lua_setfield(L, -2, "time");
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

static int history(lua_State *L)
{
    const search *s = search_of(L);
    const lua_Integer skipped = luaL_optinteger(L, 2, 0);
    luaL_argcheck(L, skipped >= 0, 2, "expected a count");
    lua_newtable(L);
    for (size_t i = (size_t)skipped; i < ITEM_COUNT(observation, &s->answered); i++)
        append_result(L, s, ITEMS(observation, &s->answered)[i]);
    return 1;
}

static int leaders(lua_State *L)
{
    search *s = search_of(L);
    const lua_Integer wanted = luaL_optinteger(L, 2, 1);
    sandbox_check(L, search_sort_answers(s, sandbox_error(L)));
    lua_newtable(L);
    for (size_t i = 0; i < ITEM_COUNT(observation, &s->scratch) && (lua_Integer)i < wanted; i++)
        if (isfinite(ITEMS(observation, &s->scratch)[i].cost))
            append_result(L, s, ITEMS(observation, &s->scratch)[i]);
    return 1;
}

static void append_if_new(lua_State *L, const search *s, point point)
{
    if (search_has_requested(s, point) || !is_in_space(L, s, point))
        return;
    push_config(L, s, point);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

static int stored(lua_State *L)
{
    const search *s = search_of(L);
    lua_newtable(L);
    for (size_t i = 0; s->options.stored && i < ITEM_COUNT(point, s->options.stored); i++)
        append_if_new(L, s, ITEMS(point, s->options.stored)[i]);
    return 1;
}

/* The prior's best in this space that comes after `last`, or a failure if there is none. */
static observation next_leader(lua_State *L, const search *s, const prior *p, observation last)
{
    observation next = {NO_POINT, INFINITY};
    for (size_t i = 0; i < p->count; i++) {
        const observation o = p->observations[i];
        if (isfinite(o.cost) && observation_precedes(last, o) && observation_precedes(o, next) &&
            is_in_space(L, s, o.point))
            next = o;
    }
    return next;
}

static int hints(lua_State *L)
{
    const search *s = search_of(L);
    const lua_Integer depth = luaL_optinteger(L, 2, 3);
    luaL_argcheck(L, depth >= 0 && depth <= MAX_HINT_DEPTH, 2, "expected 0 to 32");
    prior priors[MAX_PRIORS];
    int count;
    sandbox_check(L, search_priors(s, priors, &count, sandbox_error(L)));
    stored(L);
    observation last[MAX_PRIORS] = {{0}};
    point given[MAX_HINT_DEPTH * MAX_PRIORS];
    for (int i = 0; i < depth * count; i++) {
        last[i % count] = next_leader(L, s, &priors[i % count], last[i % count]);
        given[i] = last[i % count].point;
        int first = 0;
        while (given[first] != given[i])
            first++;
        if (first == i)
            append_if_new(L, s, given[i]);
    }
    return 1;
}

static int pending(lua_State *L)
{
    lua_pushinteger(L, (lua_Integer)search_open_requests(search_of(L)));
    return 1;
}

/* The full width queues one request behind each worker's current one. A queued request was chosen
 * without the results of a whole round of compiles, so one for every four workers searches better.
 * Searches that share the workers divide one and a half times the full width among them, since many
 * tries need no compile. */
static int useful_width(const search_options *o)
{
    enum { LEAST_SHARE = 3 };
    const int alone = MIN(MAX(o->width - 3 * o->workers / 4, o->workers), o->width);
    const int sharers = o->sharers ? MAX(*o->sharers, 1) : 1;
    return MIN(alone, MAX(howmany(o->width + o->width / 2, sharers), LEAST_SHARE));
}

static int width(lua_State *L)
{
    lua_pushinteger(L, useful_width(&search_of(L)->options));
    return 1;
}

static int seconds_left(lua_State *L)
{
    const double deadline = search_of(L)->options.deadline;
    lua_pushnumber(L, deadline > 0 ? fmax(deadline - clock_now(), 0) : HUGE_VAL);
    return 1;
}

static int budget(lua_State *L)
{
    const search *s = search_of(L);
    if (s->options.budget)
        lua_pushinteger(L, (lua_Integer)s->options.budget);
    else
        lua_pushnumber(L, HUGE_VAL);
    return 1;
}

static int expect(lua_State *L)
{
    search *s = search_of(L);
    const double more = luaL_checknumber(L, 2);
    s->expected =
        isinf(more) && more > 0 ? 0 : s->by_point.count + (uint64_t)fmin(fmax(more, 0), 1e15);
    return 0;
}

void push_run_object(lua_State *L, search *s)
{
    static const luaL_Reg methods[] = {
        {"measure", measure}, {"measure_many", measure_many},
        {"submit", submit},   {"wait", wait_for_one},
        {"done", done},       {"tried", tried},
        {"history", history}, {"leaders", leaders},
        {"hints", hints},     {"budget", budget},
        {"expect", expect},   {"stored", stored},
        {"model", run_model}, {"pending", pending},
        {"width", width},     {"seconds_left", seconds_left},
        {NULL, NULL},
    };
    push_methods(L, s, methods);
}
