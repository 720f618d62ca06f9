/* init_phrase.h - arithmetic as Lua text, kept as short as a person would write it.
 * All zero is "not known", and so is whatever is made from that or grows too long. */
#ifndef AUTHOR_INIT_PHRASE_H
#define AUTHOR_INIT_PHRASE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { BINDS_SHIFT, BINDS_SUM, BINDS_PRODUCT, BINDS_ATOM } binding_power;

typedef struct {
    char text[160];
    binding_power power; /* of its outermost operator */
    bool is_real;
    bool is_number; /* a whole one, which `number` holds */
    int64_t number;
} phrase;

static inline bool phrase_known(const phrase *p)
{
    return p->text[0] != '\0';
}

phrase phrase_atom(const char *format, ...) __attribute__((format(printf, 1, 2)));
phrase phrase_number(int64_t number);
phrase phrase_or(phrase first, phrase otherwise);

/* `sign` is one of + - * / %, or < or > for a shift. */
phrase phrase_join(phrase a, char sign, phrase b);
phrase phrase_cdiv(phrase a, phrase b);

/* A condition that holds where `p` drops no remainder. Not known if it does not divide, or if it
 * adds, which is how a quotient is rounded up. */
phrase phrase_divides_evenly(phrase p);

bool phrase_names(const phrase *p, const char *name);

#endif
