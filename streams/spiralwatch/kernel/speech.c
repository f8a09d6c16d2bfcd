/* The twins are in fingerprint/speech.py. */

#include "text.h"

#define PROBE 24
#define PROBES 8
#define PROBE_SPACING 100
#define LONGEST_UNIT 600
#define SHORT_PROBE 10

/* Where the probe at `start` last began before that, or -1. */
static Py_ssize_t previous_place(PyObject *text, Py_ssize_t start) {
    int kind = PyUnicode_KIND(text);
    Cursor data = PyUnicode_DATA(text), probe = data + kind * start;
    for (Py_ssize_t at = start - 1; at >= 0 && at >= start - LONGEST_UNIT; at--)
        if (!memcmp(data + kind * at, probe, 8) && !memcmp(data + kind * at, probe, kind * PROBE)) return at;
    return -1;
}

KERNEL_FUNCTION(recurring_spans) {
    if (!(has_arguments(count, 1) && check_text(args[0]))) return NULL;
    Py_ssize_t length = PyUnicode_GET_LENGTH(args[0]), probes = Py_MIN(PROBES, length / PROBE_SPACING);
    PyObject *spans = PyList_New(0);
    for (Py_ssize_t probe = 0; spans && probe < probes; probe++) {
        Py_ssize_t start = length - (Py_ssize_t)((int64_t)probe * length / probes) - PROBE;
        Py_ssize_t previous = previous_place(args[0], start);
        if (previous < 0) continue;
        PyObject *span = Py_BuildValue("nn", previous, start);
        if (!span || PyList_Append(spans, span) < 0) Py_CLEAR(spans);
        Py_XDECREF(span);
    }
    return spans;
}

KERNEL_FUNCTION(most_recurrences) {
    Span said;
    if (!(has_arguments(count, 1) && read_bytes(args[0], &said))) return NULL;
    Py_ssize_t size = length_of(said), most = 0;
    for (Py_ssize_t spot = size / 8; spot + SHORT_PROBE <= size; spot += size / 4) {
        Py_ssize_t times = 0;
        Cursor probe = said.start + spot, end = said.end - SHORT_PROBE + 1;
        for (Cursor at = said.start; at < end && (at = find_byte(at, end, *probe)) < end; at++)
            if (!memcmp(at, probe, SHORT_PROBE)) times++, at += SHORT_PROBE - 1;
        most = Py_MAX(most, times);
    }
    return PyLong_FromSsize_t(most);
}
