/* The parallel patterns. */
#ifndef UPWARP_PATTERNS_H
#define UPWARP_PATTERNS_H

#include "context.h"
#include "op.h"
#include "tensor.h"

typedef enum { UW_SUM, UW_PROD, UW_MEAN, UW_MIN, UW_MAX, UW_ARGMIN, UW_ARGMAX } uw_reduction;

/** In place of an axis: treat the whole tensor as one row-major vector. */
#define UW_ALL_AXES INT32_MIN

/** Reduces `x` (f32, f16 or bf16) along an axis, in f32. `y` drops that axis or keeps it with length 1. It
 * has the dtype of `x`, or i64 for UW_ARGMIN and UW_ARGMAX, which give the first of equal values. NaN wins
 * every comparison. */
UW_API uw_status uw_reduce(uw_context *ctx, uw_tensor y, uw_tensor x, uw_reduction kind, int axis);

/** Running sums (UW_SUM) or products (UW_PROD) of `x` along an axis. `y` is like `x`, and may be `x`. Floats
 * run in f32 and repeat bit for bit; i32 and u32 wrap. An `exclusive` scan leaves each element out of its own
 * result. The workspace is about 8 bytes for each 32 KiB of `x`. */
UW_API uw_status uw_scan(uw_context *ctx, uw_tensor y, uw_tensor x, uw_reduction kind, int axis,
                         bool exclusive);

/** Copies the elements of `x` whose `mask` (bool or u8, of the same shape) is not zero to the front of `y`,
 * in row-major order. `y` is a vector with room for all of `x`, and the rest of it is left alone. `count` is
 * an i64 of rank 0 in GPU memory. The workspace is at most about 8 bytes for each 1024 elements. */
UW_API uw_status uw_compact(uw_context *ctx, uw_tensor y, uw_tensor count, uw_tensor x, uw_tensor mask);

/** Counts the elements of `x` in bins of equal width from `low` to `high`. `counts` is an i64 vector with an
 * element for each bin. Integers (u8, u16, i32, i64) are binned exactly, over [low, high). Floats are binned
 * in f32, and as in PyTorch `high` itself falls in the last bin. Other values, and NaN, are not counted. A
 * dense `x` needs no workspace. */
UW_API uw_status uw_histogram(uw_context *ctx, uw_tensor counts, uw_tensor x, double low, double high);

/** What a filter sees beyond an edge: zeros, the edge's own value, or a mirror image about that value. */
typedef enum { UW_BORDER_ZERO, UW_BORDER_REPLICATE, UW_BORDER_REFLECT } uw_border;

/** Slides `k` weights along the last axis of `x` (f32): y[i] is the sum of weights[t] * x[i - (k - 1) / 2 +
 * t]. This is PyTorch's conv1d with padding "same", so the weights are not flipped. UW_BORDER_REFLECT needs
 * an axis longer than k / 2. */
UW_API uw_status uw_filter1d(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weights, uw_border border);

/** As uw_filter1d, with a matrix of weights over the last two axes of `x`. */
UW_API uw_status uw_filter2d(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weights, uw_border border);

/** The luma of u8 pixels: (299 red + 587 green + 114 blue) / 1000, rounded half up. The last axis of `x` is
 * RGB or RGBA, and `y` drops it. Alpha is ignored. */
UW_API uw_status uw_grayscale(uw_context *ctx, uw_tensor y, uw_tensor x);

/** Replaces each inner point of a 3D grid (f32) by a weighted sum of itself and its six neighbours, `steps`
 * times. The faces keep their values. The seven `weights` are for the point, then for the neighbours before
 * and after it along axis 0, 1 and 2. Several steps may need a workspace the size of the grid. */
UW_API uw_status uw_stencil(uw_context *ctx, uw_tensor y, uw_tensor x, uw_tensor weights, int steps);

