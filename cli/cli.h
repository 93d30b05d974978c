/* What the commands share. A command is one file that defines a `command`, and one line in commands.def. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { EXIT_CHECK_FAILED = 1, EXIT_BAD_USAGE = 2 };

typedef struct {
    const char *name;
    const char *summary; /* one line, for `upwarp --help` */
    const char *usage;   /* what follows the command's name */
    const char *example;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; returns the exit status */
    bool passes_arguments_on;          /* those after "--" are another program's, rather than operands */
} command;

#define COMMAND(name) extern const command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* ---- arguments.c */

enum { MAX_REPEATS = 64 };

typedef struct {
    const char *items[MAX_REPEATS];
    int count;
} repeated;

/* One --option. Set one of `given`, `value` and `values`. A table of flags ends with a NULL name. */
typedef struct {
    const char *name;
    const char *placeholder; /* "FILE" in the help; NULL if the option takes no value */
    const char *help;
    bool *given;
    const char **value;
    repeated *values;
    char letter; /* a short form, or 0 */
} flag;

typedef struct {
    char **items; /* the arguments that are not options */
    int count;
    char **passed_on; /* those after "--", ending with NULL */
} operands;

/* Fills the flags. Prints the help and exits for --help; exits with a message for a mistake. */
operands parse_arguments(const command *self, int argc, char **argv, const flag *flags);

/* Ops' options have the API's underscores, and commands' have dashes. Either may be typed for the other. */
typedef struct {
    char text[32];
} spelling;

spelling other_spelling(const char *option);

/* A whole number within bounds, or an exit with a message that names the option. */
long long parse_integer(const char *option, const char *text, long long least, long long most);

/* The same for a real number. The message gives the bounds, or `expected` unless that is NULL. */
double parse_real(const char *option, const char *text, double least, double most, const char *expected);

/* A --seed, or with NULL a new one. */
uint64_t pick_seed(const char *text);

/* The position of `name` in a list that ends with NULL. Otherwise exits with "unknown KIND" and the nearest.
 */
int pick_name(const char *kind, const char *name, const char *const *names);

/* ---- terminal.c */

typedef enum { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, CYAN } style;

/* The escape sequence for a style, or "" if `stream` is not a terminal or NO_COLOR is set. */
const char *paint(FILE *stream, style how);

/* Rewrites one status line on stderr, if that is a terminal. An empty one clears it. */
void progress(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints "upwarp: ..." on stderr. `refuse` then exits with EXIT_BAD_USAGE. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints a report on stdout, and releases it. */
void print_json(json_t *report);

/* ---- files.c */

/* printf into memory that the caller frees. */
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* The path of this program. The caller frees it. */
char *own_path(void);

/* The path of something that ships with the program, such as "sim" or "peers". The caller frees it. */
char *shipped_path(const char *name);

/* In either case of letters. The extension has its dot. */
bool has_extension(const char *path, const char *extension);

/* Whether both exist, and are one file by whatever names. */
bool is_same_file(const char *a, const char *b);

/* A file that appears whole, or not at all. Both functions exit with a message on failure. */
typedef struct {
    FILE *stream;
    const char *path;
    char *temporary, *target;
} whole_file;

whole_file begin_file(const char *path);
void finish_file(whole_file *file);

/* Exits if begin_file would, so that a command can refuse before its work rather than after it. */
void check_writable(const char *path);

/* ---- backend.c */

typedef struct {
    bool simulator, gpu;
} backend_wish;

#define BACKEND_FLAGS(wish)                                                                                  \
    {"sim", NULL, "use the simulator", .given = &(wish).simulator}, {                                        \
        "gpu", NULL, "use the GPU, or fail", .given = &(wish).gpu                                            \
    }

/* Returns on the GPU if there is one. Otherwise the program starts again in the simulator. Says which. */
void choose_backend(backend_wish wish);

/* The same for a command that can run under mpirun. It then joins the other ranks (apps/ranks/ranks.h). */
void choose_backend_and_join(backend_wish wish);

/* Runs the same command line again, in the simulator. */
_Noreturn void restart_in_simulator(void);

/* Puts the simulator first on the library path of the programs that this one starts. */
void put_simulator_on_library_path(void);

/* Keeps the arguments, before parsing rearranges them, in case the program must start again in the simulator.
 */
void remember_command_line(int argc, char **argv);
