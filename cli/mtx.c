/* The format is NIST's: a banner, comments that start with %, a line of sizes, and a line for each entry. The
 * file is read once, and memory grows only with the entries that have been read. */
#include "cli/mtx.h"

#include "cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { COORDINATE, ARRAY };
enum { REAL, INTEGER, PATTERN };
enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC };
enum { LONGEST_LINE = 1 << 16, LONGEST_QUOTE = 32, FIRST_CAPACITY = 1024 };

/* Each row will take memory, so a short file may not claim any number of them. */
enum { FREE_ROWS = 1 << 24, ROWS_PER_ENTRY = 64 };

typedef struct {
    FILE *file;
    const char *path;
    int layout, field, symmetry;
    int64_t line_number, capacity;
    const char *at; /* what is left of the line */
    char line[LONGEST_LINE];
} reader;

static _Noreturn __attribute__((format(printf, 2, 3))) void fail(const reader *r, const char *format, ...) {
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses va_start in a file compiled twice */
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    refuse("%s, line %" PRId64 ": %s", r->path, r->line_number, cause);
}

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool ends_word(char c) { return is_blank(c) || c == '\n' || c == '\0'; }

/* False at the end of the line. */
static bool find_word(reader *r) {
    while (is_blank(*r->at)) r->at++;
    return !ends_word(*r->at);
}

static _Noreturn void reject_word(reader *r, const char *expected) {
    if (!find_word(r))
        fail(r, "the %s; expected %s", feof(r->file) ? "file is cut short" : "line ends", expected);
    char quote[LONGEST_QUOTE + 1] = {0};
    for (int i = 0; i < LONGEST_QUOTE && !ends_word(r->at[i]); i++)
        quote[i] = (char)(r->at[i] > ' ' && r->at[i] <= '~' ? r->at[i] : '?');
    fail(r, "found \"%s\"; expected %s", quote, expected);
}

static bool read_line(reader *r) {
    if (!fgets_unlocked(r->line, sizeof r->line, r->file)) {
        if (ferror(r->file)) refuse("cannot read %s: %s", r->path, strerror(errno));
        return false;
    }
    r->line_number++;
    r->at = r->line;
    return true;
}

/* A line that seems to stop before its newline has a zero byte in it, or is too long. */
static void finish_line(reader *r) {
    if (find_word(r)) reject_word(r, "the end of the line");
    if (*r->at != '\n' && !feof(r->file))
        fail(r, "expected text, in lines of under %d characters", LONGEST_LINE);
}

/* Skips blank lines and comments. False at the end of the file. */
static bool next_line(reader *r) {
    while (read_line(r)) {
        if (find_word(r) && *r->at != '%') return true;
        r->at += strcspn(r->at, "\n");
        finish_line(r);
    }
    return false;
}

/* The position of the next word in a list that ends with NULL. */
static int read_keyword(reader *r, const char *const *words, const char *expected) {
    find_word(r);
    for (int i = 0; words[i]; i++) {
        size_t length = strlen(words[i]);
        if (strncasecmp(r->at, words[i], length) != 0 || !ends_word(r->at[length])) continue;
        r->at += length;
        return i;
    }
    reject_word(r, expected);
}

/* Appends the digits at `text` to `number`, which wraps if there are more than 19. Returns where they end. */
static const char *read_digits(const char *text, uint64_t *number) {
    uint64_t sum = *number;
    while (is_digit(*text)) sum = sum * 10 + (uint64_t)(*text++ - '0');
    *number = sum;
    return text;
}

static int64_t read_whole(reader *r, const char *what, int64_t least, int64_t most) {
    enum { MOST_DIGITS = 18 };
    find_word(r);
    uint64_t number = 0;
    const char *end = read_digits(r->at, &number);
    if (end > r->at && end - r->at <= MOST_DIGITS && ends_word(*end) && (int64_t)number >= least &&
        (int64_t)number <= most) {
        r->at = end;
        return (int64_t)number;
    }
    char expected[128];
    snprintf(expected, sizeof expected, "%s, from %" PRId64 " to %" PRId64, what, least, most);
    reject_word(r, expected);
}

/* strtod takes most of a reader's time. The usual number is up to 19 digits times a modest power of ten, and
 * two operations in f64 are far closer than f32 needs. Returns where the word ends, or NULL for any other. */
static const char *read_plain_number(const char *text, double *value) {
    static const double small_powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    static const double large_powers[] = {1, 1e8, 1e16, 1e24, 1e32, 1e40, 1e48, 1e56};
    enum { MOST_DIGITS = 19, POWERS = 8, MOST_EXPONENT_DIGITS = 4 };
    uint64_t digits = 0, exponent = 0;
    const char *first = text + (*text == '-' || *text == '+'), *point = read_digits(first, &digits);
    const char *fraction = point + (*point == '.'), *end = read_digits(fraction, &digits);
    int64_t count = (point - first) + (end - fraction), power = fraction - end;
    if (*end && strchr("eEdD", *end)) { /* D is Fortran's */
        const char *sign = end + 1, *start = sign + (*sign == '-' || *sign == '+');
        end = read_digits(start, &exponent);
        if (end == start || end - start > MOST_EXPONENT_DIGITS) return NULL;
        power += *sign == '-' ? -(int64_t)exponent : (int64_t)exponent;
    }
    if (count == 0 || count > MOST_DIGITS || llabs(power) / POWERS >= POWERS) return NULL;
    double scale = small_powers[llabs(power) % POWERS] * large_powers[llabs(power) / POWERS];
    *value = copysign(power < 0 ? (double)digits / scale : (double)digits * scale, *text == '-' ? -1 : 1);
    return end;
}

