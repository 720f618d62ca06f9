/* search_parts.h - a search from the inside, for the objects that a strategy is handed. */
#ifndef SEARCH_SEARCH_PARTS_H
#define SEARCH_SEARCH_PARTS_H

#include "base/map.h"
#include "lua/sandbox/sandbox.h"
#include "search/search.h"

struct search {
    bundle *strategy;
    space *space;
    search_options options;
    sandbox *box;
    lua_State *thread;
    rng rng;
    uint64_t space_count; /* or SPACE_UNLISTED */
    uint64_t limit;       /* of requests: the budget or the space, whichever is smaller */
    uint64_t expected;    /* the strategy's own guess */
    buffer requests;      /* of observation, in order; the cost is -1 until answered */
    map by_point;         /* positions in `requests` */
    buffer answered;      /* of observation, in the order answered */
    size_t taken;         /* requests that the caller has taken */
    int futile_requests;  /* in a row, each for something known or invalid */
    bool can_run, stopped;
    bool is_exhausted;   /* a random draw found nothing new, so the search ends */
    struct model *model; /* NULL until the strategy asks for it */
    buffer scratch;      /* unlike a local, a Lua error cannot leak it */
};

/* The search that a function of `space` or `run` belongs to. */
static inline search *search_of(lua_State *L)
{
    return lua_touserdata(L, lua_upvalueindex(1));
}

static inline size_t search_open_requests(const search *s)
{
    return s->by_point.count - ITEM_COUNT(observation, &s->answered);
}

static inline bool search_has_requested(const search *s, point point)
{
    return map_find(&s->by_point, point, NULL);
}

/* search.c */

/* A point of `variant` (or ANY_VARIANT) that has not been requested, or NO_POINT. */
tune_status search_draw(search *s, int variant, point *out, tune_error *err);
tune_status search_priors(const search *s, prior out[MAX_PRIORS], int *count, tune_error *err);

/* Leaves the answers in s->scratch, as observations, the best first. */
tune_status search_sort_answers(search *s, tune_error *err);

/* Pushes a table of `methods`, in which search_of gives `s`. */
void push_methods(lua_State *L, search *s, const luaL_Reg *methods);

/* space_object.c */
void push_space_object(lua_State *L, search *s);
void push_config(lua_State *L, const search *s, point point);

/* The point of the table at `index`. An error if it is not made of the tunables' values. */
point check_config(lua_State *L, const search *s, int index);
bool is_in_space(lua_State *L, const search *s, point point);

/* The variant named at `index`, or ANY_VARIANT for nil. */
int optional_variant(lua_State *L, const search *s, int index);

/* model_object.c */
int run_model(lua_State *L); /* run:model() */

/* run_object.c */
void push_run_object(lua_State *L, search *s);

#endif
