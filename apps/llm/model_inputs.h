/* A step's pieces, as the arrays that kernels read. The arrays stay at fixed addresses, so a graph can read
 * each step's from where it read the last. */
#pragma once

#include "apps/llm/model.h"
#include "apps/llm/model_memory.h"

/* Their order in memory. All have 4-byte elements but the seeds. */
typedef enum {
    SAMPLED, /* by the step before, which writes them here itself */
    TOKENS,  /* from the host; with SAMPLED, they are one table */
    SOURCES, /* where in that table each row's token is */
    PLACES,  /* each row's position, and its slot in the cache */
    LENGTHS,
    STARTS,
    LAST_ROWS,
    TEMPERATURES,
    TOP_KS,
    TOP_PS,
    SEEDS,
    DRAWS,
    PENALTIES,
    PAGE_TABLE,
    SEEN, /* a set of tokens for each piece */
    INPUT_ARRAYS
} input_array;

typedef struct {
    char *host, *device; /* the same layout, in pinned memory and on the GPU */
    size_t offsets[INPUT_ARRAYS + 1];
    int table_width, seen_words;
} step_inputs;

/* Attention picks its kernel by how long a sequence could be, so a step shows it only the narrowest of a few
 * widths of the page table that holds its longest. */
enum { TABLE_WIDTHS = 3 };

/* A step in which every piece has one token is padded with idle pieces to one of a few sizes. */
typedef struct {
    int pieces, rows;
    bool decodes, penalises;
    int pages; /* of the longest sequence */
    int width; /* which of the TABLE_WIDTHS */
} step_shape;

bool inputs_open(step_inputs *inputs, const model_limits *limits, gpu_memory *memory, failure *why);
void inputs_close(step_inputs *inputs);

/* Checks the pieces, of which the step before had `earlier`. */
bool shape_step(step_shape *shape, const model_piece *pieces, int count, int earlier,
                const model_limits *limits, failure *why);

/* Fills the arrays and starts their copy. The step that last used them must have ended. */
cudaError_t inputs_send(step_inputs *inputs, const model_piece *pieces, int count, step_shape shape,
                        cudaStream_t stream);

uw_tensor page_table_of(const step_inputs *inputs, step_shape shape);
uw_tensor seen_tokens_of(const step_inputs *inputs, step_shape shape);

/* The first `length` elements of an array on the GPU. */
static inline uw_tensor input_vector(const step_inputs *inputs, input_array which, uw_dtype dtype,
                                     int length) {
    return uw_vector(inputs->device + inputs->offsets[which], dtype, length);
}
