/* The twins are in fingerprint/marks.py. */

#include "digests.h"

#define MOST_LINES 400
#define MOST_WORDS 64
#define SAMPLE_FROM 24
#define SAMPLED_BELOW (1u << 30)
#define FIRST_MARK 0x800
#define MARKS 0xD000

static PyObject *marks_of(const Digests *set, int most) {
    uint32_t sorted[MOST_DIGESTS];
    int count = most ? smallest(set, most, sorted) : 0;
    for (int index = 0; index < count; index++) sorted[index] = FIRST_MARK + sorted[index] % MARKS;
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, sorted, count);
}

static void add_line(Digests *lines, Cursor at, Cursor end) {
    while (take_one_of(&at, " \t")) continue;
    if (take_line_number(&at))
        while (take_one_of(&at, " \t")) continue;
    if (at < end) add(lines, crc_of((Span){at, end}, 0));
}

KERNEL_FUNCTION(line_marks) {
    Span text;
    if (!(has_arguments(count, 1) && read_bytes(args[0], &text))) return NULL;
    Digests lines;
    clear(&lines);
    Cursor at = text.start, end;
    for (int read = 1; read < MOST_LINES / 2 && at < text.end; read++, at = end + 1)
        add_line(&lines, at, end = find_byte(at, text.end, '\n'));
    end = text.end;
    for (int read = 0; read < MOST_LINES / 2 && at < end; read++) {
        Cursor start = end;
        while (start > at && start[-1] != '\n') start--;
        add_line(&lines, start, end);
        end = start - 1;
    }
    int kept = 0;
    for (int index = 0; index < lines.count; index++)
        kept += lines.count <= SAMPLE_FROM || lines.members[index] < SAMPLED_BELOW;
    return marks_of(&lines, kept);
}

static void add_word(Digests *words, Digests *numbers, Span word) {
    Cursor at = word.start;
    take_run(&at, DIGIT, 0, ANY);
    add(at == word.end ? numbers : words, crc_of(word, 0));
}

KERNEL_FUNCTION(word_marks) {
    const int gaps = SPACE | PUNCTUATION;
    Span text;
    if (!(has_arguments(count, 1) && read_bytes(args[0], &text))) return NULL;
    Digests words, numbers;
    clear(&words);
    clear(&numbers);
    Cursor at = text.start, end = text.end;
    for (int read = 0; read < MOST_WORDS / 2; read++) {
        take_run(&at, gaps, 0, ANY);
        Cursor start = at;
        while (at < end && !is(*at, gaps)) at++;
        if (start == at) break;
        add_word(&words, &numbers, (Span){start, at});
    }
    for (int read = 0; read < MOST_WORDS / 2; read++) {
        while (end > at && is(end[-1], gaps)) end--;
        Cursor start = end;
        while (start > at && !is(start[-1], gaps)) start--;
        if (start == end) break;
        add_word(&words, &numbers, (Span){start, end});
        end = start;
    }
    return Py_BuildValue("NN", marks_of(&words, words.count), marks_of(&numbers, numbers.count));
}

static bool has_mark(PyObject *marks, Py_UCS4 mark) {
    Py_ssize_t length = PyUnicode_GET_LENGTH(marks), at = 0;
    int kind = PyUnicode_KIND(marks);
    const void *data = PyUnicode_DATA(marks);
    /* In blocks with no way out, which a compiler turns into a few wide comparisons. */
    for (; kind == PyUnicode_2BYTE_KIND && mark <= 0xFFFF && at + 64 <= length; at += 64) {
        uint16_t matches = 0;
        for (int index = 0; index < 64; index++)
            matches += ((const Py_UCS2 *)data)[at + index] == (Py_UCS2)mark;
        if (matches) return true;
    }
    for (; at < length; at++)
        if (PyUnicode_READ(kind, data, at) == mark) return true;
    return false;
}

KERNEL_FUNCTION(unseen) {
    if (!(has_arguments(count, 2) && check_text(args[0]) && check_text(args[1]))) return NULL;
    Py_ssize_t length = PyUnicode_GET_LENGTH(args[0]), kept = 0;
    Py_UCS4 *marks = PyUnicode_AsUCS4Copy(args[0]);
    if (!marks) return NULL;
    for (Py_ssize_t index = 0; index < length; index++)
        if (!has_mark(args[1], marks[index])) marks[kept++] = marks[index];
    PyObject *new =
        kept == length ? Py_NewRef(args[0]) : PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, marks, kept);
    PyMem_Free(marks);
    return new;
}

KERNEL_FUNCTION(shared_marks) {
    if (!(has_arguments(count, 2) && check_text(args[0]) && check_text(args[1]))) return NULL;
    Py_ssize_t shared = 0;
    for (Py_ssize_t index = 0; index < PyUnicode_GET_LENGTH(args[0]); index++) {
        Py_UCS4 mark = PyUnicode_READ_CHAR(args[0], index);
        shared += has_mark(args[1], mark) && PyUnicode_FindChar(args[0], mark, 0, index, 1) == -1;
    }
    return PyLong_FromSsize_t(shared);
}
