/* The twins are in fingerprint/noise.py, where each kind of noise is a pattern of the same name. */

#include "text.h"

#define MOST_PIECES 250000
#define BLOCK 512 /* bytes whose anchors are found at once */
#define MARGIN 16 /* of NULs on each side of the text, and more than any pattern looks behind or skips */

/* Tuples of bytes, as the twin lists them. */
typedef struct {
    PyObject *time_units, *unspaced_time_units, *noisy_names;
} Vocabulary;

typedef struct {
    Cursor start; /* of the whole match */
    Span noise;
} Match;

/* A kind is tried wherever its anchor is: a byte or two that each of its matches has. */
typedef bool (*Kind)(Cursor anchor, const Vocabulary *vocabulary, Match *match);

static bool found(Match *match, Cursor start, Cursor noise, Cursor end) {
    *match = (Match){start, {noise, end}};
    return true;
}

static inline Span word_at(PyObject *words, Py_ssize_t index) {
    PyObject *word = PyTuple_GET_ITEM(words, index);
    Cursor start = (Cursor)PyBytes_AS_STRING(word);
    return (Span){start, start + PyBytes_GET_SIZE(word)};
}

static bool take_word(Cursor *at, PyObject *words, int not_before) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(words); index++) {
        Cursor next = *at, word = word_at(words, index).start;
        while (*word && *next == *word) next++, word++;
        if (!*word && !is(*next, not_before)) {
            *at = next;
            return true;
        }
    }
    return false;
}

static void take_fraction(Cursor *at, const char *points) {
    if (is_one_of(**at, points) && is((*at)[1], DIGIT)) {
        ++*at;
        take_run(at, DIGIT, 1, ANY);
    }
}

/* The ways in which a number is noise by itself. Each gives its end, or NULL. */

static Cursor rest_of_a_clock(Cursor at) {
    take(&at, ":DD");
    take_fraction(&at, ".,");
    Cursor zone = at;
    if (take(&zone, "z") || (take_one_of(&zone, "+-") && (take(&zone, "DD:DD") || take(&zone, "DDDD"))))
        return zone;
    return at;
}

static Cursor timestamp(Cursor at) {
    bool is_date = take(&at, "DDDD") && take_one_of(&at, "-/") && take(&at, "DD") && take_one_of(&at, "-/") &&
                   take(&at, "DD");
    return is_date && take_one_of(&at, "t _") && take(&at, "DD:DD") ? rest_of_a_clock(at) : NULL;
}

static Cursor time_of_day(Cursor at) {
    return take_run(&at, DIGIT, 1, 2) && take(&at, ":DD") && looking_at(at, ":DD") ? rest_of_a_clock(at)
                                                                                   : NULL;
}

static Cursor address(Cursor at) { return take(&at, "0x") && take_run(&at, HEX, 6, ANY) ? at : NULL; }

static Cursor day_and_time(Cursor at) {
    if (at[-1] != ' ') return NULL;
    for (int back = 2; back <= 4; back++)
        if (!is(at[-back], LOWER) && at[-back] != ' ') return NULL;
    return take_run(&at, DIGIT, 1, 2) && take(&at, " DD:DD") ? at : NULL;
}

static Cursor process_id(Cursor at) {
    if (!take_run(&at, DIGIT, 3, 7)) return NULL;
    bool has_ended = looking_at(at, " killed") || looking_at(at, " aborted") ||
                     looking_at(at, " terminated") || looking_at(at, " segmentation");
    return has_ended || looking_at(at, "]:") ? at : NULL;
}

static Cursor duration(Cursor at, const Vocabulary *vocabulary) {
    take_run(&at, DIGIT, 1, ANY);
    for (int parts = 0; parts < 2; parts++) {
        Cursor next = at;
        if (take_one_of(&next, "hm") && (take(&next, "D") || take(&next, " D"))) {
            take_run(&next, DIGIT, 0, ANY);
            at = next;
        }
    }
    take_fraction(&at, ".,");
    take(&at, " ");
    if (!is(*at, LETTER | NOT_ASCII)) return NULL;
    bool has_unit = take_word(&at, vocabulary->time_units, WORD | NOT_ASCII) ||
                    take_word(&at, vocabulary->unspaced_time_units, 0);
    return has_unit ? at : NULL;
}

/* Anchored at a number's first digit. */

static bool noisy_number(Cursor at, const Vocabulary *vocabulary, Match *match) {
    Cursor end;
    if (is(at[-1], LETTER)) return false;
    bool is_noise = (end = timestamp(at)) || (end = time_of_day(at)) || (end = address(at)) ||
                    (end = day_and_time(at)) || (end = process_id(at)) || (end = duration(at, vocabulary));
    return is_noise && found(match, at, at, end);
}

