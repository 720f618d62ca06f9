/* model_object.c - what run:model() hands a strategy. */
#include "search/model.h"
#include "search/search_parts.h"

typedef tune_status chooser(model *m, int variant, point *out, tune_error *err);

static int push_choice(lua_State *L, chooser *choose)
{
    search *s = search_of(L);
    point chosen = NO_POINT;
    sandbox_check(L, choose(s->model, optional_variant(L, s, 2), &chosen, sandbox_error(L)));
    push_config(L, s, chosen);
    return 1;
}

static int opening(lua_State *L)
{
    return push_choice(L, model_opening);
}

static int suggest(lua_State *L)
{
    return push_choice(L, model_suggest);
}

static int suggest_compiled(lua_State *L)
{
    return push_choice(L, model_suggest_compiled);
}

static int suggest_near(lua_State *L)
{
    search *s = search_of(L);
    const point centre = check_config(L, s, 2);
    const lua_Integer changes = luaL_optinteger(L, 3, 1);
    luaL_argcheck(L, changes >= 1 && changes <= MAX_TUNABLES, 3, "expected 1 to 64");
    point chosen = NO_POINT;
    sandbox_check(L, model_suggest_near(s->model, centre, (int)changes, &chosen, sandbox_error(L)));
    push_config(L, s, chosen);
    return 1;
}

static int predict(lua_State *L)
{
    search *s = search_of(L);
    prediction guess = {0};
    sandbox_check(L, model_predict(s->model, check_config(L, s, 2), &guess, sandbox_error(L)));
    lua_pushnumber(L, guess.mean);
    lua_pushnumber(L, guess.deviation);
    return 2;
}

int run_model(lua_State *L)
{
    static const luaL_Reg methods[] = {
        {"opening", opening},           {"suggest", suggest},
        {"suggest_near", suggest_near}, {"suggest_compiled", suggest_compiled},
        {"predict", predict},           {NULL, NULL},
    };
    search *s = search_of(L);
    if (!s->model)
        sandbox_check(L, model_create(s, &s->model, sandbox_error(L)));
    push_methods(L, s, methods);
    return 1;
}
