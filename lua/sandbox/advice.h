/* advice.h - what to write in Lua, for those who wrote Python or C. */
#ifndef LUA_SANDBOX_ADVICE_H
#define LUA_SANDBOX_ADVICE_H

/* Each gives a static text, or NULL if it has nothing to say. `message` is Lua's own. */
const char *advice_for_syntax(const char *message, const char *script);
const char *advice_for_error(const char *message);
const char *advice_for_unset_global(const char *name);

#endif
