/* The twins are in fingerprint/sketch.py. */

#include "digests.h"

#define SKETCH_SIZE 16
#define MARK_BITS 0x7FFF
#define RESULT_REACH 700
#define ARGS_REACH 500
#define SENTENCE_SPACES 2
#define SHORTEST_SENTENCE 8
#define LONGEST_SENTENCE 400
#define MOST_NUMBERS 4

#define ROOM (RESULT_REACH + 2) /* for the two ends, the line break between them, and the NUL */
_Static_assert(ARGS_REACH <= RESULT_REACH && ROOM / 2 <= MOST_DIGESTS, "the words of a text must fit a set");

typedef struct {
    Byte bytes[ROOM];
    Py_ssize_t size;
} Text;

/* In lower case, with nothing between them. */
typedef struct {
    Byte bytes[ROOM];
    int count;
    int starts[ROOM / 2 + 2];
} Words;

static Span whole(const Text *text) { return (Span){text->bytes, text->bytes + text->size}; }

static void append(Text *text, Span more) {
    memcpy(text->bytes + text->size, more.start, length_of(more));
    text->size += length_of(more);
    text->bytes[text->size] = 0;
}

static void append_byte(Text *text, Byte byte) { append(text, (Span){&byte, &byte + 1}); }

static void read_ends(Text *text, Span given, Py_ssize_t most) {
    text->size = 0;
    if (length_of(given) > most) {
        append(text, (Span){given.start, given.start + most / 2});
        append_byte(text, '\n');
        given.start = given.end - most / 2;
    }
    append(text, given);
}

static void read_words(Words *words, const Text *text) {
    int size = 0, count = 0;
    bool was_in_word = false;
    words->starts[0] = 0;
    for (Py_ssize_t index = 0; index <= text->size; index++) {
        Byte byte = text->bytes[index];
        bool is_in_word = (index < text->size) & !is(byte, SPACE | PUNCTUATION | DIGIT | IDEOGRAPH);
        words->bytes[size] = lower(byte);
        size += is_in_word;
        words->starts[count + 1] = size;
        count += was_in_word & !is_in_word;
        was_in_word = is_in_word;
    }
    words->count = count;
}

static Span run_of(const Words *words, int first, int count) {
    return (Span){words->bytes + words->starts[first], words->bytes + words->starts[first + count]};
}

/* The digest of each so many words running. */
static void digest_runs(Digests *set, const Words *words, int length) {
    clear(set);
    for (int first = 0; first + length <= words->count; first++)
        add(set, crc_of(run_of(words, first, length), 0));
}

static PyObject *marks(uint32_t *digests, int count) {
    for (int index = 0; index < count; index++) digests[index] &= MARK_BITS;
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, digests, count);
}

static PyObject *sample(const Digests *set) {
    uint32_t sorted[SKETCH_SIZE];
    return marks(sorted, smallest(set, SKETCH_SIZE, sorted));
}

static Cursor key(Cursor at, Cursor end) {
    return take(&at, "\"") && take_run(&at, WORD, 1, ANY) && take(&at, "\":") ? at : NULL;
}

static void read_values(Text *values, Span args) {
    read_ends(values, args, ARGS_REACH);
    Cursor end = values->bytes + remove_all(values->bytes, values->size, '"', key);
    Byte *kept = (Byte *)find_byte(values->bytes, end, '\\');
    for (Cursor at = kept; at < end;) *kept++ = take(&at, "\\\"") ? '\'' : take(&at, "\\n") ? ' ' : *at++;
    *kept = 0;
    values->size = kept - values->bytes;
}

static bool is_sentence(Span field) {
    int spaces = 0;
    if (length_of(field) <= SHORTEST_SENTENCE || length_of(field) > LONGEST_SENTENCE) return false;
    for (Cursor at = field.start; at < field.end; at++) {
        bool is_flag = looking_at(at, " -") && at + 2 < field.end && !is(at[2], SPACE);
        if (is_flag || (is(*at, PUNCTUATION) && (is_one_of(*at, "/|=<>{}$*\\") || looking_at(at, "&&"))))
            return false;
        spaces += *at == ' ' || is(*at, IDEOGRAPH);
    }
    return spaces >= SENTENCE_SPACES;
}

static void remove_every(Text *text, Span unwanted) {
    Byte *kept = text->bytes;
    Py_ssize_t size = length_of(unwanted);
    for (Cursor at = kept, end = at + text->size; at < end;) {
        if (*at == *unwanted.start && end - at >= size && !memcmp(at, unwanted.start, size))
            at += size;
        else
            *kept++ = *at++;
    }
    text->size = kept - text->bytes;
}

