/* Prints findings in the form that editors know from compilers:
 *
 *     sum.cu:9: error: what happened [race in sum]
 *         9 |     total = tile[0];
 *           |     ^ what this line did
 *      help: the likely fix
 */
#include "cli/cli.h"
#include "cli/fields.h"
#include "cli/sim_report.h"
#include "cli/source_text.h"

#include <stdlib.h>
#include <string.h>

enum { NUMBER_WIDTH = 5 };

static void print_place(FILE *stream, json_t *line) {
    print_printable(stream, text_field(line, "file"));
    fprintf(stream, ":%lld", number_field(line, "line"));
}

static void print_heading(FILE *stream, json_t *finding, json_t *first_line) {
    const char *severity = text_field(finding, "severity"), *kernel = text_field(finding, "kernel");
    fputs(paint(stream, BOLD), stream);
    if (first_line)
        print_place(stream, first_line);
    else
        fputs("upwarp", stream);
    fprintf(stream, ": %s%s:%s ", paint(stream, strcmp(severity, "error") == 0 ? RED : YELLOW), severity,
            paint(stream, PLAIN));
    print_printable(stream, text_field(finding, "message"));
    fprintf(stream, " [%s%s%s]\n", text_field(finding, "kind"), *kernel ? " in " : "", kernel);
}

static void quote_line(FILE *stream, json_t *line) {
    const char *note = text_field(line, "note");
    char *source = read_source_line(text_field(line, "file"), number_field(line, "line"));
    fprintf(stream, "%*lld | ", NUMBER_WIDTH, number_field(line, "line"));
    print_printable(stream, source ? source : "(the source cannot be read)");
    fputc('\n', stream);

    if (*note) {
        if (source) source[strspn(source, " \t")] = '\0'; /* what is left is the indentation */
        fprintf(stream, "%*s | ", NUMBER_WIDTH, "");
        print_printable(stream, source ? source : "");
        fprintf(stream, "%s^ %s%s\n", paint(stream, CYAN), note, paint(stream, PLAIN));
    }
    free(source);
}

static void print_finding(FILE *stream, json_t *finding) {
    json_t *lines = json_object_get(finding, "lines"), *previous = json_array_get(lines, 0), *line;
    print_heading(stream, finding, previous);

    size_t index;
    json_array_foreach(lines, index, line) {
        if (strcmp(text_field(line, "file"), text_field(previous, "file")) != 0) {
            print_place(stream, line);
            fputs(":\n", stream);
        }
        quote_line(stream, line);
        previous = line;
    }

    const char *hint = text_field(finding, "hint");
    if (*hint)
        fprintf(stream, "%s%*s:%s %s\n", paint(stream, GREEN), NUMBER_WIDTH, "help", paint(stream, PLAIN),
                hint);
    fputc('\n', stream);
}

void print_findings(FILE *stream, json_t *findings) {
    for (size_t i = 0; i < json_array_size(findings); i++) print_finding(stream, json_array_get(findings, i));
}

size_t count_findings(json_t *findings, const char *severity) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        count += strcmp(text_field(json_array_get(findings, i), "severity"), severity) == 0;
    return count;
}
