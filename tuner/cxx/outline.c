#include "cxx/outline.h"

#include "base/hash.h"

enum { MAX_NESTING = 64 };

/* Words that take parentheses and yet name no function. */
static const char attributes[] =
    "__launch_bounds__ __cluster_dims__ __maxnreg__ __align__ __attribute__ __declspec alignas "
    "decltype noexcept throw requires explicit _Pragma";

/* The last two can serve device code unannotated. */
static const char device_words[] =
    "__global__ __device__ __constant__ __shared__ __managed__ constexpr consteval";

/* These stand for the head of a host function, which registers a Python extension. */
static const char module_macros[] =
    "PYBIND11_MODULE NB_MODULE TORCH_LIBRARY TORCH_LIBRARY_IMPL TORCH_LIBRARY_FRAGMENT "
    "TORCH_LIBRARY_EXPAND TORCH_LIBRARY_IMPL_EXPAND STABLE_TORCH_LIBRARY STABLE_TORCH_LIBRARY_IMPL "
    "STABLE_TORCH_LIBRARY_FRAGMENT";

typedef struct {
    name_set *device_macros; /* they lead to one of the device words */
    name_set *whole_macros;  /* they stand for whole declarations, and so need no semicolon */
    buffer *out;             /* of declaration */
} outliner;

static bool marks_device(const outliner *r, span text)
{
    for (const token *t = text.first; t != text.end; t++)
        if (token_among(t, device_words) || name_set_has(r->device_macros, t))
            return true;
    return false;
}

static void list_macros(outliner *r, const buffer *tokens)
{
    for (const token *t = ITEMS(token, tokens); t->kind != TOKEN_END; t++) {
        if (!token_opens(t, "define") || !t[2].directive || t[2].kind != TOKEN_NAME)
            continue;
        const token *name = t + 2, *end = token_after_directive(t);
        const definition_kind defines =
            name->text[name->length] == '(' ? DEFINES_FUNCTION : DEFINES_CONSTANT;
        const declaration d = {DECLARES_MACRO,          defines, t, end, name + 1, name,
                               .value = {name + 1, end}};
        buffer_add(r->out, &d, sizeof d);
    }
}

/* A macro may lead to one that is defined later, so this repeats until it learns no more. */
static void classify_macros(outliner *r)
{
    for (bool more = true; more;) {
        more = false;
        for (size_t i = 0; i < ITEM_COUNT(declaration, r->out); i++) {
            const declaration *d = &ITEMS(declaration, r->out)[i];
            if (marks_device(r, d->value))
                more |= name_set_add(r->device_macros, d->name);
            if (token_among(d->end - 1, "; { }") || name_set_has(r->whole_macros, d->end - 1))
                more |= name_set_add(r->whole_macros, d->name);
        }
    }
}

/* Copies the tokens that are outside directives and `#if 0`. Where a branch of an #if leaves a
 * brace open, the later branches are dropped, since they would open it again. */
static void keep_code(const token *t, buffer *code)
{
    int depth = 0, level = 0, depth_at[MAX_NESTING] = {0};
    while (t->kind != TOKEN_END) {
        if (token_opens(t, "if ifdef ifndef"))
            depth_at[level++ % MAX_NESTING] = depth;
        level -= level > 0 && token_opens(t, "endif");
        if (token_opens(t, "if") && token_is(t + 2, "0") && token_after_directive(t) == t + 3) {
            t = token_end_of_branch(t, "else elif endif");
        } else if (token_opens(t, "else elif") && level > 0 &&
                   depth != depth_at[(level - 1) % MAX_NESTING]) {
            t = token_end_of_branch(t, "endif");
        } else if (t->kind == TOKEN_HASH) {
            t = token_after_directive(t);
        } else {
            depth += token_is(t, "{") - token_is(t, "}");
            buffer_add(code, t++, sizeof *t);
        }
    }
    buffer_add(code, t, sizeof *t);
}

static bool ends_statement(const token *t)
{
    return t->kind == TOKEN_END || token_among(t, "; }");
}

/* Past one token, or past a whole group in brackets. */
static const token *skip_one(const token *t)
{
    return token_among(t, "( [ {") ? token_after_group(t) : t + 1;
}

/* Skips what only opens or closes a scope, such as `namespace a {`. Otherwise gives `t`. */
static const token *skip_punctuation(const token *t)
{
    if (token_among(t, "; }"))
        return t + 1;
    if (token_among(t, "public private protected") && token_is(t + 1, ":"))
        return t + 2;
    if (token_is(t, "extern") && t[1].kind == TOKEN_LITERAL && token_is(t + 2, "{"))
        return t + 3;
    const token *at = t + token_is(t, "inline");
    if (!token_is(at, "namespace"))
        return t;
    while (at->kind == TOKEN_NAME || token_is(at, "::"))
        at++;
    return token_is(at, "{") ? at + 1 : t;
}

