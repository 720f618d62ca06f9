#include "lua/sandbox/advice.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* The line of `script` that a message of the form "file:line: ..." is about. */
static const char *line_of(const char *message, const char *script)
{
    long number = 0;
    char *end = NULL;
    for (const char *at = message; (!number || *end != ':') && (at = strchr(at, ':')); at++)
        number = strtol(at + 1, &end, 10);
    for (; number > 1 && strchr(script, '\n'); number--)
        script = strchr(script, '\n') + 1;
    return script;
}

#define CHOICE "write c and a or b to choose between a and b"
#define COMMENT "a comment begins with --"

const char *advice_for_syntax(const char *message, const char *script)
{
    /* Lua names the token at which it gave up, and the line tells what that was part of. */
    static const struct {
        const char *ending, *in_line, *advice;
    } mistakes[] = {
        {"near '!'", "!=", "write ~= for !="},
        {"near '!'", "", "write not (x) for !x"},
        {"near '&'", "&&", "write and for &&"},
        {"near '|'", "||", "write or for ||"},
        {"near '*'", "**", "write 1 << n for 2 ** n, and x ^ y for other powers"},
        {"near '>'", "<>", "write ~= for <>"},
        {"near '?'", "", CHOICE},
        {"near 'if'", " else ", CHOICE},
        {"near 'is'", "", "write == for is, and ~= for is not"},
        {"near 'in'", "return", "write x == 1 or x == 2 for x in (1, 2)"},
        {"near '//'", "", COMMENT},
        {"near '/'", "/*", COMMENT},
        {"near '#'", "", COMMENT},
        {"near '['", "", "a list is in braces: { 1, 2 }"},
        {"near '+'", "+=", "write x = x + y for x += y"},
        {"near '='", "return", "write == to compare"},
        {"", "lambda ", "write function(x) return ... end for lambda x: ..."},
        {"", "elif ", "write elseif for elif"},
    };
    /* For text that is not ASCII, as pasted from a web page, Lua shows only a byte's value. */
    if (strstr(message, "near '<\\"))
        return "outside strings and comments Lua takes only plain ASCII, so look for a curly "
               "quote, an accent or a no-break space";
    const char *line = line_of(message, script);
    for (size_t i = 0; i < COUNT(mistakes); i++)
        if (text_ends_with(message, mistakes[i].ending) &&
            memmem(line, strcspn(line, "\n"), mistakes[i].in_line, strlen(mistakes[i].in_line)))
            return mistakes[i].advice;
    return NULL;
}

const char *advice_for_error(const char *message)
{
#define CALL_OF(name) "attempt to call a nil value (global '" name "')"
    static const char *const mistakes[][2] = {
        {"attempt to compare boolean with number",
         "comparisons do not chain: write 32 <= x and x <= 1024 for 32 <= x <= 1024"},
        /* Lua swaps the operands of > and >=. */
        {"attempt to compare number with boolean",
         "comparisons do not chain: write 1024 >= x and x >= 32 for 1024 >= x >= 32"},
        {CALL_OF("min"), "write math.min"},
        {CALL_OF("max"), "write math.max"},
        {CALL_OF("abs"), "write math.abs"},
        {CALL_OF("ceil"), "write math.ceil, or tune.cdiv(a, b) for a quotient"},
        {CALL_OF("floor"), "write math.floor, or a // b for a quotient"},
        {CALL_OF("int"), "write math.floor, or a // b for a quotient"},
        {CALL_OF("len"), "write #x for len(x)"},
        {CALL_OF("range"), "write tune.range(first, last), which includes both ends"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++)
        if (text_ends_with(message, mistakes[i][0]))
            return mistakes[i][1];
    return NULL;
}

const char *advice_for_unset_global(const char *name)
{
    static const char *const names[] = {"True", "False", "None", "NULL", "nullptr"},
                             *const advice[] = {"write true", "write false", "write nil"};
    const int i = text_index(name, names, COUNT(names));
    return i < 0 ? NULL : advice[i < 2 ? i : 2];
}
