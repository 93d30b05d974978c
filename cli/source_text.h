/* Lines of a user's source, for reports that quote them. */
#pragma once

#include <stdio.h>

/* Prints text from a user's file. Tabs become spaces, and other control characters cannot reach the terminal.
 */
void print_printable(FILE *stream, const char *text);

/* A line of a file without its ending, or NULL if there is none. Lines count from 1. The caller frees it. */
char *read_source_line(const char *path, long long number);