/** Sorts `x` along an axis, stably. Keys are floats or integers of 2, 4 or 8 bytes. NaNs are the greatest, -0
 * ties with +0, and both keep their bits. `indices` (i64, or absent) gets the position that each key had. The
 * workspace is at most one copy of the outputs, and a few percent more. */
UW_API uw_status uw_sort(uw_context *ctx, uw_tensor y, uw_tensor indices, uw_tensor x, int axis,
                         bool descending);

/** The same, and each element of `values` (4 or 8 bytes) moves with its key. */
UW_API uw_status uw_sort_pairs(uw_context *ctx, uw_tensor y, uw_tensor y_values, uw_tensor x,
                               uw_tensor values, int axis, bool descending);

/** Merges two vectors that are in the order of uw_sort. Of equal keys, those of `a` come first. Inputs that
 * are not sorted give meaningless keys, but no stray access. */
UW_API uw_status uw_merge(uw_context *ctx, uw_tensor y, uw_tensor a, uw_tensor b, bool descending);

/** The same, and each value (4 or 8 bytes) moves with its key. */
UW_API uw_status uw_merge_pairs(uw_context *ctx, uw_tensor y, uw_tensor y_values, uw_tensor a, uw_tensor b,
                                uw_tensor a_values, uw_tensor b_values, bool descending);

/** The `k` largest or smallest keys along an axis, and their i64 `indices`: the first `k` that uw_sort would
 * give, so ties go to the lowest index. */
UW_API uw_status uw_topk(uw_context *ctx, uw_tensor y, uw_tensor indices, uw_tensor x, int64_t k, int axis,
                         bool largest);

/** A sparse matrix in compressed sparse rows. A row's columns may be in any order, and repeated ones add up.
 */
typedef struct {
    uw_tensor values;      /**< f32, one for each entry */
    uw_tensor offsets;     /**< i32 or i64: where each row starts, and then the count of entries */
    uw_tensor columns;     /**< i32 or i64, one for each entry */
    uw_prepared *prepared; /**< NULL, or from uw_spmv_prepare */
} uw_csr;

/** y = a x, for f32 vectors. Results repeat bit for bit. An unprepared matrix needs 12 bytes of workspace for
 * each 1792 rows and entries. Its bad offsets or columns spoil `y`, and uw_context_check reports them. */
UW_API uw_status uw_spmv(uw_context *ctx, uw_tensor y, uw_csr a, uw_tensor x);

/** Checks a matrix, and copies it to a faster format if one suits its rows. It allocates and waits. The three
 * arrays must then stay as they are, until uw_prepared_destroy(a->prepared). The copy takes about 4 to 12
 * bytes for each entry, and making it up to 60. Where that memory is lacking, no copy is made. */
UW_API uw_status uw_spmv_prepare(uw_context *ctx, uw_csr *a, int64_t column_count);

/** A directed graph in CSR: the edges from vertex v lead to columns[offsets[v]] up to columns[offsets[v + 1]
 * - 1]. `offsets` is i32 or i64 and `columns` is i32. With the incoming edges too, the large levels of a
 * search cost far less: give them in the same form, or say that every edge has its reverse. Neither is
 * checked. */
typedef struct {
    uw_tensor offsets, columns;
    uw_tensor in_offsets, in_columns; /**< may be absent */
    bool symmetric;
} uw_graph;

/** Breadth-first search. `levels` (i32) gets each vertex's distance from `source` in edges, or -1 if there is
 * no path. Bad offsets, and a bad column that the search meets, are errors for uw_context_check. The
 * workspace is 8.25 bytes a vertex, or 16.25 with i64 offsets. */
UW_API uw_status uw_bfs(uw_context *ctx, uw_tensor levels, uw_graph graph, int64_t source);

/** A search from each of `sources`, an i32 vector in GPU memory, in turn. `levels` has a row for each. */
UW_API uw_status uw_bfs_each(uw_context *ctx, uw_tensor levels, uw_graph graph, uw_tensor sources);

#endif
