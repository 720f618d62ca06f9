/* init_formula.h - arithmetic as Lua text, kept as short as a person would write it.
 * All zero is unknown. So is a formula that is made from an unknown one, or that grows too long. */
#ifndef AUTHOR_INIT_FORMULA_H
#define AUTHOR_INIT_FORMULA_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { PRECEDENCE_SHIFT, PRECEDENCE_SUM, PRECEDENCE_PRODUCT, PRECEDENCE_ATOM } precedence;

typedef struct {
    char text[160];
    precedence level; /* of its outermost operator */
    bool is_real;
    bool is_number; /* it is an integer constant, which `number` holds */
    int64_t number;
} formula;

static inline bool formula_known(const formula *p)
{
    return p->text[0] != '\0';
}

formula formula_atom(const char *format, ...) __attribute__((format(printf, 1, 2)));
formula formula_number(int64_t number);
formula formula_or(formula first, formula otherwise);

/* `sign` is one of + - * / %, or < or > for a shift. */
formula formula_join(formula a, char sign, formula b);
formula formula_cdiv(formula a, formula b);

/* A condition that holds where the divisions in `p` leave no remainder. Unknown if `p` has no
 * division, or if it adds, since that is how a quotient is rounded up. */
formula formula_divides_evenly(formula p);

#endif
