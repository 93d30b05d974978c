// A query that sees few keys has a large ds, whose errors do not average out. Such rows get their delta and
// their dq from a kernel of their own, and dk takes in what their ds lost to rounding. They are the first of
// a causal sequence, or wherever a mask tensor puts them.
#pragma once

#include "attention_backward.h"
#include "device/attention/mask.cuh"
#include "device/attention/softmax.cuh"

// Those rows where there is no mask tensor, in up to two whole bands of 16. They see none but the first
// FEW_KEYS keys. The rungs on tensor cores must not write their dq.
DEVICE span first_rows(const attention &a, const sequence &s) {
    int end = a.ahead < FEW_KEYS && !s.unused ? (FEW_KEYS - s.shift - a.ahead) & -16 : 0;
    return {max(end - FEW_KEYS, 0), end - 1};
}

// Under a mask tensor they are searched for, in runs of queries.
constexpr int RUN = 32;

struct few_key_run {
    unsigned rows; // a bit for each query that sees few keys
    span keys;     // from the first to the last that any of those sees
};

// Heads and sequences that share their masks share their runs.
struct few_key_table {
    few_key_run *runs;
    int batch, heads, per_head;
};

static inline few_key_table few_key_table_of(const attention &a, void *memory) {
    if (!a.mask.data) return {};
    auto varies = [&](int axis) {
        return a.mask.strides[axis] || (a.block_mask.data && a.block_mask.strides[axis]);
    };
    return {(few_key_run *)memory, varies(BATCH_AXIS) ? a.batch : 1, varies(HEAD_AXIS) ? a.heads : 1,
            (int)ceil_div(a.queries, RUN)};
}

static inline int64_t count_runs(const few_key_table &table) {
    return (int64_t)table.batch * table.heads * table.per_head;
}

DEVICE const few_key_run &run_at(const few_key_table &table, int batch, int head, int query) {
    int64_t number = (int64_t)min(batch, table.batch - 1) * table.heads + min(head, table.heads - 1);
    return table.runs[number * table.per_head + query / RUN];
}

// Whether a row with few keys, in this query's run, may see any of these.
DEVICE bool run_sees(const few_key_table &table, int batch, int head, int query, span keys) {
    span seen = run_at(table, batch, head, query).keys;
    return seen.first <= keys.last && seen.last >= keys.first;
}

// Leaves what rounding to T would lose.
template <typename T, int TILES> DEVICE void keep_remainders(float (&values)[TILES][4]) {
#pragma unroll
    for (int i = 0; i < 4 * TILES; i += 2) {
        float *pair = &values[i / 4][i % 4];
        float2 rounded = unpack_pair<T>(pack_pair<T>(pair[0], pair[1]));
        pair[0] -= rounded.x, pair[1] -= rounded.y;
    }
}

// Fills the table of a mask. It must be launched before find_totals.
void uw_find_few_keys(const uw_job *job, const attention &a);

// It must be launched straight after find_totals. Under a mask tensor the rungs write these rows' dq like any
// other, so it is launched again after them.
void uw_refine_few_keys(const uw_job *job, const side_input &summary);
