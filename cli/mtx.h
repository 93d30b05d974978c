/* Matrix Market files. The function exits with a message that names the file, the line and the cause. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The entries as the file lists them, counted from 0, each followed by its mirror image if it has one. The
 * caller frees `entries`. */
typedef struct {
    int32_t row, column;
    float value;
} mtx_entry;

typedef struct {
    int64_t rows, columns, count;
    mtx_entry *entries;
    bool mirrored; /* symmetric or skew-symmetric */
} mtx_matrix;

mtx_matrix read_mtx(const char *path);