/* Whether the ( at `t` opens parameters, unlike those of `int x(3)` and `int (*f)(int)`. */
static bool opens_parameters(const token *t)
{
    return t[-1].kind != TOKEN_NUMBER && !token_among(t - 1, attributes) &&
           t[1].kind != TOKEN_NUMBER && t[1].kind != TOKEN_LITERAL && !token_among(t + 1, "* &");
}

static const token *after_operator_name(const token *t)
{
    t += token_is(t + 1, "(") ? 2 : 1;
    while (!ends_statement(t) && !token_is(t, "("))
        t++;
    return t;
}

/* Sets kind, name and body. If several names are followed by parentheses, the last is the
 * function's, and the others are taken for macros. */
static void read_head(declaration *d)
{
    const token *t = d->first, *last_name = NULL;
    bool named = false;
    while (!ends_statement(t) && !token_among(t, "{ = :")) {
        if (token_is(t, "operator")) {
            d->kind = DECLARES_FUNCTION;
            d->name = last_name = NULL;
            t = after_operator_name(t);
            continue;
        }
        if (token_is(t, "(") && t > d->first && opens_parameters(t) && !named) {
            d->kind = DECLARES_FUNCTION;
            d->name = last_name;
        } else if (token_is(t, "(") && token_is(t + 1, "*") && t[2].kind == TOKEN_NAME && !named) {
            last_name = t + 2;
            named = true;
        } else if (token_among(t, "struct class union enum typedef using") &&
                   d->kind != DECLARES_FUNCTION) {
            d->kind = DECLARES_TYPE;
        } else if (t->kind == TOKEN_NAME && !named && !token_among(t, attributes) &&
                   !token_is(t, "final")) {
            last_name = t;
        }
        named |= token_among(t, ", ->");
        t = token_is(t, "<") ? token_after_group(t) : skip_one(t);
    }
    d->body = t;
    if (d->kind != DECLARES_FUNCTION)
        d->name = last_name;
}

/* A constructor's `: x{1}, y{2}` has braces that are not its body, and a catch may follow. */
static const token *end_of_function(const token *t)
{
    const bool initialises = token_is(t, ":");
    for (; !ends_statement(t); t = skip_one(t))
        if (token_is(t, "{") && (!initialises || token_among(t - 1, ") } .")) &&
            !token_is(skip_one(t), "catch"))
            return skip_one(t);
    return t + token_is(t, ";");
}

static const token *end_of_statement(const token *t)
{
    while (!ends_statement(t))
        t = skip_one(t);
    return t + token_is(t, ";");
}

static declaration read_declaration(const outliner *r, const token *t)
{
    declaration d = {.kind = DECLARES_VARIABLE, .first = t};
    if (name_set_has(r->whole_macros, t)) {
        const token *end = token_is(t + 1, "(") ? skip_one(t + 1) : t + 1;
        return (declaration){.kind = DECLARES_OTHER, .first = t, .end = end, .body = end};
    }
    read_head(&d);
    d.end = d.kind == DECLARES_FUNCTION ? end_of_function(d.body) : end_of_statement(d.body);
    if (token_is(t, "typedef")) {
        d.kind = DECLARES_TYPE;
        d.name = token_is(d.body, "{") && d.end[-2].kind == TOKEN_NAME ? d.end - 2 : d.name;
    }
    if (token_is(t, "static_assert") || (token_is(t, "using") && token_is(t + 1, "namespace")))
        d = (declaration){.kind = DECLARES_OTHER, .first = t, .end = d.end, .body = d.end};
    return d;
}

/* Sets `defines` and `value`. `all` is the declaration without its semicolon. */
static void read_definition(declaration *d, span all)
{
    const token *brace = span_find(all, "{");
    if (d->kind == DECLARES_FUNCTION && token_is(d->body, "{")) {
        d->defines =
            span_find((span){d->first, d->body}, "__global__") ? DEFINES_KERNEL : DEFINES_FUNCTION;
        d->value = span_inside(d->body);
    } else if (d->kind == DECLARES_TYPE && brace && !span_find((span){d->first, brace}, "enum")) {
        d->defines = DEFINES_STRUCT;
        d->value = span_inside(brace);
    } else if (d->kind == DECLARES_TYPE && !brace &&
               (token_is(d->first, "typedef") || token_is(d->body, "="))) {
        d->defines = DEFINES_ALIAS;
        d->value =
            token_is(d->first, "typedef") ? (span){d->first, d->name} : (span){d->body, all.end};
    } else if (d->kind == DECLARES_VARIABLE && span_find(all, "__constant__ __device__") &&
               !span_find(all, "=")) {
        d->defines = DEFINES_SYMBOL;
        d->value = all;
    }
}

static void list_declaration(const outliner *r, declaration d)
{
    span all = {d.first, d.end - token_is(d.end - 1, ";")};
    /* A missing brace can put a kernel inside a host function, and that error must be seen. */
    d.is_device =
        marks_device(r, (span){d.first, d.body}) || span_find((span){d.body, d.end}, "__global__");
    if (d.name)
        read_definition(&d, all);
    buffer_add(r->out, &d, sizeof d);
    while (d.kind == DECLARES_VARIABLE && d.name && !span_is_empty(all)) {
        d.value = span_take(&all, ",");
        const span head = span_take(&d.value, "=");
        if (span_is_empty(head) || span_is_empty(d.value) || head.end[-1].kind != TOKEN_NAME)
            continue;
        d.name = head.end - 1;
        d.defines = DEFINES_CONSTANT;
        d.has_owner = true;
        buffer_add(r->out, &d, sizeof d);
    }
}