static bool unix_time(Cursor start, const Vocabulary *vocabulary, Match *match) {
    Cursor at = start;
    if (!(take(&at, "1") && take_one_of(&at, "6789") && take(&at, "DDDDDDDD")) || is(start[-1], WORD | DOT))
        return false;
    if (!(take(&at, "DDDDDDDDD") || take(&at, "DDDDDD") || take(&at, "DDD"))) take_fraction(&at, ".");
    return !is(*at, WORD) && !looking_at(at, " byte") && found(match, start, start, at);
}

static bool ends_in_a_name(Cursor end, PyObject *names) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(names); index++) {
        Span name = word_at(names, index);
        Cursor at = end;
        while (name.end > name.start && at[-1] && at[-1] == name.end[-1]) at--, name.end--;
        if (name.end == name.start && (*at == '_' || !is(at[-1], LETTER))) return true;
    }
    return false;
}

static bool named_number(Cursor number, const Vocabulary *vocabulary, Match *match) {
    Cursor gap = number, at = number;
    while (number - gap < 4 && is_one_of(gap[-1], " :=#\"'(-")) gap--;
    if (gap == number || !is(gap[-1], LETTER | NOT_ASCII) || !ends_in_a_name(gap, vocabulary->noisy_names))
        return false;
    take_run(&at, DIGIT, 1, ANY);
    take_fraction(&at, ".");
    return found(match, gap, number, at);
}

/* Anchored at a sign. */

static bool uuid(Cursor dash, const Vocabulary *vocabulary, Match *match) {
    Cursor start = dash - 8, at = start;
    return take(&at, "HHHHHHHH-HHHH-HHHH-HHHH-HHHHHHHHHHHH") && found(match, start, start, at);
}

static bool shell_line(Cursor colon, const Vocabulary *vocabulary, Match *match) {
    Cursor start = colon - 2, at = start;
    if (!take(&at, "sh: ")) return false;
    if (!take(&at, "eval: ")) take(&at, "-c: ");
    if (take_run(&at, IN_A_NAME, 2, 14) && !take(&at, " ")) return false;
    Cursor number = at;
    return take_run(&at, DIGIT, 1, ANY) && *at == ':' && found(match, start, number, at);
}

static bool background_job(Cursor start, const Vocabulary *vocabulary, Match *match) {
    Cursor at = start;
    if (!take(&at, "[D] ")) return false;
    Cursor number = at;
    return take_run(&at, DIGIT, 3, 7) && (!*at || is(*at, SPACE)) && found(match, start, number, at);
}

/* Whether a byte of the class `wanted` comes after at most so many of `skipped`. */
static bool comes_soon(Cursor at, int wanted, int skipped, Py_ssize_t most) {
    return take_run(&at, skipped, 0, most) && is(*at, wanted);
}

static Cursor temporary_name(Cursor name) {
    const int in_a_file_name = WORD | DOT | DASH;
    Cursor at = name;
    bool is_marked =
        take(&at, "tmp") || (take(&at, "pytest-of-") && take_run(&at, WORD, 1, ANY) && take(&at, "/"));
    if (is_marked && take_run(&at, in_a_file_name, 4, ANY)) return at;
    at = name;
    if (comes_soon(at, DIGIT, in_a_file_name & ~DIGIT, 60) && take_run(&at, in_a_file_name, 8, ANY))
        return at;
    bool has_suffix = take_run(&at, LETTER, 1, ANY) && take_one_of(&at, "_.-") && take_run(&at, WORD, 6, ANY);
    return has_suffix && !is(*at, DOT | DASH) ? at : NULL;
}

static bool temporary_file(Cursor start, const Vocabulary *vocabulary, Match *match) {
    Cursor at = start, end;
    bool is_temporary = take(&at, "/tmp/") || take(&at, "/temp/") ||
                        (take(&at, "/var/folders/") && take_run(&at, IN_A_FOLDER, 1, 9) && take(&at, "/") &&
                         take_run(&at, IN_A_FOLDER, 1, 40) && take(&at, "/t/"));
    return is_temporary && (end = temporary_name(at)) && found(match, start, at, end);
}

static bool windows_temporary_file(Cursor start, const Vocabulary *vocabulary, Match *match) {
    Cursor at = start;
    if (!take(&at, "\\temp\\")) return false;
    take(&at, "\\");
    Cursor name = at;
    return take_run(&at, WORD | DOT | DASH, 6, ANY) && found(match, start, name, at);
}

