/* Options, help and "did you mean", on top of getopt_long. */
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_FLAGS = 32, FIRST_LONG_CODE = 256, LONGEST_NAME = 64, MOST_NAMES_BESIDE_A_GUESS = 24 };

static size_t edit_distance(const char *typed, const char *name) {
    size_t row[LONGEST_NAME + 1], length = strnlen(typed, LONGEST_NAME);
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (size_t i = 0; name[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[j - 1]) != name[i]);
            size_t skipped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < skipped ? replaced : skipped;
        }
    }
    return row[length];
}

/* Prints the names that are nearest to a mistyped one, if they are near enough to be what was meant. */
static bool print_guesses(const char *typed, const char *const *names) {
    size_t least = 2 + strlen(typed) / 4;
    for (int i = 0; names[i]; i++)
        if (edit_distance(typed, names[i]) < least) least = edit_distance(typed, names[i]);
    int guesses = 0;
    for (int i = 0; names[i]; i++)
        if (edit_distance(typed, names[i]) == least)
            fprintf(stderr, " %s \"%s\"", guesses++ ? "or" : "did you mean", names[i]);
    if (guesses) fputc('?', stderr);
    return guesses > 0;
}

int pick_name(const char *kind, const char *name, const char *const *names) {
    int count = 0;
    for (; names[count]; count++)
        if (strcasecmp(name, names[count]) == 0) return count;
    fprintf(stderr, "upwarp: unknown %s \"%s\";", kind, name);
    bool guessed = print_guesses(name, names);
    if (!guessed || count <= MOST_NAMES_BESIDE_A_GUESS) {
        fputs(guessed ? "\n  expected one of:" : " expected one of:", stderr);
        for (int i = 0; i < count; i++) fprintf(stderr, " %s", names[i]);
    }
    fputc('\n', stderr);
    exit(EXIT_BAD_USAGE);
}

long long parse_integer(const char *option, const char *text, long long least, long long most) {
    char *end;
    errno = 0;
    long long value = strtoll(text, &end, 10);
    if (errno || end == text || *end || value < least || value > most)
        refuse("--%s is \"%s\"; expected a whole number from %lld to %lld", option, text, least, most);
    return value;
}

double parse_real(const char *option, const char *text, double least, double most, const char *expected) {
    char *end;
    double value = strtod(text, &end);
    if (end != text && !*end && value >= least && value <= most) return value;
    if (expected) refuse("--%s is \"%s\"; expected %s", option, text, expected);
    refuse("--%s is \"%s\"; expected a number from %g to %g", option, text, least, most);
}

static _Noreturn void print_help(const command *self, const flag *flags) {
    printf("%s\n\nusage: upwarp %s %s\n\n", self->summary, self->name, self->usage);
    for (const flag *f = flags; f->name; f++) {
        int width = f->letter ? printf("  -%c, ", f->letter) : printf("  ");
        width += printf("--%s %s", f->name, f->placeholder ? f->placeholder : "");
        printf("%*s %s\n", width < 24 ? 24 - width : 0, "", f->help);
    }
    printf("\nexample: %s\n", self->example);
    exit(EXIT_SUCCESS);
}

static void store(const flag *f) {
    if (f->given) *f->given = true;
    if (f->value) *f->value = optarg;
    if (!f->values) return;
    if (f->values->count == MAX_REPEATS) refuse("--%s is given more than %d times", f->name, MAX_REPEATS);
    f->values->items[f->values->count++] = optarg;
}

static _Noreturn void refuse_option(char *typed, const flag *flags) {
    const char *names[MAX_FLAGS + 1] = {0};
    for (int i = 0; flags[i].name; i++) names[i] = flags[i].name;
    typed[strcspn(typed, "=")] = '\0';
    for (int i = 0; names[i]; i++)
        if (!strcmp(typed, "--dim") && !strcmp(names[i], "axis")) refuse("PyTorch's dim is --axis here");
    const flag *meant = &flags[pick_name("option", typed + strspn(typed, "-"), names)];
    refuse("write that option as --%s %s", meant->name, meant->placeholder ? meant->placeholder : "alone");
}

spelling other_spelling(const char *option) {
    spelling other = {0};
    for (size_t i = 0; option[i] && i < sizeof other.text - 1; i++)
        other.text[i] = (char)(option[i] == '_' ? '-' : option[i] == '-' ? '_' : option[i]);
    return other;
}

operands parse_arguments(const command *self, int argc, char **argv, const flag *flags) {
    struct option options[2 * MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    spelling others[MAX_FLAGS];
    char letters[2 * MAX_FLAGS + 4] = "-:h"; /* operands in order; ':' for a missing value */
    for (int i = 0, end = (int)strlen(letters); flags[i].name; i++) {
        const flag *f = &flags[i];
        options[2 * i + 1] = options[2 * i + 2] =
            (struct option){f->name, f->placeholder ? required_argument : no_argument, NULL,
                            f->letter ? f->letter : FIRST_LONG_CODE + i};
        others[i] = other_spelling(f->name);
        options[2 * i + 2].name = others[i].text;
        if (f->letter) letters[end++] = f->letter;
        if (f->letter && f->placeholder) letters[end++] = ':';
    }

    operands found = {.items = argv + 1}; /* gathered over the arguments that are already read */
    for (int code, at = optind; (code = getopt_long(argc, argv, letters, options, NULL)) != -1; at = optind) {
        if (code == 'h') print_help(self, flags);
        if (code == ':') refuse("%s needs a value", argv[at]);
        if (code == '?') refuse_option(argv[at], flags);
        if (code == 1) found.items[found.count++] = optarg;
        for (int i = 0; flags[i].name; i++)
            if (options[2 * i + 1].val == code) store(&flags[i]);
    }
    while (!self->passes_arguments_on && optind < argc) found.items[found.count++] = argv[optind++];
    found.passed_on = argv + optind;
    return found;
}

uint64_t pick_seed(const char *text) {
    const long long MOST_SEED = (1LL << 53) - 1; /* any reader of JSON keeps these exact */
    if (text) return parse_integer("seed", text, 0, MOST_SEED);
    uint32_t fresh;
    if (getentropy(&fresh, sizeof fresh) != 0)
        refuse("the system gives no random seed; choose one with --seed");
    return fresh;
}
