/* Reads bytes as the twins' regular expressions do.
 *
 * Every text that is read here ends in a NUL. No class holds one and no form matches one, so a cursor
 * stops there by itself.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef unsigned char Byte;
typedef const Byte *Cursor;

typedef struct {
    Cursor start, end;
} Span;

enum {
    DIGIT = 1 << 0,
    LETTER = 1 << 1,
    HEX = 1 << 2, /* in lower case */
    LOWER = 1 << 3,
    SPACE = 1 << 4,
    PUNCTUATION = 1 << 5,
    UNDERSCORE = 1 << 6,
    DASH = 1 << 7,
    DOT = 1 << 8,
    NOT_ASCII = 1 << 9,
    IDEOGRAPH = 1 << 10, /* its first byte */
    IN_A_FOLDER = 1 << 11, /* [^/\s] */
    IN_A_NAME = 1 << 12, /* [^\s\d] */
    WORD = DIGIT | LETTER | UNDERSCORE,
};

#define ANY PY_SSIZE_T_MAX

extern uint16_t byte_classes[256];
void fill_byte_classes(void);

static inline bool is(Byte byte, int classes) { return byte_classes[byte] & classes; }

static inline bool is_one_of(Byte byte, const char *bytes) {
    for (; *bytes; bytes++)
        if (byte == (Byte)*bytes) return true;
    return false;
}

static inline Byte lower(Byte byte) { return byte + ((Byte)(byte - 'A') < 26 ? 'a' - 'A' : 0); }

static inline Py_ssize_t length_of(Span span) { return span.end - span.start; }

/* Each `take` moves the cursor past what it matches, and leaves it where it was otherwise. */

/* In a form, D is any digit and H any hexadecimal one. */
static inline bool take(Cursor *at, const char *form) {
    Cursor next = *at;
    for (; *form; form++, next++)
        if (!(*form == 'D' ? is(*next, DIGIT) : *form == 'H' ? is(*next, HEX) : *next == (Byte)*form))
            return false;
    *at = next;
    return true;
}

static inline bool take_one_of(Cursor *at, const char *bytes) {
    if (!is_one_of(**at, bytes)) return false;
    ++*at;
    return true;
}

/* As the possessive {least,most}+ does. */
static inline bool take_run(Cursor *at, int classes, Py_ssize_t least, Py_ssize_t most) {
    Py_ssize_t count = 0;
    while (count < most && is((*at)[count], classes)) count++;
    if (count < least) return false;
    *at += count;
    return true;
}

static inline bool looking_at(Cursor at, const char *form) { return take(&at, form); }

/* As `12:` before a line of a listing. */
static inline bool take_line_number(Cursor *at) {
    Cursor next = *at;
    if (!(take_run(&next, DIGIT, 1, ANY) && (take_one_of(&next, ":\t|") || take(&next, "\xe2\x86\x92"))))
        return false;
    *at = next;
    return true;
}

/* Where that byte is next, or else the end. */
static inline Cursor find_byte(Cursor at, Cursor end, Byte byte) {
    Cursor found = memchr(at, byte, end - at);
    return found ? found : end;
}

/* As `re.sub` with nothing, in place. Returns the new size.
 * `match` is tried at each byte `first`, and gives the end of its match or NULL.
 */
Py_ssize_t remove_all(Byte *text, Py_ssize_t size, Byte first, Cursor (*match)(Cursor at, Cursor end));

/* These return false, or NULL, with an exception set. */
bool has_arguments(Py_ssize_t given, Py_ssize_t expected);
bool read_bytes(PyObject *object, Span *span);
bool check_text(PyObject *object);
/* With its NUL. The caller frees it with PyMem_Free. */
Byte *copy_of(Span text);

#define KERNEL_FUNCTION(name) PyObject *name(PyObject *module, PyObject *const *args, Py_ssize_t count)