static float read_value(reader *r) {
    if (!find_word(r)) reject_word(r, "a value");
    double value = 0;
    const char *end = read_plain_number(r->at, &value);
    bool overflows = false;
    if (!end) {
        errno = 0;
        value = strtod(r->at, (char **)&end);
        overflows = errno == ERANGE;
    }
    if (!ends_word(*end)) reject_word(r, "a number");
    if (isinf((float)value) && (overflows || !isinf(value))) reject_word(r, "a number that f32 can hold");
    r->at = end;
    return (float)value;
}

static void read_banner(reader *r) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    do {
        if (!read_line(r)) refuse("%s is empty; expected a Matrix Market file", r->path);
        if (strncmp(r->at, byte_order_mark, strlen(byte_order_mark)) == 0) r->at += strlen(byte_order_mark);
    } while (!find_word(r) && *r->at);
    read_keyword(r, (const char *[]){"%%MatrixMarket", NULL}, "%%MatrixMarket, at the start of a text file");
    read_keyword(r, (const char *[]){"matrix", NULL}, "matrix");
    r->layout = read_keyword(r, (const char *[]){"coordinate", "array", NULL}, "coordinate or array");
    bool sparse = r->layout == COORDINATE;
    r->field = read_keyword(r, (const char *[]){"real", "integer", sparse ? "pattern" : NULL, NULL},
                            sparse ? "real, integer or pattern" : "real or integer");
    r->symmetry = read_keyword(r, (const char *[]){"general", "symmetric", "skew-symmetric", NULL},
                               "general, symmetric or skew-symmetric");
    finish_line(r);
}

/* Of an array's column. A symmetric one lists its lower triangle, and a skew one leaves out the diagonal. */
static int64_t first_listed_row(const reader *r, int64_t column) {
    return r->symmetry == GENERAL ? 0 : column + (r->symmetry == SKEW_SYMMETRIC);
}

/* Returns how many entries the file lists. */
static int64_t read_sizes(reader *r, mtx_matrix *m) {
    if (!next_line(r)) fail(r, "the file is cut short; expected a line with the matrix's size");
    m->rows = read_whole(r, "the count of rows", 0, INT32_MAX);
    m->columns = read_whole(r, "the count of columns", 0, INT32_MAX);
    m->mirrored = r->symmetry != GENERAL;
    int64_t side = m->rows - first_listed_row(r, 0);
    int64_t listed = r->layout == COORDINATE ? read_whole(r, "the count of entries", 0, INT64_C(1) << 48)
                     : m->mirrored           ? side * (side + 1) / 2
                                             : m->rows * m->columns;
    finish_line(r);
    if (m->mirrored && m->rows != m->columns)
        fail(r, "the matrix is %" PRId64 " by %" PRId64 "; expected a square one, since it is symmetric",
             m->rows, m->columns);
    if ((m->rows - FREE_ROWS) / ROWS_PER_ENTRY > listed)
        fail(r, "%" PRId64 " rows have only %" PRId64 " entries; past %d rows, expected one for each %d",
             m->rows, listed, FREE_ROWS, ROWS_PER_ENTRY);

    struct stat about;
    int shortest_line = r->layout == ARRAY    ? 2
                        : r->field == PATTERN ? 4
                                              : 6; /* a digit and a space for each word */
    if (fstat(fileno(r->file), &about) == 0 && S_ISREG(about.st_mode) &&
        listed > (about.st_size - ftello(r->file) + 1) / shortest_line)
        fail(r, "%" PRId64 " entries are promised, but the file is cut short: only %jd bytes follow", listed,
             (intmax_t)(about.st_size - ftello(r->file)));
    return listed;
}

static void append(reader *r, mtx_matrix *m, mtx_entry entry) {
    if (!m->entries || m->count == r->capacity) {
        r->capacity = r->capacity ? 2 * r->capacity : FIRST_CAPACITY;
        mtx_entry *longer = reallocarray(m->entries, r->capacity, sizeof entry);
        if (!longer) fail(r, "there is no memory for more entries");
        m->entries = longer;
    }
    m->entries[m->count++] = entry;
}

static void read_entries(reader *r, mtx_matrix *m, int64_t listed) {
    int64_t row = first_listed_row(r, 0) - 1, column = 0;
    for (int64_t i = 0; i < listed; i++) {
        if (!next_line(r))
            fail(r, "the file is cut short, after %" PRId64 " of its %" PRId64 " entries", i, listed);
        if (r->layout == COORDINATE) {
            row = read_whole(r, "a row", 1, m->rows) - 1;
            column = read_whole(r, "a column", 1, m->columns) - 1;
        } else if (++row == m->rows) {
            row = first_listed_row(r, ++column);
        }
        float value = r->field == PATTERN ? 1 : read_value(r);
        finish_line(r);
        append(r, m, (mtx_entry){(int32_t)row, (int32_t)column, value});
        if (m->mirrored && row != column)
            append(r, m,
                   (mtx_entry){(int32_t)column, (int32_t)row, r->symmetry == SYMMETRIC ? value : -value});
    }
    if (next_line(r)) fail(r, "there are more entries than the %" PRId64 " that were promised", listed);
}

mtx_matrix read_mtx(const char *path) {
    reader r = {fopen(path, "rb"), path};
    if (!r.file) refuse("cannot read %s: %s", path, strerror(errno));
    mtx_matrix m = {0};
    read_banner(&r);
    read_entries(&r, &m, read_sizes(&r, &m));
    fclose(r.file);
    return m;
}