static void split_off_sentences(const Text *values, Text *sentences, Text *rest) {
    sentences->size = rest->size = sentences->bytes[0] = 0;
    append(rest, whole(values));
    for (Cursor at = values->bytes, end = at + values->size; at < end; at++) {
        Span field = {at, find_byte(at, end, '"')};
        if (is_sentence(field)) {
            append(sentences, field);
            append_byte(sentences, ' ');
            remove_every(rest, field);
        }
        at = field.end;
    }
}

/* Returns their list, and puts in `digests` as many as that holds. */
static PyObject *first_numbers(const Text *values, uint32_t *digests) {
    PyObject *numbers = PyList_New(0);
    Cursor at = values->bytes, end = at + values->size;
    for (; numbers && PyList_GET_SIZE(numbers) < MOST_NUMBERS && at < end; at++) {
        Cursor start = at;
        if (!take_run(&at, DIGIT, 1, ANY)) continue;
        digests[PyList_GET_SIZE(numbers)] = crc_of((Span){start, at}, 0);
        PyObject *number = PyBytes_FromStringAndSize((const char *)start, at - start);
        if (!number || PyList_Append(numbers, number) < 0) Py_CLEAR(numbers);
        Py_XDECREF(number);
    }
    return numbers;
}

static bool read_digest(PyObject *object, uint32_t *digest) {
    *digest = (uint32_t)PyLong_AsUnsignedLongMask(object);
    return !PyErr_Occurred();
}

/* Takes over the fields, any of which may be NULL. */
static PyObject *build(PyObject *type, PyObject **fields, size_t count) {
    PyObject *built = PyErr_Occurred() ? NULL : PyObject_Vectorcall(type, fields, count, NULL);
    while (count--) Py_XDECREF(fields[count]);
    return built;
}

KERNEL_FUNCTION(sketch_call) {
    uint32_t tool, number_digests[MOST_NUMBERS];
    Span given;
    if (!(has_arguments(count, 3) && read_digest(args[1], &tool) && read_bytes(args[2], &given))) return NULL;
    Text values, sentences, rest;
    Words words;
    Digests vocabulary, pairs, sentence_words;
    read_values(&values, given);
    read_words(&words, &values);
    digest_runs(&vocabulary, &words, 1);
    digest_runs(&pairs, &words, Py_MIN(2, words.count));
    split_off_sentences(&values, &sentences, &rest);
    read_words(&words, &sentences);
    digest_runs(&sentence_words, &words, 1);
    PyObject *numbers = first_numbers(&values, number_digests);
    PyObject *fields[] = {
        PyLong_FromLong(vocabulary.count),
        sample(&vocabulary),
        sample(&pairs),
        PyLong_FromUnsignedLong(crc_of(whole(&rest), tool)),
        sample(&sentence_words),
        numbers,
        marks(number_digests, numbers ? (int)PyList_GET_SIZE(numbers) : 0),
    };
    return build(args[0], fields, Py_ARRAY_LENGTH(fields));
}

/* Moves the words that `vocabulary` holds to `echoes`, and puts the others in `spaced` too. */
static void take_out_echoes(Words *words, Digests *vocabulary, Digests *echoes, Text *spaced) {
    int kept = 0, size = 0;
    clear(echoes);
    spaced->size = 0;
    for (int index = 0; index < words->count; index++) {
        Span word = run_of(words, index, 1);
        uint32_t digest = crc_of(word, 0);
        if (holds(vocabulary, digest)) {
            add(echoes, digest);
            continue;
        }
        if (kept) spaced->bytes[spaced->size++] = ' ';
        words->starts[kept++] = size;
        for (Cursor at = word.start; at < word.end; at++)
            words->bytes[size++] = spaced->bytes[spaced->size++] = *at;
    }
    words->starts[kept] = size;
    words->count = kept;
}

KERNEL_FUNCTION(sketch_result) {
    uint32_t tool;
    Span result, call;
    if (!(has_arguments(count, 4) && read_digest(args[1], &tool) && read_bytes(args[2], &result) &&
          read_bytes(args[3], &call)))
        return NULL;
    Text text, gist;
    Words words;
    Digests vocabulary, echoes, phrases;
    read_values(&text, call);
    read_words(&words, &text);
    digest_runs(&vocabulary, &words, 1);
    read_ends(&text, result, RESULT_REACH);
    read_words(&words, &text);
    take_out_echoes(&words, &vocabulary, &echoes, &gist);
    digest_runs(&phrases, &words, 3);
    if (!phrases.count) add(&phrases, crc_of(whole(&gist), 1));
    PyObject *fields[] = {
        PyLong_FromUnsignedLong(crc_of(whole(&gist), tool)),
        sample(&phrases),
        PyLong_FromLong(phrases.count),
        PyLong_FromLong(echoes.count),
    };
    return build(args[0], fields, Py_ARRAY_LENGTH(fields));
}
