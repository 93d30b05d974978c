/* Which of the row engine's rungs suits a job. formula.cuh describes the engine. */
#pragma once

#include "core/rung.h"

typedef struct {
    const uw_tensor *x;    /* the first row input. Its last axis is the row */
    int inputs;            /* how many row inputs the formula has */
    size_t own_scratch;    /* bytes at the start of the job's scratch that the engine leaves to the op */
    bool has_own_loader;   /* the formula is one with LOADS_LAST_INPUT */
    const char *objection; /* why the op cannot use the rung for this job, or NULL */
} row_shape;

static inline int64_t row_length(row_shape shape) { return shape.x->shape[shape.x->rank - 1]; }

static inline int64_t row_count(row_shape shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.x->rank - 1; axis++) count *= shape.x->shape[axis];
    return count;
}

static inline int64_t row_bytes(row_shape shape) {
    return row_length(shape) * (int64_t)uw_dtype_size(shape.x->dtype);
}

#ifndef __cplusplus
#include "core/op.h"

/* An op may leave out all but `split`. */
typedef struct {
    const uw_rung *narrow, *registers, *cluster, *split, *columns;
} row_rungs;

/* A block walks the whole length of its columns, so a few long ones are better transposed into rows. So are
 * any whose output lies by rows, since one of the two must be copied. */
static inline bool suits_columns(const uw_job *job, row_shape shape) {
    enum { LONG_COLUMN = 4096, COLUMNS_PER_SM = 4 };
    if (uw_has_layout(shape.x, UW_ROWS) || !uw_has_layout(shape.x, UW_COLUMNS)) return false;
    const uw_tensor *output = &job->tensors[0];
    if (output->dtype && uw_same_shape(output, shape.x) && uw_has_layout(output, UW_ROWS)) return false;
    return row_length(shape) < LONG_COLUMN || row_count(shape) >= (int64_t)job->gpu.sms * COLUMNS_PER_SM;
}

/* In registers, a short row that starts anywhere leaves most of its threads idle, and a tiny one gives each
 * too little to load. If many rows are both tiny and ragged, a dense copy pays. But few rows
 * have threads to spare, and end sooner without the trip through shared memory, unless they are tiny and
 * ragged. */
static inline bool suits_narrow(const uw_job *job, row_shape shape) {
    enum { SHORT_BYTES = 768, TINY_BYTES = 48, MANY = 1 << 15, FEW_PER_SM = 128, FEW_RAGGED_PER_SM = 24 };
    int64_t bytes = row_bytes(shape);
    bool whole_chunks = bytes % UW_CHUNK_BYTES == 0;
    bool is_tiny_and_ragged = !whole_chunks && bytes * shape.inputs <= TINY_BYTES;
    if (is_tiny_and_ragged && row_count(shape) >= MANY) return true;
    if (row_count(shape) <= (int64_t)job->gpu.sms * (is_tiny_and_ragged ? FEW_RAGGED_PER_SM : FEW_PER_SM))
        return false;
    return uw_has_layout(shape.x, UW_DENSE | UW_ALIGNED) &&
           bytes * shape.inputs <= (whole_chunks ? TINY_BYTES : SHORT_BYTES);
}

static inline const uw_rung *choose_row_rung(const uw_job *job, row_shape shape, row_rungs rungs) {
    const uw_rung *by_preference[] = {rungs.columns && suits_columns(job, shape) ? rungs.columns : NULL,
                                      suits_narrow(job, shape) ? rungs.narrow : NULL, rungs.registers,
                                      rungs.cluster};
    for (int i = 0; i < UW_LENGTH(by_preference); i++)
        if (by_preference[i] && uw_applies(by_preference[i], job)) return by_preference[i];
    return rungs.split;
}
#endif