/* Anchored at "id". */

static Cursor value_of_id(Cursor id, const char *signs) {
    Cursor at = id + 2;
    take_one_of(&at, "\"'");
    if (!take_one_of(&at, signs)) return NULL;
    take(&at, " ");
    take_one_of(&at, "\"'");
    return at;
}

static bool generated_id(Cursor id, const Vocabulary *vocabulary, Match *match) {
    Cursor value = value_of_id(id, ":="), at = value;
    return value && comes_soon(at, DIGIT, LETTER | UNDERSCORE | DASH, 40) &&
           comes_soon(at, LETTER, DIGIT | UNDERSCORE | DASH, 40) && take_run(&at, WORD | DASH, 10, ANY) &&
           found(match, id, value, at);
}

/* The start of that word, if it ends here. */
static Cursor behind(Cursor end, const char *word) {
    Cursor start = end - strlen(word);
    return looking_at(start, word) ? start : NULL;
}

static bool call_id(Cursor id, const Vocabulary *vocabulary, Match *match) {
    Cursor value = value_of_id(id, ":= "), at = value, start;
    if (!value) return false;
    bool is_named =
        (start = behind(id, "request")) || (start = behind(id, "trace")) ||
        (id[-1] != '\n' && ((start = behind(id - 1, "request")) || (start = behind(id - 1, "trace")) ||
                            (start = behind(id - 1, "correlation"))));
    return is_named && take_run(&at, WORD | DASH, 1, ANY) && found(match, start, value, at);
}

/* The pass itself. */

typedef struct {
    Cursor resume; /* the matches of one kind do not overlap */
    int pieces;
} Progress;

typedef struct {
    Vocabulary vocabulary;
    Progress of[10]; /* each kind */
    Span *spans;
    size_t count, room;
    bool has_failed;
} Search;

static void keep(Search *search, Span span) {
    if (search->count == search->room) {
        Span *grown = PyMem_Realloc(search->spans, (2 * search->room + 16) * sizeof(Span));
        if (!grown) {
            search->has_failed = true;
            return;
        }
        search->spans = grown;
        search->room = 2 * search->room + 16;
    }
    search->spans[search->count++] = span;
}

static inline void try_kind(Search *search, Kind kind, Progress *progress, Cursor anchor) {
    Match match;
    if (anchor >= progress->resume && kind(anchor, &search->vocabulary, &match) &&
        match.start >= progress->resume && progress->pieces < MOST_PIECES) {
        *progress = (Progress){match.noise.end, progress->pieces + 1};
        keep(search, match.noise);
    }
}

/* With no branch, so that a compiler does many bytes at once. */
static void mark_anchors(Cursor restrict text, Py_ssize_t size, Byte *restrict is_anchor) {
    for (Py_ssize_t index = 0; index < size; index++) {
        Byte before = text[index - 1], byte = text[index], after = text[index + 1];
        is_anchor[index] = (((Byte)(byte - '0') < 10) & ((Byte)(before - '0') >= 10)) |
                           ((byte == 'i') & (after == 'd')) | ((byte == '-') & (text[index + 5] == '-')) |
                           ((byte == ':') & (before == 'h')) | ((byte == '[') & (text[index + 2] == ']')) |
                           (((byte == '/') | (byte == '\\')) & ((after == 't') | (after == 'v')));
    }
}

static inline void try_kinds(Search *search, Cursor at) {
    switch (*at) {
    case 'i':
        try_kind(search, generated_id, &search->of[0], at);
        try_kind(search, call_id, &search->of[1], at);
        break;
    case '-': try_kind(search, uuid, &search->of[2], at); break;
    case ':': try_kind(search, shell_line, &search->of[3], at); break;
    case '[': try_kind(search, background_job, &search->of[4], at); break;
    case '/': try_kind(search, temporary_file, &search->of[5], at); break;
    case '\\': try_kind(search, windows_temporary_file, &search->of[6], at); break;
    default:
        try_kind(search, noisy_number, &search->of[7], at);
        try_kind(search, unix_time, &search->of[8], at);
        try_kind(search, named_number, &search->of[9], at);
    }
}

static void find_noise(Search *search, Span text) {
    Byte is_anchor[BLOCK];
    for (size_t kind = 0; kind < Py_ARRAY_LENGTH(search->of); kind++) search->of[kind].resume = text.start;
    for (Py_ssize_t size; (size = Py_MIN(BLOCK, length_of(text))); text.start += size) {
        mark_anchors(text.start, size, is_anchor);
        for (Cursor mark = is_anchor, end = mark + size; (mark = find_byte(mark, end, true)) < end; mark++)
            try_kinds(search, text.start + (mark - is_anchor));
    }
}

