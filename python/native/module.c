/* module.c - the module's table of functions, and the conversions that all of them use. */
#include "native.h"

locale_t c_locale;

PyObject *text_object(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *raise_error(const tune_error *err)
{
    SCOPED(owned) errors = PyImport_ImportModule("tune_cuda._errors");
    SCOPED(owned)
    exception = errors ? PyObject_CallMethod(errors, "error_for", "iN", err->status,
                                             text_object(err->message))
                       : NULL;
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    return NULL;
}

PyObject *none_or_error(tune_status status, const tune_error *err)
{
    return status == TUNE_OK ? Py_NewRef(Py_None) : raise_error(err);
}

PyObject *numbers_object(const int64_t *numbers, int count)
{
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

int to_size(PyObject *tuple, void *out)
{
    size *s = out;
    const Py_ssize_t rank = PyTuple_Size(tuple);
    if (rank > MAX_RANK)
        PyErr_Format(PyExc_ValueError, "a size has at most %d dimensions", MAX_RANK);
    if (rank < 0 || rank > MAX_RANK)
        return 0;
    *s = (size){.rank = (int)rank};
    for (int i = 0; i < s->rank; i++) {
        s->extent[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
        if (s->extent[i] == -1 && PyErr_Occurred())
            return 0;
    }
    return 1;
}

int to_pointer(PyObject *number, void *out)
{
    void *pointer = *(void **)out = PyLong_AsVoidPtr(number);
    return pointer || !PyErr_Occurred();
}

/* clang-format off */
#define ENTRY(name) {#name, py_##name, METH_VARARGS, NULL}
static PyMethodDef functions[] = {
    ENTRY(describe_array), ENTRY(encode_scalar), ENTRY(is_capturing), ENTRY(time_on_gpu),
    ENTRY(database_path), ENTRY(database_create), ENTRY(database_disown), ENTRY(database_load),
    ENTRY(database_spec_hash), ENTRY(database_lookup), ENTRY(database_prepare),
    ENTRY(write_spec), ENTRY(parse_size), ENTRY(is_builtin), ENTRY(open_spec), ENTRY(fetch_spec),
    ENTRY(describe_spec), ENTRY(evaluate_spec),
    ENTRY(run_create), ENTRY(run_give), ENTRY(run_give_baseline), ENTRY(run_advance),
    ENTRY(run_give_judge), ENTRY(run_close), ENTRY(plan_calls), {0},
};
/* clang-format on */

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tune_cuda._native",
                                     .m_size = -1, .m_methods = functions};
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!c_locale)
        return PyErr_NoMemory();
    SCOPED(owned) module = PyModule_Create(&definition);
    SCOPED(owned) launcher = module ? PyType_FromSpec(&launcher_type) : NULL;
    if (!launcher || PyModule_AddObjectRef(module, "Launcher", launcher) != 0 ||
        PyModule_AddStringConstant(module, "VERSION", tune_version()) != 0)
        return NULL;
    return Py_NewRef(module);
}