static void read_scope(const outliner *r, const token *t, const token *end, int nesting)
{
    while (t < end && t->kind != TOKEN_END) {
        const token *start = skip_punctuation(t);
        if (start != t) {
            t = start;
            continue;
        }
        declaration d = read_declaration(r, t);
        d.has_owner = nesting > 0;
        /* With no type before the name, this calls a macro. */
        if (!d.has_owner && d.name == d.first && !token_among(d.name, module_macros))
            d.kind = DECLARES_OTHER;
        if (!d.has_owner || d.kind == DECLARES_FUNCTION)
            list_declaration(r, d);
        const token *brace = span_find((span){d.body, d.end}, "{");
        if (d.kind == DECLARES_TYPE && brace && nesting < MAX_NESTING)
            read_scope(r, brace + 1, skip_one(brace) - 1, nesting + 1);
        t = d.end;
    }
}

/* Links the declarations to each other, now that their array no longer moves. */
static tune_status link_declarations(outline *o, size_t macro_count, tune_error *err)
{
    declaration *all = ITEMS(declaration, &o->declarations);
    const size_t count = ITEM_COUNT(declaration, &o->declarations);
    if (count == 0)
        return TUNE_OK;
    o->first = all;
    o->after_macros = all + macro_count;
    o->end = all + count;
    for (size_t i = 1; i < count; i++)
        if (all[i].has_owner)
            all[i].owner = all[i - 1].owner ? all[i - 1].owner : &all[i - 1];
    for (size_t i = count; i-- > 0;) {
        const token *name = all[i].name;
        all[i].namesake = name ? outline_declaration(o, name) : NULL;
        if (name)
            TRY(map_put(&o->by_name, hash_bytes(0, name->text, name->length), i, err));
    }
    return TUNE_OK;
}

tune_status outline_read(const unit *u, outline *out, tune_error *err)
{
    *out = (outline){0};
    const scan *s = &out->scan;
    TRY(scan_unit(u, &out->scan, err));
    SCOPED(name_set) device_macros = {0}, whole_macros = {0};
    outliner r = {&device_macros, &whole_macros, &out->declarations};
    list_macros(&r, &s->macros);
    for (size_t i = 0; i < scan_count(s); i++) {
        list_macros(&r, &scan_at(s, i)->tokens);
        keep_code(ITEMS(token, &scan_at(s, i)->tokens), &out->tokens);
    }
    TRY(buffer_status(&out->tokens, err));
    const size_t macro_count = ITEM_COUNT(declaration, r.out);
    classify_macros(&r);
    out->code = span_of_tokens(&out->tokens);
    for (const token *t = out->code.first; t != out->code.end; t++)
        if (t == out->code.first || t[-1].kind == TOKEN_END)
            read_scope(&r, t, out->code.end, 0);
    out->code.end--; /* so that looking one token ahead is always safe */
    const bool failed = r.out->failed || device_macros.failed || whole_macros.failed;
    return failed ? fail_no_memory(err) : link_declarations(out, macro_count, err);
}

void outline_free(outline *o)
{
    scan_free(&o->scan);
    buffer_free(&o->tokens);
    buffer_free(&o->declarations);
    map_free(&o->by_name);
}

const declaration *outline_declaration(const outline *o, const token *name)
{
    size_t i;
    return map_find(&o->by_name, hash_bytes(0, name->text, name->length), &i) ? o->first + i : NULL;
}

const declaration *first_definition_from(const declaration *d)
{
    while (d && !d->defines)
        d = d->namesake;
    return d;
}

const declaration *outline_definition(const outline *o, const token *name)
{
    return first_definition_from(outline_declaration(o, name));
}

const declaration *outline_around(const outline *o, const token *t)
{
    const declaration *low = o->after_macros, *high = o->end;
    while (low != high) { /* finds the first that starts after `t` */
        const declaration *middle = low + (high - low) / 2;
        if (middle->first->text <= t->text)
            low = middle + 1;
        else
            high = middle;
    }
    const declaration *d = low == o->after_macros ? NULL : low - 1;
    while (d && t->text > d->end[-1].text)
        d = d->owner;
    return d;
}

void outline_write_name(const outline *o, const token *name, buffer *out)
{
    for (const token *t = o->code.first; t < name; t++) {
        if (!token_is(t, "namespace"))
            continue;
        const token *brace = t + 1;
        while (brace->kind == TOKEN_NAME || token_is(brace, "::"))
            brace++;
        if (brace == t + 1 || !token_is(brace, "{") || token_after_group(brace) <= name)
            continue;
        while (++t < brace)
            buffer_add(out, t->text, t->length);
        buffer_add_text(out, "::");
    }
    buffer_add(out, name->text, name->length);
}
