/* Sparse matrices and graphs for specs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The entries of a matrix in any order, or the edges of a graph. */
typedef struct {
    int64_t count; /* under 2^31 */
    const int32_t *rows, *columns;
} pairs;

/* Writes the pairs as CSR, with each row's columns ascending: `rows` + 1 offsets, and up to `from.count`
 * columns. If `unique`, a repeated pair is kept once. Returns how many are kept. */
int64_t csr_from_pairs(pairs from, int64_t rows, bool unique, int32_t *offsets, int32_t *columns);
