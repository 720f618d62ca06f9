/* specs.c - writing and loading specs, and asking them about their arguments. A spec takes one
 * thread at a time, so these functions keep the GIL. */
#include "native.h"

#include "author/described.h"
#include "base/builtin.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"

#define SPEC "tune spec"

/* Lua prints numbers and compares strings by the locale, which a Python program may have set. */
typedef locale_t callers_locale;
static void callers_locale_free(callers_locale *locale)
{
    uselocale(*locale);
}
#define USE_C_LOCALE SCOPED(callers_locale) locale_ __attribute__((unused)) = uselocale(c_locale)

int to_spec(PyObject *capsule, void *out)
{
    return (*(spec **)out = PyCapsule_GetPointer(capsule, SPEC)) != NULL;
}

static void destroy(PyObject *capsule)
{
    spec_close(PyCapsule_GetPointer(capsule, SPEC));
}

static PyObject *spec_object(spec *s)
{
    PyObject *capsule = PyCapsule_New(s, SPEC, destroy);
    if (!capsule)
        spec_close(s);
    return capsule;
}

FUNCTION(write_spec)
{
    const char *description;
    if (!PyArg_ParseTuple(args, "s", &description))
        return NULL;
    USE_C_LOCALE;
    SCOPED(buffer) lua = {0};
    tune_error err;
    return described_write_spec(description, &lua, &err) == TUNE_OK ? text_object(lua.data)
                                                                    : raise_error(&err);
}

FUNCTION(parse_size)
{
    const char *text;
    int rank;
    size parsed;
    tune_error err;
    if (!PyArg_ParseTuple(args, "si", &text, &rank))
        return NULL;
    return size_parse(text, rank, &parsed, &err) == TUNE_OK
               ? numbers_object(parsed.extent, parsed.rank)
               : raise_error(&err);
}

FUNCTION(is_builtin)
{
    const char *name;
    return PyArg_ParseTuple(args, "s", &name) ? PyBool_FromLong(builtin_spec(name) != NULL) : NULL;
}

FUNCTION(open_spec)
{
    const char *kernel, *text;
    if (!PyArg_ParseTuple(args, "yz", &kernel, &text))
        return NULL;
    USE_C_LOCALE;
    spec *s;
    tune_error err;
    return spec_open_with(kernel, text, NULL, &s, &err) == TUNE_OK ? spec_object(s)
                                                                   : raise_error(&err);
}

FUNCTION(fetch_spec)
{
    const char *kernel, *path;
    if (!PyArg_ParseTuple(args, "sy", &kernel, &path))
        return NULL;
    USE_C_LOCALE;
    spec *s;
    tune_error err;
    return spec_fetch_from_file(path, kernel, &s, &err) == TUNE_OK ? spec_object(s)
                                                                   : raise_error(&err);
}

int list_slots(const spec *s, parameter slots[MAX_SLOTS])
{
    const spec_info *info = spec_about(s);
    int count = 0;
    unsigned listed = 0; /* bit i: dimension i is an argument */
    for (int i = 0; i < info->arg_count; i++) {
        const parameter p = spec_parameter(s, i);
        if (p.kind != PARAMETER_INTERNAL)
            slots[count++] = p;
        if (p.kind == PARAMETER_DIMENSION && strcmp(p.name, info->dimensions[p.dimension]) == 0)
            listed |= 1U << p.dimension;
    }
    for (int i = 0; i < info->rank; i++)
        if (!(listed >> i & 1))
            slots[count++] = (parameter){info->dimensions[i], -1,       PARAMETER_DIMENSION,
                                         ROLE_SCALAR,         TYPE_I64, .dimension = i};
    return count;
}

static PyObject *slot_object(const parameter *p)
{
    static const char *const kinds[] = {[PARAMETER_BUFFER] = "buffer",
                                        [PARAMETER_HANDLE] = "handle",
                                        [PARAMETER_SCALAR] = "scalar",
                                        [PARAMETER_DIMENSION] = "dimension"};
    return Py_BuildValue("sissiiNNNN", p->name, p->index, kinds[p->kind], type_names[p->type],
                         (int)type_size(p->type), p->dimension,
                         PyBool_FromLong(role_is_input(p->role)),
                         PyBool_FromLong(role_is_output(p->role)), PyBool_FromLong(p->is_required),
                         PyBool_FromLong(p->depends_on_tunables));
}

/* Takes `item`, which may be NULL. */
static bool append(PyObject *list, PyObject *item)
{
    SCOPED(owned) taken = item;
    return taken && PyList_Append(list, taken) == 0;
}

FUNCTION(describe_spec)
{
    spec *s;
    if (!PyArg_ParseTuple(args, "O&", to_spec, &s))
        return NULL;
    const spec_info *info = spec_about(s);
    SCOPED(owned) dimensions = PyList_New(0), parameters = PyList_New(0);
    bool is_whole = dimensions && parameters;
    for (int i = 0; is_whole && i < info->rank; i++)
        is_whole = append(dimensions, text_object(info->dimensions[i]));
    parameter slots[MAX_SLOTS];
    for (int i = 0, count = list_slots(s, slots); is_whole && i < count; i++)
        is_whole = append(parameters, slot_object(&slots[i]));
    if (!is_whole)
        return NULL;
    return Py_BuildValue("NNKNOO", text_object(info->label), text_object(info->summary),
                         (unsigned long long)spec_own_hash(spec_files(s)),
                         PyBool_FromLong(*info->sizes), dimensions, parameters);
}

static PyObject *evaluate(spec *s, setting at, int index)
{
    const parameter p = spec_parameter(s, index);
    tune_error err;
    uint64_t bits;
    buffer_extents extents;
    if (p.kind == PARAMETER_SCALAR)
        return spec_scalar(s, at, index, &bits, &err) == TUNE_OK ? scalar_object(p.type, bits)
                                                                 : raise_error(&err);
    if (spec_extents(s, at, index, &extents, &err) != TUNE_OK)
        return raise_error(&err);
    return extents.has_shape ? numbers_object(extents.shape.extent, extents.shape.rank)
                             : PyLong_FromLongLong(extents.length);
}

FUNCTION(evaluate_spec)
{
    spec *s;
    size at;
    int index, gpu;
    if (!PyArg_ParseTuple(args, "O&iO&i", to_spec, &s, &index, to_size, &at, &gpu))
        return NULL;
    const spec_info *info = spec_about(s);
    if (at.rank != info->rank || index < 0 || index >= info->arg_count)
        return PyErr_Format(PyExc_ValueError, "%s has no such size or argument", info->label);
    device card = device_named("", 0);
    tune_error err;
    if (gpu >= 0 && device_describe(gpu, &card, &err) != TUNE_OK)
        return raise_error(&err);
    USE_C_LOCALE;
    return evaluate(s, (setting){&at, &card, NULL}, index);
}