static int by_place(const void *left, const void *right) {
    const Span *one = left, *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

/* In place, since no span is shorter than its `#`. The spans lie in `lowered`. Returns the new size. */
static Py_ssize_t replace_spans(Byte *text, Span lowered, Search *search) {
    Byte *kept = text;
    Cursor position = lowered.start;
    if (search->count) qsort(search->spans, search->count, sizeof(Span), by_place);
    for (size_t index = 0; index < search->count; index++) {
        Span span = search->spans[index];
        if (span.start >= position) {
            memmove(kept, text + (position - lowered.start), span.start - position);
            kept += span.start - position;
            *kept++ = '#';
        }
        position = Py_MAX(position, span.end);
    }
    memmove(kept, text + (position - lowered.start), lowered.end - position);
    return kept - text + (lowered.end - position);
}

static Cursor colour_code(Cursor at, Cursor end) {
    if (!take(&at, "\x1b[") && !take(&at, "\\u001b[")) return NULL;
    for (int length = 0; length < 40 && (is(*at, DIGIT) || is_one_of(*at, ";?")); length++) at++;
    return take_run(&at, LETTER, 1, 1) ? at : NULL;
}

static PyObject *stripped(Cursor start, Cursor end) {
    while (start < end && is(*start, SPACE)) start++;
    while (start < end && is(end[-1], SPACE)) end--;
    return PyBytes_FromStringAndSize((const char *)start, end - start);
}

static bool is_word_list(PyObject *words) {
    bool is_sound = PyTuple_Check(words);
    for (Py_ssize_t index = 0; is_sound && index < PyTuple_GET_SIZE(words); index++)
        is_sound = PyBytes_Check(PyTuple_GET_ITEM(words, index));
    if (!is_sound) PyErr_SetString(PyExc_TypeError, "expected a tuple of bytes");
    return is_sound;
}

KERNEL_FUNCTION(denoise) {
    Span given;
    if (!(has_arguments(count, 4) && is_word_list(args[0]) && is_word_list(args[1]) &&
          is_word_list(args[2]) && read_bytes(args[3], &given)))
        return NULL;
    Py_ssize_t size = length_of(given);
    Byte *text = copy_of(given), *room = PyMem_Malloc(MARGIN + size + MARGIN);
    Search search = {{args[0], args[1], args[2]}, .has_failed = !text || !room};
    if (!search.has_failed) {
        size = remove_all(text, size, '\x1b', colour_code);
        size = remove_all(text, size, '\\', colour_code);
        Byte *lowered = (Byte *)memset(room, 0, MARGIN) + MARGIN;
        /* No pattern tells a NUL from a 1, so a NUL is left to mark the ends. */
        for (Py_ssize_t index = 0; index < size; index++) lowered[index] = lower(text[index]) | !text[index];
        memset(lowered + size, 0, MARGIN);
        find_noise(&search, (Span){lowered, lowered + size});
        size = replace_spans(text, (Span){lowered, lowered + size}, &search);
    }
    PyObject *clean = search.has_failed ? PyErr_NoMemory() : stripped(text, text + size);
    PyMem_Free(text);
    PyMem_Free(room);
    PyMem_Free(search.spans);
    return clean;
}

static Cursor listed_line(Cursor at, Cursor end) {
    if (!take(&at, "\n")) return NULL;
    while (*at == ' ') at++;
    return take_line_number(&at) ? find_byte(at, end, '\n') : NULL;
}

static Cursor line_number(Cursor at, Cursor end) {
    return take(&at, "line ") && take_run(&at, DIGIT, 1, ANY) ? at : NULL;
}

static Cursor place_in_a_file(Cursor at, Cursor end) {
    if (!(take(&at, ".") && take_run(&at, LOWER, 1, 4) && take(&at, ":") && take_run(&at, DIGIT, 1, ANY)))
        return NULL;
    take_fraction(&at, ":");
    return at;
}

KERNEL_FUNCTION(without_places) {
    Span given;
    Byte *text;
    if (!(has_arguments(count, 1) && read_bytes(args[0], &given) && (text = copy_of(given)))) return NULL;
    Py_ssize_t size = remove_all(text, length_of(given), '\n', listed_line);
    size = remove_all(text, size, 'l', line_number);
    size = remove_all(text, size, '.', place_in_a_file);
    PyObject *placeless = PyBytes_FromStringAndSize((const char *)text, size);
    PyMem_Free(text);
    return placeless;
}
