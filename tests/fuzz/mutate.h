// Seeded mutations for the fuzzers: the same inputs on every run.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EDITS = 3, LONGEST_EDIT = 64, HEADER_BYTES = 128 };

typedef struct {
    uint8_t *data;
    size_t size;
} Input;

static uint64_t mutation_state = 1;

static size_t below(size_t limit) {
    mutation_state = mutation_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return limit ? (mutation_state >> 33) % limit : 0;
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

// The copy has exactly the input's size, so that reading one byte past it is caught.
static Input splice_input(Input old, size_t at, size_t removed, const void *added, size_t added_size) {
    size_t kept = old.size - at - removed, size = at + added_size + kept;
    Input new = {malloc(size ? size : 1), size};
    if (!new.data) abort();
    memcpy(new.data, old.data, at);
    memcpy(new.data + at, added, added_size);
    memcpy(new.data + at + added_size, old.data + at + removed, kept);
    return new;
}

static Input edit(Input old, const char *const *pieces, size_t piece_count) {
    size_t at = below(below(8) ? old.size : smaller(old.size, HEADER_BYTES)), from = below(old.size);
    size_t length = below(smaller(smaller(old.size - at, old.size - from), LONGEST_EDIT) + 1);
    const char *piece = pieces[below(piece_count)];
    switch (below(6)) {
    case 0: return splice_input(old, at, old.size - at, "", 0);
    case 1: return splice_input(old, at, length, "", 0);
    case 2: return splice_input(old, at, 0, old.data + from, length);
    case 3: return splice_input(old, at, 0, piece, strlen(piece));
    case 4: return splice_input(old, at, length, old.data + from, length); // these two keep a file's offsets
    default: return splice_input(old, at, smaller(strlen(piece), old.size - at), piece, strlen(piece));
    }
}

// Cuts, copies, or puts in some of the format's `pieces`. The caller frees the result.
static Input mutate(Input seed, const char *const *pieces, size_t piece_count) {
    Input mutant = edit(seed, pieces, piece_count);
    for (size_t more = below(MOST_EDITS); more > 0; more--) {
        Input next = edit(mutant, pieces, piece_count);
        free(mutant.data);
        mutant = next;
    }
    return mutant;
}
