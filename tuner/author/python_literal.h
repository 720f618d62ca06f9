/* python_literal.h - Python's numbers and strings as terms. */
#ifndef AUTHOR_PYTHON_LITERAL_H
#define AUTHOR_PYTHON_LITERAL_H

#include "author/python_term.h"

python_term term_of_number(term_pool *p, const token *t); /* a TOKEN_NUMBER */
python_term term_of_string(term_pool *p, const token *t); /* a TOKEN_LITERAL */

#endif
