/* Lists the source that each kernel ran, with the counters beside the lines that caused them.
 *
 * The launches are first summed into a tree of JSON objects: kernel, then file, then line number. */
#include "cli/cli.h"
#include "cli/fields.h"
#include "cli/sim_report.h"
#include "cli/source_text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    CELL_WIDTH = 10,
    CONTEXT_LINES = 2,            /* shown on each side of a line that ran */
    WIDEST_COALESCED_REQUEST = 16 /* sectors: 32 lanes of 16 bytes */
};

static json_t *child_object(json_t *parent, const char *key) {
    if (!json_object_get(parent, key)) json_object_set_new(parent, key, json_object());
    return json_object_get(parent, key);
}

static json_t *counters_at(json_t *file, long long line_number, bool create) {
    char key[sizeof "-9223372036854775808"];
    snprintf(key, sizeof key, "%lld", line_number);
    return create ? child_object(file, key) : json_object_get(file, key);
}

static json_t *sum_by_kernel(json_t *launches) {
    json_t *kernels = json_object(), *launch, *line;
    size_t launch_index, line_index;
    json_array_foreach(launches, launch_index, launch) {
        json_t *kernel = child_object(kernels, text_field(launch, "kernel"));
        add_to(kernel, "launches", 1);
        add_counters(kernel, launch);
        json_array_foreach(json_object_get(launch, "lines"), line_index, line) {
            json_t *file = child_object(child_object(kernel, "files"), text_field(line, "file"));
            add_counters(counters_at(file, number_field(line, "line"), true), line);
        }
    }
    return kernels;
}

/* `total` for each of `events`, or a blank where there were none. More than `harmless` stands out. */
static void print_ratio(FILE *stream, long long total, long long events, double harmless) {
    double ratio = events ? (double)total / (double)events : 0;
    if (events)
        fprintf(stream, "%s%*.1f%s", paint(stream, ratio > harmless ? YELLOW : PLAIN), CELL_WIDTH, ratio,
                paint(stream, PLAIN));
    else
        fprintf(stream, "%*s", CELL_WIDTH, "");
}

static void print_divergence(FILE *stream, long long divergent, long long branches) {
    if (divergent)
        fprintf(stream, "%s%*.3g%%%s", paint(stream, YELLOW), CELL_WIDTH - 1,
                100.0 * (double)divergent / (double)branches, paint(stream, PLAIN));
    else
        fprintf(stream, "%*s", CELL_WIDTH, "");
}

/* A line that did not run has no `counters`, and so gets blanks. */
static void print_cells(FILE *stream, json_t *counters) {
    print_ratio(stream, number_field(counters, "global_load_sectors"),
                number_field(counters, "global_load_requests"), WIDEST_COALESCED_REQUEST);
    print_ratio(stream, number_field(counters, "global_store_sectors"),
                number_field(counters, "global_store_requests"), WIDEST_COALESCED_REQUEST);
    print_ratio(
        stream,
        number_field(counters, "shared_load_conflicts") + number_field(counters, "shared_store_conflicts"),
        number_field(counters, "shared_load_requests") + number_field(counters, "shared_store_requests"), 0);
    print_divergence(stream, number_field(counters, "divergent_branches"),
                     number_field(counters, "branches"));
}

/* The first line after `previous` that ran or is near one that did, or LLONG_MAX. */
static long long next_line_to_show(json_t *file, long long previous) {
    long long next = LLONG_MAX;
    const char *key;
    json_t *counters;
    json_object_foreach(file, key, counters) {
        long long ran = strtoll(key, NULL, 10), first = ran - CONTEXT_LINES;
        if (first <= previous) first = previous + 1;
        if (ran > 0 && first <= ran + CONTEXT_LINES && first < next) next = first;
    }
    return next;
}

static void print_file(FILE *stream, const char *path, json_t *file) {
    fprintf(stream, "%*s", 4 * CELL_WIDTH + 2, "");
    print_printable(stream, path);
    fputc('\n', stream);
    for (long long previous = 0, number; (number = next_line_to_show(file, previous)) != LLONG_MAX;
         previous = number) {
        char *source = read_source_line(path, number);
        json_t *counters = counters_at(file, number, false);
        if (!source && !counters) continue;
        if (previous && number > previous + 1) fprintf(stream, "%*s\n", 4 * CELL_WIDTH + 6, "...");
        print_cells(stream, counters);
        fprintf(stream, "%6lld | ", number);
        print_printable(stream, source ? source : "");
        fputc('\n', stream);
        free(source);
    }
}

/* nvcc names its own headers by way of its bin folder. Listing CUB's source would bury the user's. */
static bool is_toolkit_header(const char *path) { return strstr(path, "/bin/../") != NULL; }

static void print_kernel(FILE *stream, const char *name, json_t *kernel) {
    long long launches = number_field(kernel, "launches");
    fprintf(stream, "%s%s%s: %lld launch%s, %lld warp instructions\n", paint(stream, BOLD), name,
            paint(stream, PLAIN), launches, plural(launches, "es"), number_field(kernel, "instructions"));
    fprintf(stream, "%s%*s%*s%*s\n", paint(stream, DIM), 2 * CELL_WIDTH, "sectors/request", CELL_WIDTH,
            "conflicts", CELL_WIDTH, "divergent");
    fprintf(stream, "%*s%*s%*s%*s%s\n", CELL_WIDTH, "load", CELL_WIDTH, "store", CELL_WIDTH, "/request",
            CELL_WIDTH, "branches", paint(stream, PLAIN));
    print_cells(stream, kernel);
    fputs("  the whole kernel\n", stream);

    const char *path;
    json_t *file;
    json_object_foreach(json_object_get(kernel, "files"), path, file) {
        if (*path && !is_toolkit_header(path)) print_file(stream, path, file);
    }
    fputc('\n', stream);
}

void print_counters(FILE *stream, json_t *launches) {
    json_t *kernels = sum_by_kernel(launches), *kernel;
    const char *name;
    json_object_foreach(kernels, name, kernel) print_kernel(stream, name, kernel);
    json_decref(kernels);
}
