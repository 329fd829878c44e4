/* Hands a Fortran BLAS call to shim.py, in an interpreter that starts on the first one.
 * build.py appends an entry point for each routine, and defines PYTHON as the executable. */
#include <Python.h>

static PyObject *shim;

static PyObject *checked(PyObject *result)
{
    if (!result) {
        PyErr_Print();
        _exit(1);
    }
    return result;
}

static void report(void)
{
    checked(PyObject_CallMethod(shim, "report", NULL));
}

static void start(void)
{
    unsetenv("LD_PRELOAD"); /* a driver may start a compiler or a linker */
    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    PyConfig_SetBytesString(&config, &config.program_name, PYTHON); /* finds its virtual env */
    const PyStatus status = Py_InitializeFromConfig(&config);
    if (PyStatus_Exception(status))
        Py_ExitStatusException(status);
    shim = checked(PyImport_ImportModule("tests.support.netlib.shim"));
    atexit(report);
}

static void forward(const char *name, void **arguments, void *result)
{
    if (!shim)
        start();
    Py_DECREF(checked(PyObject_CallMethod(shim, "call", "snn", name, (Py_ssize_t)arguments,
                                          (Py_ssize_t)result)));
}
