#include "text.h"

uint16_t byte_classes[256];

static void add_class(int class, int first, int last) {
    for (int byte = first; byte <= last; byte++) byte_classes[byte] |= class;
}

void fill_byte_classes(void) {
    add_class(DIGIT | HEX, '0', '9');
    add_class(LETTER, 'A', 'Z');
    add_class(LETTER | LOWER, 'a', 'z');
    add_class(HEX, 'a', 'f');
    add_class(SPACE, '\t', '\r');
    add_class(SPACE, ' ', ' ');
    add_class(UNDERSCORE, '_', '_');
    add_class(DASH, '-', '-');
    add_class(DOT, '.', '.');
    add_class(NOT_ASCII, 0x80, 0xFF);
    add_class(IDEOGRAPH, 0xE3, 0xE9);
    for (int byte = 1; byte <= 0xFF; byte++) {
        if ('!' <= byte && byte <= '~' && !is(byte, DIGIT | LETTER)) byte_classes[byte] |= PUNCTUATION;
        if (!is(byte, SPACE) && byte != '/') byte_classes[byte] |= IN_A_FOLDER;
        if (!is(byte, SPACE | DIGIT)) byte_classes[byte] |= IN_A_NAME;
    }
}

Py_ssize_t remove_all(Byte *text, Py_ssize_t size, Byte first, Cursor (*match)(Cursor at, Cursor end)) {
    Byte *kept = text;
    Cursor from = text, at = text, end = text + size;
    while ((at = find_byte(at, end, first)) < end) {
        Cursor after = match(at, end);
        if (after) {
            kept = (Byte *)memmove(kept, from, at - from) + (at - from);
            at = from = after;
        } else {
            at++;
        }
    }
    memmove(kept, from, end - from + 1);
    return kept - text + (end - from);
}

bool has_arguments(Py_ssize_t given, Py_ssize_t expected) {
    if (given != expected) PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, given);
    return given == expected;
}

bool read_bytes(PyObject *object, Span *span) {
    char *start;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(object, &start, &size) < 0) return false;
    *span = (Span){(Cursor)start, (Cursor)start + size};
    return true;
}

bool check_text(PyObject *object) {
    return PyUnicode_GetLength(object) >= 0; /* which also readies it, before Python 3.12 */
}

Byte *copy_of(Span text) {
    Byte *copy = PyMem_Malloc(length_of(text) + 1);
    if (!copy) return (Byte *)PyErr_NoMemory();
    memcpy(copy, text.start, length_of(text));
    copy[length_of(text)] = 0;
    return copy;
}
