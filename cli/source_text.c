#include "cli/source_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void print_printable(FILE *stream, const char *text) {
    for (; *text; text++) {
        if (*text == '\t')
            fputs("    ", stream);
        else
            fputc(iscntrl((unsigned char)*text) ? '?' : *text, stream);
    }
}

char *read_source_line(const char *path, long long number) {
    struct stat status; /* a #line directive can name anything, and reading a pipe would never end */
    FILE *file = number > 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!file) return NULL;

    char *line = NULL;
    size_t capacity = 0;
    while (number > 0 && getline(&line, &capacity, file) >= 0) number--;
    fclose(file);
    if (number > 0) {
        free(line);
        return NULL;
    }
    line[strcspn(line, "\r\n")] = '\0';
    return line;
}
