#include "digests.h"

KERNEL_FUNCTION(denoise);
KERNEL_FUNCTION(without_places);
KERNEL_FUNCTION(line_marks);
KERNEL_FUNCTION(word_marks);
KERNEL_FUNCTION(unseen);
KERNEL_FUNCTION(shared_marks);
KERNEL_FUNCTION(sketch_call);
KERNEL_FUNCTION(sketch_result);
KERNEL_FUNCTION(recurring_spans);
KERNEL_FUNCTION(most_recurrences);

#define EXPORT(name) \
    { #name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL }

static PyMethodDef functions[] = {
    EXPORT(denoise),
    EXPORT(without_places),
    EXPORT(line_marks),
    EXPORT(word_marks),
    EXPORT(unseen),
    EXPORT(shared_marks),
    EXPORT(sketch_call),
    EXPORT(sketch_result),
    EXPORT(recurring_spans),
    EXPORT(most_recurrences),
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    fill_byte_classes();
    fill_crc_tables();
    PyObject *module = PyModule_Create(&definition), *checksum = PyLong_FromUnsignedLong(CHECKSUM);
    if (module && PyModule_AddObjectRef(module, "CHECKSUM", checksum) < 0) Py_CLEAR(module);
    Py_XDECREF(checksum);
    return module;
}
